"""Which of a manifest's columns holds the patient's id."""

import re

from scoring.errors import InputError
from scoring.spreadsheets import Header, bare

NUMBER = "(id|identifier|number|num|no|nr|code|ref|reference)"
# The surest come first. A device holds the hospital's own id more often than a national one.
RANKS = (
    re.compile("patientid"),
    re.compile(
        f"(patient|pat|pt|hospital|hosp|medicalrecord|chart|unit|urn?){NUMBER}"
        f"|(patient|hospital)?(mrn|urn){NUMBER}?|pid"
    ),
    re.compile(f"(subject|participant){NUMBER}"),
    re.compile(f"(nhs|chi|nhi|hc|national|healthcard){NUMBER}|nhs|chi|nhi"),
    re.compile("patient|subject|participant|id|identifier"),
)


def rank(heading: str) -> int | None:
    """None if it is no heading for ids. What is in brackets, such as "(required)", is an aside."""
    word = bare(re.sub(r"\(.*?\)", "", heading).replace("#", "no"))
    return next((at for at, pattern in enumerate(RANKS) if pattern.fullmatch(word)), None)


def candidates(header: Header, rows: list[list[str]]) -> list[int]:
    """The columns with the best claim. If there are several, they disagree."""
    ranks = {at: one for at, cell in enumerate(header.cells) if (one := rank(cell)) is not None}
    if list(ranks.values()).count(0) > 1:
        raise InputError(f"Line {header.line}: there is more than one patient_id column.")
    values = {at: tuple(row[at] for row in rows) for at in ranks}
    usable = [at for at in ranks if not _counts_rows(header, at, values[at])]
    surest = min((ranks[at] for at in usable), default=None)
    best = [at for at in usable if ranks[at] == surest]
    # A column with no digits, beside one that has them, holds names.
    best = [at for at in best if re.search(r"\d", "".join(values[at]))] or best
    return best[:1] if len({values[at] for at in best}) == 1 else best


def _counts_rows(header: Header, column: int, values: tuple[str, ...]) -> bool:
    """An "ID" of 1, 2, 3 would give each manifest's first row to one patient."""
    counters = [tuple(map(str, range(first, first + len(values)))) for first in (0, 1)]
    return bare(header.cells[column]) == "id" and values in counters
