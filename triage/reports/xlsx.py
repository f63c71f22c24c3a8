"""Batches of rows as an XLSX workbook, sent as they come. Text is never a formula."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter

Row = Sequence[str | float | None]

SHEET_ROWS = 1_048_575
"""Excel's limit, less the heading. Further rows go on a new sheet."""
FLUSH_ROWS = 2000
# What XML cannot hold, and text that would be mistaken for its escape.
UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class _Buffer(io.RawIOBase):
    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self.waiting = self.waiting, bytearray()
        return bytes(taken)


class _RestOfWorkbook(ExcelWriter):
    def write_worksheet(self, ws: Any) -> None:
        """It is in the archive already."""
        ws._drawing = None
        self.manifest.append(ws)


def stream(columns: Row, batches: Iterable[Iterable[Row]]) -> Iterator[bytes]:
    """Rows go straight into the archive.

    By itself openpyxl keeps them in a temporary file until the last, by when a proxy has hung up.
    """
    outbox, book = _Buffer(), Workbook(write_only=True)
    numbered = enumerate(chain.from_iterable(batches))
    by_sheet = groupby(numbered, lambda pair: pair[0] // SHEET_ROWS)
    nothing: tuple[int, Iterator[tuple[int, Row]]] = (0, iter(()))
    with ZipFile(outbox, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for index, rows in chain([next(by_sheet, nothing)], by_sheet):
            sheet = book.create_sheet(f"Sheet{index + 1}")
            sheet.freeze_panes, sheet.sheet_format.defaultColWidth = "A2", 28
            with archive.open(f"xl/worksheets/sheet{index + 1}.xml", "w") as part, closing(sheet):
                sheet._writer = WorksheetWriter(sheet, part)
                sheet._writer.write_top()
                sheet.append(_cells(sheet, columns))
                for number, row in rows:
                    sheet.append(_cells(sheet, row))
                    if number % FLUSH_ROWS == 0:
                        yield outbox.take()
        _RestOfWorkbook(book, archive).write_data()
    yield outbox.take()


def _cells(sheet: Any, row: Row) -> list[Any]:
    return [_text(sheet, cell) if isinstance(cell, str) else cell for cell in row]


def _text(sheet: Any, text: str) -> Any:
    text = UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    if not text.startswith(("=", "#")):
        return text or None
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl took it for a formula or an error
    return cell
