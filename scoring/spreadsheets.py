"""Parsing CSV as spreadsheets save it: any delimiter, title rows, gaps, varied headings."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TextIO, TypeVar

from scoring.errors import InputError

MAX_HEADER_LINE = 50

T = TypeVar("T")


class NoHeaderError(InputError):
    pass


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]
    columns: dict[str, int]


def find_header(
    file: TextIO,
    headings: Mapping[str, str],
    required: Sequence[str],
    is_enough: Callable[[Header], bool] = lambda _: True,
) -> Header:
    """The first line that names the columns, which also gives the delimiter.

    `headings` maps each spelling, as `bare` normalises it, to a column name. The header must have
    the `required` columns and pass `is_enough`.
    """
    nearest = Header(0, ",", [], {})
    for line, text in enumerate(islice(file, MAX_HEADER_LINE), 1):
        if "\0" in text:
            raise InputError(
                f"Line {line} is not UTF-8 text. Open the file and save it as CSV UTF-8."
            )
        for delimiter in ",;\t|":
            row = next(csv.reader([text[: csv.field_size_limit()]], delimiter=delimiter), [])
            names = [headings.get(bare(cell)) for cell in row]
            columns = {name: index for index, name in enumerate(names) if name}
            header = Header(line, delimiter, [cell.strip() for cell in row], columns)
            if all(name in columns for name in required) and is_enough(header):
                if twice := [name for name in columns if names.count(name) > 1]:
                    raise InputError(f"Line {line}: there is more than one {twice[0]} column.")
                return header
            if len(columns) > len(nearest.columns):
                nearest = header
    if nearest.columns:
        missing = [name for name in required if name not in nearest.columns]
        unused = [name for name in dict.fromkeys(headings.values()) if name not in nearest.columns]
        wanted = " or ".join(missing or unused)
        raise NoHeaderError(f"Line {nearest.line}: the header has no {wanted} column.")
    wanted = ", ".join(required)
    raise NoHeaderError(f"No header with {wanted} in the first {MAX_HEADER_LINE} lines.")


def bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def data_rows(file: TextIO, header: Header) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(file, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = max(index for index, cell in enumerate(header.cells) if cell) + 1
    line = header.line + 1
    try:
        for raw in reader:
            row = [cell.strip() for cell in raw] + [""] * (width - len(raw))
            if any(row[width:]):
                raise InputError(
                    f"Line {line}: there are more cells than the header names. "
                    "In a comma-separated file, a number with a decimal comma, or other text "
                    "with a comma, needs quotes."
                )
            if any(row) and row[:width] != header.cells[:width]:
                yield line, row
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line}: a quotation mark is out of place ({error}).") from error


def parse_cell(line: int, name: str, cell: str, parse: Callable[[str], T]) -> T:
    if not cell:
        raise InputError(f"Line {line}: the {name} is empty. Fill it in or remove the row.")
    try:
        return parse(cell)
    except ValueError as error:
        raise InputError(f"Line {line}: the {name} {cell[:40]!r} {error}.") from error
