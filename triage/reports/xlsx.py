"""Batches of rows as an XLSX workbook, sent as they come. Text is never a formula.

openpyxl writes the workbook with only its headings, and the data rows are streamed into it. Its
own cells are over ten times as slow, and it sends nothing until the last row, too late for a proxy.
"""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook

Row = Sequence[str | float | None]

SHEET_ROWS = 1_048_575
"""Excel's limit, less the heading. Further rows go on a new sheet."""
CELL_CHARACTERS = 32_767
FLUSH_ROWS = 2000
# Markup, what XML cannot hold, and text that would be mistaken for the escape of that.
ESCAPED = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
SHEET = "xl/worksheets/sheet{}.xml"


class _Buffer(io.RawIOBase):
    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self.waiting = self.waiting, bytearray()
        return bytes(taken)


def stream(columns: Row, batches: Iterable[Iterable[Row]]) -> Iterator[bytes]:
    head, *tail = _empty_workbook(columns, 1).read(SHEET.format(1)).partition(b"</sheetData>")
    buffer, rows = _Buffer(), map(_row, chain.from_iterable(batches))
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        # Each turn takes a sheet's first row, so only an empty table has an empty sheet.
        for sheets, first in enumerate(chain([next(rows, "")], rows), 1):
            rest = islice(rows, SHEET_ROWS - 1)
            with archive.open(SHEET.format(sheets), "w") as sheet:
                sheet.write(head + first.encode())
                yield buffer.take()
                while text := "".join(islice(rest, FLUSH_ROWS)):
                    sheet.write(text.encode())
                    yield buffer.take()
                sheet.writelines(tail)
        book = _empty_workbook(columns, sheets)
        for name in sorted({*book.namelist()} - {*archive.namelist()}):
            archive.writestr(name, book.read(name))
    yield buffer.take()


def _empty_workbook(columns: Row, sheets: int) -> ZipFile:
    book = Workbook(write_only=True)
    for number in range(1, sheets + 1):
        sheet = book.create_sheet(f"Sheet{number}")
        sheet.freeze_panes, sheet.sheet_format.defaultColWidth = "A2", 28
        sheet.append(list(columns))
    book.save(file := io.BytesIO())
    return ZipFile(file)


def _row(row: Row) -> str:
    return f"<row>{''.join(map(_cell, row))}</row>"


def _cell(value: str | float | None) -> str:
    if value is None or value == "":
        return "<c/>"
    if not isinstance(value, str):
        return f"<c><v>{value}</v></c>"
    text = ESCAPED.sub(_escape, value[:CELL_CHARACTERS])
    return f'<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _escape(match: re.Match[str]) -> str:
    return ENTITIES.get(match[0]) or f"_x{ord(match[0]):04X}_"
