"""PDFs from plain blocks. They reach document.typ as data, so no text can act as markup."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import Any

import typst

Block = dict[str, Any]

HERE = Path(__file__).parent
BLUE, RED, AMBER, GREY = "#2467a0", "#b3261e", "#c98a00", "#8793a0"
LONGEST_TEXT = 4000


def pdf(title: str, footer: str, blocks: Iterable[Block | None], stamp: str = "") -> bytes:
    """`stamp` goes across every page."""
    content = {"title": title, "footer": footer, "stamp": stamp, "blocks": [*filter(None, blocks)]}
    return typst.compile(
        str(HERE / "document.typ"),
        font_paths=_fonts(),
        sys_inputs={"content": json.dumps(content)},
    )


@cache
def _fonts() -> typst.Fonts:
    """Ours come first, and the system's fill in for rarer scripts."""
    return typst.Fonts(include_embedded_fonts=False, font_paths=[str(HERE / "fonts")])


def heading(text: str) -> Block:
    return {"kind": "heading", "text": text}


def note(text: str) -> Block:
    return {"kind": "note", "text": text}


def banner(text: str, colour: str) -> Block | None:
    return {"kind": "banner", "text": text, "colour": colour} if text else None


def facts(values: Mapping[str, object]) -> Block:
    rows = [[label, _cell(value)] for label, value in values.items() if value not in (None, "")]
    return {"kind": "facts", "rows": rows}


def table(columns: Sequence[str], rows: Iterable[Iterable[object]], left: int = 1) -> Block | None:
    """The first `left` columns hold words, and the rest numbers."""
    cells = [[_cell(value) for value in row] for row in rows]
    return {"kind": "table", "columns": columns, "rows": cells, "left": left} if cells else None


def bars(title: str, counts: Mapping[str, int], colour: str = BLUE) -> Block:
    most = max([1, *counts.values()])
    rows = [[label, _cell(count), count / most] for label, count in counts.items()]
    return {"kind": "bars", "title": title, "rows": rows, "colour": colour}


def stacks(
    labels: Sequence[str], series: Sequence[tuple[str, str, Sequence[int]]], step: str
) -> Block:
    """Each series is a name, a colour and a count for each label."""
    most = max([1, *map(sum, zip(*(counts for _, _, counts in series), strict=True))])
    return {"kind": "stacks", "labels": labels, "series": series, "most": most, "step": step}


def picture(caption: str, svg: str) -> Block:
    return {"kind": "picture", "caption": caption, "svg": svg}


def beside(*blocks: Block | None) -> Block:
    return {"kind": "beside", "blocks": [*filter(None, blocks)]}


def day(value: date) -> str:
    return f"{value.day} {value:%b %Y}"


def moment(value: datetime, zone: tzinfo) -> str:
    local = value.astimezone(zone)
    return f"{day(local)} {local:%H:%M %Z}"


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)[:LONGEST_TEXT]
