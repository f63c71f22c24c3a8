"""What a DICOM object says of where and how the eye was scanned."""

import re

from pydicom import Dataset

from scoring.readers import metadata
from scoring.readers.dicom.fields import item, text

# The optic nerve head in SNOMED's two schemes, and the patterns with circles.
DISC_CODES = ("81016008", "T-AA630", "128284", "128285", "128286", "128287")
LINES = re.compile(r"([0-9]{1,4})?[ _-]?(?<![a-z])line(s)?(?![a-z])", re.IGNORECASE)
CROSSING = re.compile(r"(?<![a-z])(cross(?!.?sect)|radial|star(?![a-z]))", re.IGNORECASE)


def is_non_macular(dataset: Dataset) -> bool:
    groups = (item(f"{level}FunctionalGroupsSequence", dataset) for level in ("Shared", "PerFrame"))
    anatomy = item("FrameAnatomySequence", *groups)
    codes = (
        item("AnatomicRegionSequence", dataset),
        item("AnatomicRegionSequence", anatomy),
        item("ScanPatternTypeCodeSequence", dataset),
    )
    if any(
        text(code, "CodeValue") in DISC_CODES
        or metadata.names_other_than_macula(text(code, "CodeMeaning"))
        for code in codes
    ):
        return True
    # A protocol may cover a whole visit, so the first name that gives a place decides.
    landmark = item("PrimaryAnatomicStructureSequence", dataset, anatomy)
    for name in (*_names(dataset), text(landmark, "CodeMeaning")):
        if metadata.names_other_than_macula(name):
            return True
        if metadata.names_macula(name):
            break
    return False


def fewest_lines(dataset: Dataset) -> int | None:
    """The B-scans with which its pattern may be whole, if that is a line pattern."""
    pattern = text(item("ScanPatternTypeCodeSequence", dataset), "CodeMeaning")
    name = "; ".join((*_names(dataset), pattern))
    lines = LINES.search(name)
    if lines and lines[1]:
        return int(lines[1])
    if CROSSING.search(name) or (lines and lines[2]):
        return 2
    return 1 if lines else None


def _names(dataset: Dataset) -> tuple[str, ...]:
    return (
        text(dataset, "SeriesDescription"),
        text(dataset, "ProtocolName"),
        text(item("PerformedProtocolCodeSequence", dataset), "CodeMeaning"),
    )
