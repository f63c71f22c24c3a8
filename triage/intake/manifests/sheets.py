"""A CSV file, or one sheet of a workbook."""

import io
from dataclasses import dataclass, field
from enum import StrEnum


class Doubt(StrEnum):
    """Why a cell's text may not be what its author sees. The words follow the cell in a message."""

    UNSAVED = "is a formula with no saved value. Open the file in a spreadsheet and save it"
    FORMAT = "has a number format that may show something else. Enter it as text"
    DATE = "is stored as a date. Enter it as text"


@dataclass(frozen=True)
class Sheet:
    text: io.StringIO
    number: int = 1
    doubts: dict[tuple[int, int], Doubt] = field(default_factory=dict)
    """By line, and column from 0."""
