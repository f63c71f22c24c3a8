"""Batches of rows as CSV or XLSX, sent as they come. Text is never a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

Row = Sequence[str | float | None]

SHEET_ROWS = 1_048_575
"""Excel's limit, less the heading. Further rows go on a new sheet."""
FLUSH_ROWS = 2000
FORMULA = re.compile(r"\s*[-=+@]")
# What XML cannot hold, and text that would be mistaken for its escape.
UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
SCHEMAS = "http://schemas.openxmlformats.org"
MAIN = f"{SCHEMAS}/spreadsheetml/2006/main"
LINKS = f"{SCHEMAS}/officeDocument/2006/relationships"
SPREADSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml"
SHEET_START = (
    f'<worksheet xmlns="{MAIN}"><sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>'
    '<sheetFormatPr defaultColWidth="28" defaultRowHeight="15"/><sheetData>'
)


def as_csv(columns: Row, batches: Iterable[Iterable[Row]]) -> Iterator[bytes]:
    # The byte order mark tells Excel that this is UTF-8.
    yield "\ufeff".encode()
    for rows in chain([[columns]], batches):
        yield csv_lines(rows)


def csv_lines(rows: Iterable[Row]) -> bytes:
    """A spreadsheet would run a cell that starts like a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if type(cell) is str and FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode()


class _Outbox(io.RawIOBase):
    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self.waiting = self.waiting, bytearray()
        return bytes(taken)


def as_xlsx(columns: Row, batches: Iterable[Iterable[Row]]) -> Iterator[bytes]:
    """Spreadsheet libraries give no byte until the last row, by when a proxy has hung up."""
    outbox, sheets = _Outbox(), 0
    numbered = enumerate(chain.from_iterable(batches))
    by_sheet = groupby(numbered, lambda pair: pair[0] // SHEET_ROWS)
    nothing: tuple[int, Iterator[tuple[int, Row]]] = (0, iter(()))
    with ZipFile(outbox, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for _, rows in chain([next(by_sheet, nothing)], by_sheet):
            sheets += 1
            with book.open(f"xl/sheet{sheets}.xml", "w") as sheet:
                sheet.write(SHEET_START.encode() + _xml_row(columns))
                for number, row in rows:
                    sheet.write(_xml_row(row))
                    if number % FLUSH_ROWS == 0:
                        yield outbox.take()
                sheet.write(b"</sheetData></worksheet>")
        for name, content in _workbook(range(1, sheets + 1)).items():
            book.writestr(name, content)
    yield outbox.take()


def _xml_row(row: Row) -> bytes:
    return f"<row>{''.join(map(_xml_cell, row))}</row>".encode()


def _xml_cell(cell: str | float | None) -> str:
    if cell is None or cell == "":
        return "<c/>"
    if not isinstance(cell, str):
        return f"<c><v>{cell}</v></c>"
    text = UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", escape(cell))
    return f'<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _workbook(sheets: range) -> dict[str, str]:
    def each(element: str) -> str:
        return "".join(element.format(number) for number in sheets)

    def links(*rows: str) -> str:
        start = f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">'
        return f"{start}{''.join(rows)}</Relationships>"

    return {
        "[Content_Types].xml": (
            f'<Types xmlns="{SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Default Extension="xml" ContentType="{SPREADSHEET}.worksheet+xml"/>'
            f'<Override PartName="/xl/workbook.xml" ContentType="{SPREADSHEET}.sheet.main+xml"/>'
            "</Types>"
        ),
        "_rels/.rels": links(
            f'<Relationship Id="book" Type="{LINKS}/officeDocument" Target="xl/workbook.xml"/>'
        ),
        "xl/_rels/workbook.xml.rels": links(
            each(f'<Relationship Id="s{{0}}" Type="{LINKS}/worksheet" Target="sheet{{0}}.xml"/>')
        ),
        "xl/workbook.xml": (
            f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}"><bookViews><workbookView/></bookViews>'
            + "<sheets>"
            + each('<sheet name="Sheet{0}" sheetId="{0}" r:id="s{0}"/>')
            + "</sheets></workbook>"
        ),
    }
