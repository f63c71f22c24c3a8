"""What files say of the patient and the eye, in the same terms for every format."""

import re
from collections.abc import Iterable
from datetime import date

from scoring.volume import Eye, Identity

EYES: dict[str, Eye] = {"R": "R", "OD": "R", "RIGHT": "R", "L": "L", "OS": "L", "LEFT": "L"}
CIRCLE = re.compile(r"\bcirc(le|ular|umpap|\b)")
OTHER_THAN_MACULA = re.compile(
    r"\bonh|nfl\b|dis[ck]s?\b|nerve|papill|\b(bmo|mrw)\b"
    r"|cornea|sclera|pachy|anterior|chamber|\b(iris|as oct)\b|(?<!wide )\bangles?\b"
)
MACULA = re.compile(r"ma[ck]ul|fovea|\bmac\b")


def eye(marks: Iterable[str]) -> Eye | None:
    """Unknown unless the marks that are present agree."""
    eyes = {EYES.get(mark.strip().upper()) for mark in marks if mark.strip()}
    return eyes.pop() if len(eyes) == 1 else None


def identity(patient_id: str, last_name: str, first_names: str, born: date | None) -> Identity:
    name = ", ".join(filter(None, (last_name, first_names)))
    return Identity(patient_id or None, name or None, born)


def day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except (ValueError, OverflowError):
        return None


def names_macula(description: str) -> bool:
    return MACULA.search(_words(description)) is not None


def names_other_than_macula(description: str) -> bool:
    """A wide scan may be described as covering both the disc and the macula."""
    words = _words(description)
    return bool(
        CIRCLE.search(words) or (OTHER_THAN_MACULA.search(words) and not MACULA.search(words))
    )


def _words(description: str) -> str:
    """Turns OpticDisc_200 into "optic disc"."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", description)).lower()


def undeclared_text(field: bytes) -> str:
    """These formats define no encoding: real files have UTF-8 or the Windows code page."""
    field = field.partition(b"\0")[0].strip()
    try:
        return field.decode()
    except UnicodeDecodeError:
        return field.decode("cp1252", "replace")
