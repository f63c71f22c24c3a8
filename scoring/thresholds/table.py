"""Reviews from a CSV file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from scoring.errors import InputError
from scoring.spreadsheets import Header, bare, data_rows, find_header, parse_cell
from scoring.thresholds import cells
from scoring.thresholds.reviews import Reviews

MAX_BYTES = 100_000_000
REQUIRED = ("patient_id", "score", "label")
_HEADINGS = {
    "patientid": "patient_id",
    "patient": "patient_id",
    "score": "score",
    "label": "label",
    "chance": "chance",
    "readchance": "chance",
    "chanceofreading": "chance",
    "chanceofbeingread": "chance",
}
_ABOUT_SAMPLING = re.compile(
    r"(sampl(e|ing))?weights?|.*chance.*|pread|(read|reading|review|sampling)prob(ability)?"
)
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

T = TypeVar("T")


def read_reviews(path: Path) -> Reviews:
    """Raises InputError, naming the line, for anything that cannot be read in one way only."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB.")
        # Ids only have to stay distinct, so bytes that are not UTF-8 do no harm.
        with path.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
            header = find_header(file, _HEADINGS, REQUIRED)
            _check_sampling(header)
            rows = list(data_rows(file, header))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error

    def column(name: str, parse: Callable[[str], T]) -> list[T]:
        index = header.columns[name]
        return [parse_cell(line, name, row[index], parse) for line, row in rows]

    reviews = Reviews.of(
        column("patient_id", cells.patient),
        column("score", cells.number),
        column("label", cells.label),
        column("chance", cells.chance) if "chance" in header.columns else None,
    )
    score = header.columns["score"]
    _check_decimal_marks([(line, cells.ungrouped(row[score])) for line, row in rows], header)
    return reviews


def _check_sampling(header: Header) -> None:
    # Silently ignoring sampling weights would overstate sensitivity.
    sampling = [cell for cell in header.cells if _ABOUT_SAMPLING.fullmatch(bare(cell))]
    if sampling and "chance" not in header.columns:
        raise InputError(
            f"Line {header.line}: the column {sampling[0]!r} may be about sampling. Give each "
            "scan's chance of being read in a column named chance, or remove this one."
        )


def _check_decimal_marks(scores: list[tuple[int, str]], header: Header) -> None:
    """Refuse 1,234 unless the column shows that its comma is a decimal mark, and 1.234 likewise."""
    marked = {mark: [(line, cell) for line, cell in scores if mark in cell] for mark in ".,"}
    for mark, found in marked.items():
        # Scores written to three places all have the mark, unlike 950 beside 1,234.
        unclear = 0 < len(found) < len(scores) and all(
            _MAY_BE_THOUSANDS.fullmatch(cell) for _, cell in found
        )
        if unclear and (mark == "," or header.delimiter == ";" or marked[","]):
            line, cell = found[0]
            raise InputError(
                f"Line {line}: the score {cell!r} could be {cell.replace(mark, '')} or a decimal. "
                "Write every score with the same number of decimals and no thousands separator."
            )
