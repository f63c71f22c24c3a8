"""Reviews from a CSV file."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO, TypeVar

from scoring.errors import InputError
from scoring.thresholds import cells
from scoring.thresholds.reviews import Reviews

MAX_BYTES = 100_000_000
MAX_HEADER_LINE = 50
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


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    columns: dict[str, int]


def read_reviews(path: Path) -> Reviews:
    """Raises InputError, naming the line, for anything that cannot be read in one way only."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB.")
        # Ids only have to stay distinct, so bytes that are not UTF-8 do no harm.
        with path.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
            header = _find_header(file)
            rows = list(_rows(file, header))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error

    def column(name: str, parse: Callable[[str], T]) -> list[T]:
        index = header.columns[name]
        return [_parse(line, name, row[index], parse) for line, row in rows]

    reviews = Reviews.of(
        column("patient_id", cells.patient),
        column("score", cells.number),
        column("label", cells.label),
        column("chance", cells.chance) if "chance" in header.columns else None,
    )
    score = header.columns["score"]
    _check_decimal_marks([(line, cells.ungrouped(row[score])) for line, row in rows], header)
    return reviews


def _find_header(file: TextIO) -> _Header:
    """The first line that names the columns. It shows the delimiter; lines above are titles."""
    nearest = _Header(0, ",", [], {})
    for line, text in enumerate(islice(file, MAX_HEADER_LINE), 1):
        if "\0" in text:
            raise InputError(
                f"Line {line} is not UTF-8 text. Open the file and save it as CSV UTF-8."
            )
        for delimiter in ",;\t|":
            row = next(csv.reader([text[: csv.field_size_limit()]], delimiter=delimiter), [])
            names = [_HEADINGS.get(_bare(cell)) for cell in row]
            columns = {name: index for index, name in enumerate(names) if name}
            header = _Header(line, delimiter, [cell.strip() for cell in row], columns)
            if all(name in columns for name in REQUIRED):
                _check_header(header, names)
                return header
            if len(columns) > len(nearest.columns):
                nearest = header
    if nearest.columns:
        missing = " or ".join(name for name in REQUIRED if name not in nearest.columns)
        raise InputError(f"Line {nearest.line}: the header has no {missing} column.")
    raise InputError(f"No header with {', '.join(REQUIRED)} in the first {MAX_HEADER_LINE} lines.")


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _check_header(header: _Header, names: list[str | None]) -> None:
    if twice := [name for name in header.columns if names.count(name) > 1]:
        raise InputError(f"Line {header.line}: there is more than one {twice[0]} column.")
    # Ignoring sampling weights would flatter sensitivity without a word.
    sampling = [cell for cell in header.cells if _ABOUT_SAMPLING.fullmatch(_bare(cell))]
    if sampling and "chance" not in header.columns:
        raise InputError(
            f"Line {header.line}: the column {sampling[0]!r} may be about sampling. Give each "
            "scan's chance of being read in a column named chance, or remove this one."
        )


def _rows(file: TextIO, header: _Header) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(file, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = max(index for index, cell in enumerate(header.cells) if cell) + 1
    line = header.line + 1
    try:
        for raw in reader:
            row = [cell.strip() for cell in raw] + [""] * (width - len(raw))
            if any(row[width:]):
                raise InputError(
                    f"Line {line}: there are more cells than the header names. "
                    "In a comma-separated file, a number with a decimal comma needs quotes."
                )
            if any(row) and row[:width] != header.cells[:width]:
                yield line, row
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line}: a quotation mark is out of place ({error}).") from error


def _parse(line: int, name: str, cell: str, parse: Callable[[str], T]) -> T:
    if not cell:
        raise InputError(f"Line {line}: the {name} is empty. Fill it in or remove the row.")
    try:
        return parse(cell)
    except ValueError as error:
        raise InputError(f"Line {line}: the {name} {cell[:40]!r} {error}.") from error


def _check_decimal_marks(scores: list[tuple[int, str]], header: _Header) -> None:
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
