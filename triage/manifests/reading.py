"""A manifest's rows, from CSV or XLSX."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

from scoring.errors import InputError
from scoring.readers.marks import EYES
from scoring.spreadsheets import data_rows, find_header, parse_cell
from scoring.thresholds import cells
from triage.manifests import dates, workbook
from triage.manifests.entries import Entry
from triage.text import storable

MAX_BYTES = 20 * 2**20
SPELLINGS = {
    "file": "file filename filepath path folder foldername directory image imagename scan",
    "patient_id": "patientid patient patientnumber patientno mrn subject subjectid",
    "eye": "eye laterality side",
    "date": "date scandate examdate studydate visitdate acquisitiondate acquired",
    "label": "label knownlabel diagnosis class",
}
HEADINGS = {word: name for name, words in SPELLINGS.items() for word in words.split()}
UNKNOWN = re.compile(r"|[-\u2013\u2014?]+|#?n/?a|nan|null|unknown", re.IGNORECASE)


@dataclass(frozen=True)
class Manifest:
    entries: list[Entry] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        ignored = ", ".join(self.ignored_columns)
        return [f"Manifest columns that are not used: {ignored}."] if ignored else []


def read(file: IO[bytes]) -> Manifest:
    """Raises InputError, naming the line, for anything that cannot be read in one way only."""
    content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise InputError(f"It is over the limit of {MAX_BYTES // 2**20} MB.")
        if content.startswith(b"PK\x03\x04"):
            return _table(workbook.as_csv(io.BytesIO(content)))
        return _table(io.StringIO(content.decode("utf-8-sig", "replace"), newline=""))
    except InputError as error:
        raise InputError(f"The manifest cannot be used. {error}") from error


def _table(text: io.StringIO) -> Manifest:
    header = find_header(text, HEADINGS, ["file"], least=2)
    rows = dict(data_rows(text, header))
    if not rows:
        raise InputError("It has no rows under its header.")

    def column(name: str, parse: Callable[[str], str] = str) -> dict[int, str]:
        index = header.columns.get(name)
        return {
            line: parse_cell(line, name, row[index], lambda cell: parse(_text(cell)))
            for line, row in rows.items()
            if index is not None and (name == "file" or not UNKNOWN.fullmatch(row[index]))
        }

    patients, eyes = column("patient_id", cells.patient), column("eye", _eye)
    days, labels = dates.read_column(column("date")), column("label")
    entries = [
        Entry(
            line=line,
            file=file,
            patient_id=patients.get(line, ""),
            eye=eyes.get(line, ""),
            date=days.get(line, ""),
            label=labels.get(line, ""),
        )
        for line, file in column("file").items()
    ]
    used = header.columns.values()
    return Manifest(
        entries, [cell for at, cell in enumerate(header.cells) if cell and at not in used]
    )


def _text(cell: str) -> str:
    if "\N{REPLACEMENT CHARACTER}" in cell:
        raise ValueError("is not UTF-8 text. Open the file and save it as CSV UTF-8")
    if re.fullmatch(r"#[A-Z/0]+[!?]", cell):
        raise ValueError("is a spreadsheet's error. Fix its formula")
    # ="007" is how a CSV asks a spreadsheet to keep the zeros.
    return storable(re.sub(r'\A="(.*)"\Z', r"\1", cell))


def _eye(cell: str) -> str:
    word = re.sub(r"\W|EYE", "", cell.upper())
    if eye := EYES.get({"RE": "R", "LE": "L"}.get(word, word)):
        return eye
    raise ValueError("is neither right (R, OD) nor left (L, OS)")
