"""Batches of rows as CSV or XLSX, sent as they come. Text is never a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

Row = Sequence[str | float | None]

FORMULA = re.compile(r"\s*[-=+@]")


def as_csv(columns: Row, batches: Iterable[Iterable[Row]]) -> Iterator[bytes]:
    # The byte order mark tells Excel that this is UTF-8.
    yield "\ufeff".encode()
    for rows in chain([[columns]], batches):
        yield csv_lines(rows)


def csv_lines(rows: Iterable[Row]) -> bytes:
    """Text that starts like a formula gets an apostrophe, or a spreadsheet would run it."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if type(cell) is str and FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode()


def as_xlsx(columns: Row, batches: Iterable[Iterable[Row]]) -> Iterator[bytes]:
    from triage.reports import xlsx  # openpyxl is slow to import

    return xlsx.stream(columns, batches)
