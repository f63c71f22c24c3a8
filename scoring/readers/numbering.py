"""What file names and slice numbers say about a set of images."""

import re
from collections.abc import Sequence
from itertools import pairwise

from scoring.errors import InputError
from scoring.readers.files import natural_key, printable

CLASS_PATIENT_NUMBER = re.compile(r"[A-Z]+-([0-9]+)-[0-9]+")
NOT_A_SLICE = re.compile(r"(^|[^a-z])(patient|pat|pt|subject|case|person|id|visit)[\W_]*$")
WIDEST_STEP = 10
"""Every tenth slice is still a volume; numbers further apart are something else."""


def stem(name: str) -> str:
    """The name without its extension. The 001 of scan.001 is not one."""
    return re.sub(r"\.[A-Za-z]+$", "", name)


def patient_in_name(name: str) -> str | None:
    """The patient of a name such as DME-30521-58.jpeg."""
    match = CLASS_PATIENT_NUMBER.fullmatch(stem(name))
    return match[1] if match else None


def why_not_one_volume(names: Sequence[str]) -> str | None:
    """Slices of one volume have names that differ in just one, evenly rising, number."""
    if len(names) < 2:
        return None
    if len({patient_in_name(name) for name in names} - {None}) > 1:
        return "The names are those of different patients."
    keys = [natural_key(stem(name)) for name in names]
    varying: set[int] = set()
    for name, key in zip(names[1:], keys[1:], strict=True):
        same_words = [text for text, _ in key] == [text for text, _ in keys[0]]
        changed = {
            field for field in range(len(key)) if same_words and key[field] != keys[0][field]
        }
        varying |= changed
        if not changed or len(varying) > 1:
            return printable(f"{names[0]} and {name} are not named as slices of one volume.")
    [field] = varying
    if NOT_A_SLICE.search(keys[0][field][0]):
        return "The names number patients or visits, not slices."
    numbers = sorted(key[field][1] for key in keys)
    step = min(after - before for before, after in pairwise(numbers))
    if step == 0:
        return "Two images have the same slice number."
    step = step if step <= WIDEST_STEP else 1
    if gap := describe_gap(numbers, step):
        return gap
    if numbers[0] > step:
        return f"The slices before {numbers[0]} are missing: a volume's are numbered from 0 or 1."
    return None


def describe_gap(numbers: Sequence[int], step: int = 1) -> str | None:
    """The first gap in rising numbers."""
    for before, after in pairwise(numbers):
        if after - before == 2 * step:
            return f"Slice {before + step} is missing."
        if step == 1 and after - before > 2:
            return f"Slices {before + 1} to {after - 1} are missing."
        if after - before != step:
            return f"The slices between {before} and {after} are missing."
    return None


def require_unbroken(
    numbers: Sequence[int], advice: str, *, first: int | None = None, declared: int | None = None
) -> None:
    """Slice numbers must rise by one, from `first` and for `declared` slices if those are known."""
    ordered = sorted(numbers)
    if repeated := [after for before, after in pairwise(ordered) if before == after]:
        raise InputError(f"Two slices have the number {repeated[0]}. {advice}")
    gap = describe_gap(ordered if first is None else [first - 1, *ordered])
    if declared and declared > len(ordered):
        start = min(1, ordered[0])
        gap = gap or describe_gap([start - 1, *ordered, max(start + declared, ordered[-1] + 1)])
        raise InputError(f"It declares {declared} slices but has {len(ordered)}. {gap} {advice}")
    if gap:
        raise InputError(f"{gap} {advice}")
