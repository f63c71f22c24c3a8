"""Single cells of a review table, as people and spreadsheets spell them.

Each parser raises ValueError with a phrase that completes "Line 3: the score 'x' ...".
"""

import math
import re
from decimal import Decimal

from scoring.thresholds.reviews import LEAST_CHANCE

_ABNORMAL = "abnormal diseased disease sick positive pos yes y true t wahr vrai verdadero ja"
_NORMAL = "normal healthy negative neg no n false f falsch faux falso nein"
_LABELS = dict.fromkeys(_ABNORMAL.split(), True) | dict.fromkeys(_NORMAL.split(), False)
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?)\s*(%?)", re.IGNORECASE)
# A point or comma is surely a thousands separator only when the other one follows it.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>\s|,(?=.*\.)|\.(?=.*,))\d{3}(?!\d).*")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+")


def patient(cell: str) -> str:
    if _ROUNDED_ID.fullmatch(cell):
        raise ValueError("was rounded by a spreadsheet. Format the column as text and export again")
    return cell


def ungrouped(cell: str) -> str:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    grouped = _GROUPED.fullmatch(cell)
    return cell.replace(grouped["mark"], "") if grouped else cell


def number(cell: str) -> float:
    match = _NUMBER.fullmatch(ungrouped(cell))
    if not match:
        raise ValueError("is not a number such as 0.75 or 0,75")
    digits = match[1].replace(",", ".")
    value = float(Decimal(digits).scaleb(-2) if match[2] else digits)
    if not math.isfinite(value):
        raise ValueError("is too large")
    return value


def label(cell: str) -> bool:
    if (known := _LABELS.get(cell.casefold())) is not None:
        return known
    if re.fullmatch(r"[01]([.,]0+)?", cell):
        return cell[0] == "1"
    raise ValueError("is neither abnormal (1, yes, true) nor normal (0, no, false)")


def chance(cell: str) -> float:
    value = number(cell)
    if not LEAST_CHANCE <= value <= 1:
        raise ValueError(f"is not from {LEAST_CHANCE} to 1. Write one in ten as 0.1 or 10%")
    return value
