"""Whether a scan has all its slices. The standard gives a volume in several files no count."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from scoring.errors import InputError
from scoring.readers import geometry, limits
from scoring.readers.dicom import order
from scoring.readers.dicom.header import Header
from scoring.readers.dicom.kinds import Kind
from scoring.readers.dicom.order import Slice
from scoring.readers.numbering import describe_gap, require_unbroken

ADVICE = "Send all the files of the series together, in one folder or zip."
TALLEST = 1.2
"""A raster's height over its width. Macular volumes are square or wider."""
SPARSEST_VOLUME = 19
"""The fewest B-scans with which devices cover a macula."""
WIDEST_STEP = 1.5
"""Between neighbouring files, in slice spacings."""


def capacity(slices: Sequence[Slice]) -> float | None:
    """The most slices that one volume of this width and spacing would have."""
    header, frame = slices[0]
    step_mm = geometry.plausible(order.slice_mm(slices), geometry.SLICE_MM)
    column_mm = frame.pixel_mm[1] if len(frame.pixel_mm) == 2 else None
    if step_mm and column_mm and geometry.plausible(column_mm, geometry.COLUMN_MM):
        return TALLEST * header.layout.shape[1] * column_mm / step_mm
    along = geometry.across([each.line for _, each in slices if each.line])
    if frame.line and along is not None and (step := geometry.median_gap(along)):
        return TALLEST * math.dist(frame.line[:2], frame.line[2:]) / step
    return None


def may_be_part(slices: Sequence[Slice]) -> bool:
    """Whether one file's stack is so narrow that its volume has room for as much again."""
    if len(slices) == 1:
        return True
    if not order.is_raster(slices):
        return False
    most = capacity(slices)
    return 2 * len(slices) <= most if most else len(slices) < SPARSEST_VOLUME


def may_have_siblings(header: Header) -> bool:
    """Whether other files may hold the rest of this one's scan."""
    slices = [Slice(header, frame) for frame in header.frames]
    starts_late = min(order.stack_numbers(slices), default=1) > 1
    is_short = (header.declared_slices or 0) > len(slices)
    return header.kind is Kind.SCAN and (
        bool(header.concatenation_uid) or starts_late or is_short or may_be_part(slices)
    )


def is_uncounted(slices: Sequence[Slice]) -> bool:
    files = order.files_of(slices)
    first = files[0]
    if first.declared_files or first.declared_slices in (len(slices), len(files)):
        return False
    return len(files) > 1 or _may_lack_files(slices)


def require_whole(slices: Sequence[Slice], survey: Sequence[Header]) -> None:
    """`survey` has every object that came with it."""
    files = order.files_of(slices)
    first, stack = files[0], order.stack_numbers(slices)
    instances = sorted(each.instance_number for each in files if each.instance_number is not None)
    declared = first.declared_slices
    if len(files) == 1 and len(slices) > 1 and (declared or 0) <= len(first.frames) + 1:
        declared = None  # it may count the file's other stacks, or the localizer
    if stack:
        require_unbroken(stack, ADVICE, first=min(1, *stack), declared=declared)
    if first.concatenation_uid and len(files) < max([first.declared_files or 0, *instances]):
        raise InputError(f"A part of the scan is missing. {ADVICE}")
    if stack and len(files) > 1:
        return
    is_numbered = len(instances) == len(files) and (len(files) == 1 or instances[0] < instances[-1])
    if is_numbered and len(files) == len(slices):
        require_unbroken(instances, ADVICE, declared=declared)
    elif len(files) > 1 and (describe_gap(sorted(set(instances))) or _has_hole(slices)):
        raise InputError(f"A file from the middle of the scan is missing. {ADVICE}")
    if declared and declared > len(slices):
        raise InputError(f"It declares {declared} slices but has {len(slices)}. {ADVICE}")
    if is_numbered and is_uncounted(slices) and _starts_late(slices, instances[0], survey):
        raise InputError(
            f"It starts at file {instances[0]} of its series, so its first slices are missing. "
            f"{ADVICE}"
        )


def _may_lack_files(slices: Sequence[Slice]) -> bool:
    header, frame = slices[0]
    if header.non_macular or frame.is_curved:
        return False
    return len(slices) < (header.fewest_lines or math.inf) and may_be_part(slices)


def _has_hole(slices: Sequence[Slice]) -> bool:
    if (along := order.offsets(slices)) is None:
        return False
    ranks, widest = np.argsort(along), WIDEST_STEP * geometry.median_gap(along)
    return any(
        slices[ranks[gap]].header is not slices[ranks[gap + 1]].header
        for gap in np.flatnonzero(np.diff(along[ranks]) > widest)
    )


def _starts_late(slices: Sequence[Slice], start: int, survey: Sequence[Header]) -> bool:
    """The earlier numbers could be slices of this volume, and nothing else accounts for them."""
    first = slices[0].header
    a_file = len(slices) // len(order.files_of(slices))
    most = capacity(slices) if 1 < a_file == len(slices) else None
    if start <= 1 or start * a_file > (most or limits.SLICES):
        return False
    study = [
        each
        for each in survey
        if (each.identity, each.study_uid) == (first.identity, first.study_uid)
    ]
    taken = {each.instance_number for each in study if each.series_uid == first.series_uid}
    # Some devices count on from one series to the next.
    scans = Counter(each.instance_number for each in study if each.kind is Kind.SCAN)
    return start - 1 not in (taken | scans.keys() if max(scans.values()) == 1 else taken)
