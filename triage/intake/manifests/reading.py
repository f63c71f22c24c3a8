"""A manifest's rows, from CSV or XLSX."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import IO

from scoring.errors import InputError
from scoring.readers.metadata import EYES
from scoring.spreadsheets import Header, NoHeaderError, data_rows, find_header, parse_cell
from scoring.thresholds import cells
from triage.core.text import storable, summary
from triage.intake.manifests import dates, id_columns
from triage.intake.manifests.entries import Entry, line_of
from triage.intake.manifests.sheets import Doubt, Sheet

MAX_BYTES = 20 * 2**20
SPELLINGS = {
    "file": "file filename filepath path folder foldername directory image imagename scan",
    "patient_id": "patientid",
    "eye": "eye laterality side",
    "date": "date scandate examdate studydate visitdate acquisitiondate acquired",
    "label": "label knownlabel diagnosis class",
}
HEADINGS = {word: name for name, words in SPELLINGS.items() for word in words.split()}
UNKNOWN = re.compile(r"|[-\u2013\u2014?]+|#?n/?a|nan|null|unknown", re.IGNORECASE)


@dataclass(frozen=True)
class ManifestRows:
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each left something unknown, and needs someone to act."""


def read(file: IO[bytes], today: date) -> ManifestRows:
    """Raises InputError, naming the line, for anything that cannot be read in one way only."""
    content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise InputError(f"It is over the limit of {MAX_BYTES // 2**20} MB.")
        if content.startswith(b"PK\x03\x04"):
            from triage.intake.manifests import workbook  # openpyxl is slow to import

            return _tables(workbook.sheets(io.BytesIO(content)), today)
        text = io.StringIO(content.decode("utf-8-sig", "replace"), newline="")
        return _tables([Sheet(text)], today)
    except InputError as error:
        raise InputError(f"The manifest cannot be used. {error}") from error


def _tables(sheets: list[Sheet], today: date) -> ManifestRows:
    """Every sheet that has a header gives its rows."""
    filled = [sheet for sheet in sheets if sheet.text.getvalue().strip()]
    manifest, is_one_of_several = ManifestRows(), len(filled) > 1
    unused = []
    for sheet in filled:
        try:
            _add_table(manifest, sheet, today, is_one_of_several)
        except InputError as error:
            if not is_one_of_several:
                raise
            if not isinstance(error, NoHeaderError):
                raise InputError(f"Sheet {sheet.number}: {error}") from error
            unused.append(f"Sheet {sheet.number}: {error}")
            manifest.notes.append(f"Manifest sheet {sheet.number} has no header, and is not used.")
    if not manifest.entries:
        raise InputError(summary(unused) or "It has no rows under a header.")
    return manifest


def _is_header(header: Header) -> bool:
    """A title may hold the word for a file, but not a second heading too."""
    return len(header.columns) > 1 or any(id_columns.rank(one) is not None for one in header.cells)


def _add_table(manifest: ManifestRows, sheet: Sheet, today: date, is_one_of_several: bool) -> None:
    header = find_header(sheet.text, HEADINGS, ["file"], _is_header)
    rows = dict(data_rows(sheet.text, header))
    columns = {name: index for name, index in header.columns.items() if name != "patient_id"}
    ids = id_columns.candidates(header, list(rows.values()))
    if len(ids) == 1:
        columns["patient_id"] = ids[0]
    elif ids:
        either = " and ".join(repr(header.cells[index]) for index in ids)
        manifest.problems.append(
            f"The manifest's columns {either} could each be the patient id, so none is used. "
            "Head the right one patient_id."
        )

    def column(name: str, parse: Callable[[str], str] = str) -> dict[int, str]:
        found = {}
        for line, row in rows.items() if name in columns else ():
            cell, doubt = row[columns[name]], sheet.doubts.get((line, columns[name]))
            if name == "file" and doubt is Doubt.UNSAVED:
                raise InputError(f"Line {line}: the file {doubt}.")
            if name == "file" or not UNKNOWN.fullmatch(cell):
                if doubt and name == "patient_id":
                    raise InputError(f"Line {line}: the {name} {cell[:40]!r} {doubt}.")
                found[line] = parse_cell(line, name, cell, lambda cell: parse(_text(cell)))
        return found

    patients, eyes = column("patient_id", cells.patient), column("eye", _eye)
    days, labels = dates.read_column(column("date"), today), column("label")
    for line, file in column("file").items():
        entry = Entry(
            line=line,
            file=file,
            patient_id=patients.get(line, ""),
            eye=eyes.get(line, ""),
            date=days.get(line, ""),
            label=labels.get(line, ""),
        )
        if is_one_of_several:
            entry["sheet"] = sheet.number
        manifest.entries.append(entry)
        manifest.problems.extend(
            f"Manifest line {line_of(entry)}: the {name} {Doubt.UNSAVED}."
            for name, index in columns.items()
            if sheet.doubts.get((line, index)) is Doubt.UNSAVED
        )
    used = columns.values()
    if ignored := [cell for at, cell in enumerate(header.cells) if cell and at not in used]:
        manifest.notes.append(f"Manifest columns that are not used: {', '.join(ignored)}.")


def _text(cell: str) -> str:
    if "\N{REPLACEMENT CHARACTER}" in cell:
        raise ValueError("is not UTF-8 text. Open the file and save it as CSV UTF-8")
    if re.fullmatch(r"#[A-Z/0_]+[!?]|#{3,}|Err:\d{3}", cell):
        raise ValueError("is a spreadsheet's error. Fix its formula")
    # ="007" is how a CSV asks a spreadsheet to keep the zeros.
    return storable(re.sub(r'\A="([^"]*)"\Z', r"\1", cell))


def _eye(cell: str) -> str:
    word = re.sub(r"\W|EYE", "", cell.upper())
    if eye := EYES.get({"RE": "R", "LE": "L"}.get(word, word)):
        return eye
    raise ValueError("is neither right (R, OD) nor left (L, OS)")
