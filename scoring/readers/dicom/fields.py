"""Values in a DICOM data set. One that is absent or makes no sense is unknown."""

import re
from datetime import date, datetime, time
from functools import cache
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.sequence import Sequence
from pydicom.tag import BaseTag, Tag

from scoring.readers import metadata
from scoring.volume import Identity

NOTHING = Dataset()


def text(dataset: Dataset, keyword: str) -> str:
    value = _value(dataset, keyword)
    if isinstance(value, MultiValue):
        value = "\\".join(map(str, value))
    return "" if value is None else str(value).strip()


def numbers(dataset: Dataset, keyword: str) -> tuple[float, ...]:
    try:
        value = _value(dataset, keyword)
        found = tuple(map(float, value if isinstance(value, MultiValue | list) else [value]))
    except (TypeError, ValueError):
        return ()
    return found if all(abs(number) < 1e12 for number in found) else ()


def number(dataset: Dataset, keyword: str) -> float | None:
    return next(iter(numbers(dataset, keyword)), None)


def integer(dataset: Dataset, keyword: str) -> int | None:
    value = number(dataset, keyword)
    return None if value is None else int(value)


def item(keyword: str, *datasets: Dataset) -> Dataset:
    """The first item of a sequence, from the first data set that has one."""
    for dataset in datasets:
        if isinstance(items := _value(dataset, keyword), Sequence) and items:
            return items[0]
    return NOTHING


def identity(dataset: Dataset) -> Identity:
    spellings = _personal_text(dataset, "PatientName").split("=")
    last, *others = (part.strip() for part in next(filter(None, spellings), "").split("^"))
    return metadata.identity(
        _personal_text(dataset, "PatientID"),
        last,
        " ".join(filter(None, others[:2])),
        _date(text(dataset, "PatientBirthDate")),
    )


def acquired_at(dataset: Dataset) -> datetime | None:
    stamp = text(dataset, "AcquisitionDateTime")
    others = (
        (text(dataset, f"{event}Date"), text(dataset, f"{event}Time"))
        for event in ("Acquisition", "Content", "Series", "Study")
    )
    for day_text, time_text in ((stamp[:8], stamp[8:]), *others):
        if day := _date(day_text):
            return datetime.combine(day, _time(time_text))
    return None


def device(dataset: Dataset) -> str | None:
    keywords = ("Manufacturer", "ManufacturerModelName")
    return " ".join(text(dataset, keyword) for keyword in keywords).strip() or None


def _value(dataset: Dataset, keyword: str) -> Any:
    """Most elements asked for are absent, which pydicom is slow to find by keyword."""
    tag, present = _tag(keyword), dataset.keys()
    return dataset[tag].value if tag in present else None


@cache
def _tag(keyword: str) -> BaseTag:
    return Tag(keyword)


def _personal_text(dataset: Dataset, keyword: str) -> str:
    if keyword in dataset and not dataset.get("SpecificCharacterSet"):
        raw = dataset.get_item(keyword).value
        if isinstance(raw, bytes):
            return metadata.undeclared_text(raw)
    return text(dataset, keyword)


def _date(value: str) -> date | None:
    match = re.fullmatch(r"([0-9]{4})[.-]?([0-9]{2})[.-]?([0-9]{2})", value)
    return metadata.day(*map(int, match.groups())) if match else None


def _time(value: str) -> time:
    match = re.match(r"([01][0-9]|2[0-3]):?([0-5][0-9])?:?([0-5][0-9])?", value)
    hour, minute, second = map(int, match.groups("0")) if match else (0, 0, 0)
    return time(hour, minute, second)
