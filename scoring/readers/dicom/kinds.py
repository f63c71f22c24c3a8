"""Which DICOM objects are scans, which are rightly not, and which hide one."""

from enum import Enum, auto

STORAGE = "1.2.840.10008.5.1.4.1.1."
TOMOGRAPHY = f"{STORAGE}77.1.5.4"
PHOTOGRAPHS = tuple(f"{STORAGE}77.1.5.{number}" for number in (1, 2, 5, 6))
GREY_CAPTURES = (f"{STORAGE}7.2", f"{STORAGE}7.3")
CAPTURES = (*GREY_CAPTURES, f"{STORAGE}7", f"{STORAGE}7.4")
RAW_DATA = f"{STORAGE}66"
OCT_MODALITIES = ("OPT", "OCT")
ADVICE = "Export the scan as standard DICOM Ophthalmic Tomography, uncompressed, or as images."


class Kind(Enum):
    SCAN = auto()
    PHOTOGRAPH = auto()
    OTHER = auto()
    UNREADABLE = auto()
    """It may hold a scan in its maker's own form, as Zeiss's raw data objects do."""


def kind_of(sop_class: str, modality: str, *, is_standard: bool, is_colour: bool) -> Kind:
    is_oct = modality in OCT_MODALITIES
    if sop_class == TOMOGRAPHY or (is_oct and sop_class in GREY_CAPTURES):
        return Kind.SCAN
    if sop_class in PHOTOGRAPHS:
        return Kind.PHOTOGRAPH
    may_show_bscan = sop_class in CAPTURES and (is_oct or not is_colour)
    if not is_standard or sop_class == RAW_DATA or may_show_bscan:
        return Kind.UNREADABLE
    return Kind.OTHER
