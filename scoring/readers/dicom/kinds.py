"""Which DICOM objects are scans, which are rightly not, and which hide one."""

import re
from enum import Enum, auto

from pydicom import Dataset
from pydicom.uid import UID

from scoring.readers.dicom import fields

STORAGE = "1.2.840.10008.5.1.4.1.1."
TOMOGRAPHY = f"{STORAGE}77.1.5.4"
PHOTOGRAPHS = tuple(f"{STORAGE}77.1.5.{number}" for number in (1, 2, 5, 6))
GREY_CAPTURES = (f"{STORAGE}7.2", f"{STORAGE}7.3")
CAPTURES = (*GREY_CAPTURES, f"{STORAGE}7", f"{STORAGE}7.4")
RAW_DATA = f"{STORAGE}66"
# Parametric maps, segmentations, en face images, flow volumes and thickness maps.
ANALYSES = re.compile(re.escape(STORAGE) + r"(30|66\.[0-9]+|77\.1\.5\.[78]|8[12]\.1)")
OCT_MODALITIES = ("OPT", "OCT")
VAGUE_MODALITIES = ("", "OT", "SC")
COMPANION_MODALITIES = (
    *("OP", "XC", "OPM", "OPTENF", "OPTBSV", "OPV", "OAM", "IOL", "KER", "AR"),
    *("SEG", "SR", "DOC", "PR", "KO", "REG"),
)
FLOW = re.compile(r"(?<![a-z])flow|decorrel", re.IGNORECASE)
ANGIOGRAPHY = re.compile(r"angio|(?<![a-z])oct-?a(?![a-z])", re.IGNORECASE)
STRUCTURE = re.compile(r"struct|overlay", re.IGNORECASE)
EN_FACE = re.compile(r"en[\W_]?face|localizer", re.IGNORECASE)
FLOW_REASON = "holds the blood flow of an angiography, not structural B-scans."
FUNDUS_VIEW = re.compile(
    r"fundus|photo|infrared|autofluor|thickness|angio|en[\W_]?face|\b(ir|faf|c?slo|cfp|map|octa)\b",
    re.IGNORECASE,
)
REPORT = re.compile(r"report|printout", re.IGNORECASE)
ADVICE = "Export the scan as standard DICOM Ophthalmic Tomography, uncompressed, or as images."


class Kind(Enum):
    SCAN = auto()
    PHOTOGRAPH = auto()
    FLOW = auto()
    OTHER = auto()
    UNREADABLE = auto()
    """It may hold a scan in its maker's own form, as Zeiss's raw data objects do."""


def kind_of(sop_class: str, dataset: Dataset) -> Kind:
    """By its labels alone."""
    modality = fields.text(dataset, "Modality")
    is_oct = modality in OCT_MODALITIES
    if sop_class == TOMOGRAPHY or (is_oct and sop_class in GREY_CAPTURES):
        if EN_FACE.search(fields.text(dataset, "ImageType")):
            return Kind.PHOTOGRAPH
        return Kind.FLOW if _is_labelled(dataset, FLOW) else Kind.SCAN
    if sop_class in PHOTOGRAPHS:
        return Kind.PHOTOGRAPH
    if modality in COMPANION_MODALITIES or "EncapsulatedDocument" in dataset:
        return Kind.OTHER
    is_known = UID(sop_class).type == "SOP Class"
    if not (is_known or sop_class.startswith(STORAGE)) or sop_class == RAW_DATA:
        return Kind.UNREADABLE
    if not is_picture(sop_class, dataset):
        return Kind.OTHER
    if not (sop_class in CAPTURES or "Rows" in dataset):
        # With no modality, an unknown class may be the damaged start of a scan.
        return Kind.OTHER if modality or is_known else Kind.UNREADABLE
    return Kind.OTHER if _is_labelled(dataset, FUNDUS_VIEW) else Kind.UNREADABLE


def is_picture(sop_class: str, dataset: Dataset) -> bool:
    """It is in a wrapper that any image may be put in, so its pixels count for more than labels."""
    modality = fields.text(dataset, "Modality")
    if sop_class == TOMOGRAPHY or not sop_class.startswith(STORAGE):
        return False
    if ANALYSES.fullmatch(sop_class) or _is_labelled(dataset, REPORT):
        return False
    if modality in OCT_MODALITIES or sop_class in CAPTURES:
        return True
    return modality in VAGUE_MODALITIES and sop_class not in PHOTOGRAPHS


def angiography_signs(dataset: Dataset) -> int:
    """Devices may label both volumes of an angiography so. The flow has more of these signs."""
    if not _is_labelled(dataset, ANGIOGRAPHY):
        return 0
    return 1 + fields.text(dataset, "ImageType").startswith("DERIVED")


def _is_labelled(dataset: Dataset, label: re.Pattern[str]) -> bool:
    words = f"{fields.text(dataset, 'ImageType')} {fields.text(dataset, 'SeriesDescription')}"
    return bool(label.search(words)) and not STRUCTURE.search(words)
