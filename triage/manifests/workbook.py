"""An XLSX workbook as CSV text, with each cell as the spreadsheet shows it."""

import csv
import io
import re
import warnings
from datetime import date
from typing import IO, Any
from zipfile import ZipFile

from scoring.errors import InputError

MAX_UNPACKED_BYTES = 200 * 2**20
MAX_ROWS = 2**20
MAX_COLUMNS = 256
EXACT_DIGITS = 15
ZERO_PADDED = re.compile(r"0[-0 ]*")


def as_csv(file: IO[bytes]) -> io.StringIO:
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = [text for text in _sheets(file) if text.strip()]
    except InputError:
        raise
    except Exception as error:  # openpyxl raises many types on damaged files
        raise InputError("It is damaged, or not a workbook. Save it as XLSX or CSV.") from error
    if len(sheets) > 1:
        raise InputError("More than one sheet has data. Save the manifest's sheet on its own.")
    return io.StringIO("".join(sheets), newline="")


def _sheets(file: IO[bytes]) -> list[str]:
    import openpyxl  # slow to import

    with ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"It unpacks to over the limit of {MAX_UNPACKED_BYTES // 2**20} MB.")
    texts = []
    sheet: Any
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs write wrong ones
        text = io.StringIO()
        writer = csv.writer(text)
        for count, row in enumerate(sheet.iter_rows()):
            if count > MAX_ROWS:
                raise InputError(f"It has more than the limit of {MAX_ROWS:,} rows.")
            cells = [_shown(cell) for cell in row[:MAX_COLUMNS]]
            writer.writerow(cells if any(cells) else [])
        texts.append(text.getvalue())
    return texts


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat()[:10]
    if isinstance(value, bool) or not isinstance(value, int | float) or value != int(value):
        return "" if value is None else " ".join(str(value).splitlines())
    if abs(value) >= 10**EXACT_DIGITS:
        return f"{value:E}"  # its last digits are lost, and an id in this form is refused
    layout = re.sub(r'[\\"]', "", cell.number_format or "")
    digits = str(int(value)).zfill(layout.count("0"))
    if not ZERO_PADDED.fullmatch(layout) or len(digits) > layout.count("0"):
        return str(int(value))
    return layout.replace("0", "{}").format(*digits)
