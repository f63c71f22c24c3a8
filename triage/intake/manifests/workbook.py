"""An XLSX workbook's sheets as CSV text, with each cell as the spreadsheet shows it."""

import csv
import io
import re
import warnings
from bisect import bisect_left, bisect_right
from datetime import date, time, timedelta
from typing import IO, Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from scoring.errors import InputError
from triage.intake.manifests.number_formats import show_number, show_text
from triage.intake.manifests.sheets import Doubt, Sheet

MAX_UNPACKED_BYTES = 200 * 2**20
MAX_ROWS = 2**20
MAX_COLUMNS = 256
EXACT_DIGITS = 15
RECALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")

Rows = dict[int, list[str]]


def sheets(file: IO[bytes]) -> list[Sheet]:
    """Those that are not hidden."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _sheets(file)
    except InputError:
        raise
    except Exception as error:  # openpyxl raises many types on damaged files
        raise InputError("It is damaged, or not a workbook. Save it as XLSX or CSV.") from error


def _sheets(file: IO[bytes]) -> list[Sheet]:
    with ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"It unpacks to over the limit of {MAX_UNPACKED_BYTES // 2**20} MB.")
        settings = [name for name in archive.namelist() if name.endswith("workbook.xml")]
        is_calculated = not any(RECALCULATED.search(archive.read(name)) for name in settings)
    book: Any = load_workbook(file, read_only=True, data_only=True)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    found = []
    for number, sheet in enumerate(visible, 1):
        with sheet._get_source() as source:
            found.append(_Parser(source, sheet, is_calculated).read(number))
    return found


class _Parser(WorkSheetParser):
    """openpyxl's read-only sheets leave out merged cells, and which values are of formulas."""

    def __init__(self, source: IO[bytes], sheet: Any, is_calculated: bool) -> None:
        book = sheet.parent
        super().__init__(source, sheet._shared_strings, True, book.epoch, book._date_formats)
        self.sheet, self.is_calculated = sheet, is_calculated
        self.rows: Rows = {}
        self.doubts: dict[tuple[int, int], Doubt] = {}

    def parse_cell(self, element: Any) -> Any:
        """Its column from 0, its text, and any doubt about that."""
        cell: Any = ReadOnlyCell(self.sheet, **super().parse_cell(element))
        if element.find(FORMULA_TAG) is not None:
            # Programs that cannot calculate save nothing, or 0, and leave the rest to Excel.
            is_blank = cell.value is None and element.get("t") != "str"
            if is_blank or (cell.value in (0, None) and not self.is_calculated):
                return cell.column - 1, "", Doubt.UNSAVED
        return cell.column - 1, *_shown(cell.value, cell.number_format)

    def read(self, number: int) -> Sheet:
        for line, cells in self.parse():
            if line > MAX_ROWS:
                raise InputError(f"It has more than the limit of {MAX_ROWS:,} rows.")
            for column, text, doubt in cells:
                if column < MAX_COLUMNS:
                    self._put(line, column, " ".join(text.splitlines()), doubt)
        lines = sorted(self.rows)
        self._doubt_conditional_formats(lines)
        self._fill_merged(lines)
        text = io.StringIO(newline="")
        last = max(lines, default=0)
        csv.writer(text).writerows(self.rows.get(line, ()) for line in range(1, last + 1))
        text.seek(0)
        return Sheet(text, number, self.doubts)

    def _put(self, line: int, column: int, text: str, doubt: Doubt | None) -> None:
        if doubt:
            self.doubts[line, column] = doubt
        if text or column < len(self.rows.get(line, ())):
            row = self.rows.setdefault(line, [])
            row += [""] * (column + 1 - len(row))
            row[column] = text

    def _fill_merged(self, lines: list[int]) -> None:
        """A merged cell speaks for each row that it spans, and hides what is under it."""
        for area in self.merged_cells.mergeCell if self.merged_cells else ():
            top, left = area.min_row, area.min_col - 1
            text = "".join(self.rows.get(top, [])[left : left + 1])
            doubt = self.doubts.get((top, left))
            for line in _within(lines, area):
                hidden = range(left + 1, min(area.max_col, len(self.rows[line])))
                for column in (left, *hidden):
                    self.doubts.pop((line, column), None)
                    self._put(line, column, *((text, doubt) if column == left else ("", None)))

    def _doubt_conditional_formats(self, lines: list[int]) -> None:
        """Whether such a rule applies, only a spreadsheet can work out."""
        styles = self.sheet.parent._differential_styles
        for formatting in self.formatting:
            if any(one.dxfId is not None and styles[one.dxfId].numFmt for one in formatting.rules):
                for area in formatting.sqref.ranges:
                    for line in _within(lines, area):
                        end = min(area.max_col, len(self.rows[line]))
                        for column in range(area.min_col - 1, end):
                            self.doubts.setdefault((line, column), Doubt.FORMAT)


def _within(lines: list[int], area: Any) -> list[int]:
    return lines[bisect_left(lines, area.min_row) : bisect_right(lines, area.max_row)]


def _shown(value: object, layout: str) -> tuple[str, Doubt | None]:
    if isinstance(value, date | time | timedelta):
        return str(value)[:10], Doubt.DATE
    if isinstance(value, str):
        return show_text(value, layout) if value.strip() else "", None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).upper(), None
    if abs(value) >= 10**EXACT_DIGITS:
        return f"{value:E}", None  # its last digits are lost, and an id in this form is refused
    if value != int(value):
        return f"{value:.{EXACT_DIGITS}g}", None if layout in ("General", "@") else Doubt.FORMAT
    shown = show_number(int(value), layout)
    return (str(int(value)), Doubt.FORMAT) if shown is None else (shown, None)
