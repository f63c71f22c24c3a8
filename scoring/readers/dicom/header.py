"""What one DICOM file says of itself and of each frame, without its pixels."""

from dataclasses import dataclass
from datetime import datetime

from pydicom import Dataset
from pydicom.uid import UID, MediaStorageDirectoryStorage

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.dicom import captures, fields, protocol
from scoring.readers.dicom.frames import Frame, describe_frames
from scoring.readers.dicom.kinds import (
    ADVICE,
    FLOW_REASON,
    TOMOGRAPHY,
    Kind,
    angiography_signs,
    is_picture,
    kind_of,
)
from scoring.readers.dicom.parsing import DeflatedError, parse
from scoring.readers.dicom.pixels import Layout, describe_pixels
from scoring.readers.files import File
from scoring.volume import Identity


class NotAScanError(InputError):
    """The object is rightly something else."""


class LostSliceError(InputError):
    """The file is too damaged to tell which series it belongs to."""


@dataclass(frozen=True, eq=False)
class Header:
    file: File
    kind: Kind
    is_picture: bool
    """It is not of the tomography class, and may show what a viewer's screen did."""
    uid: str
    study_uid: str
    series_uid: str
    concatenation_uid: str
    frame_of_reference: str
    identity: Identity
    acquired_at: datetime | None
    device: str | None
    non_macular: bool
    fewest_lines: int | None
    angiography_signs: int
    acquisition: int | None
    """Its Acquisition Number."""
    instance_number: int | None
    declared_slices: int | None
    declared_files: int | None
    """Of the whole scan, where it is spread over several files."""
    layout: Layout
    frames: list[Frame]


def read_header(file: File) -> Header:
    try:
        dataset, pixels_at = parse(file)
    except DeflatedError:
        raise
    except Exception as error:  # pydicom raises many types
        is_explained = isinstance(error, InputError)
        raise LostSliceError(str(error)) if is_explained else _damaged(file) from error
    try:
        return _describe(file, dataset, pixels_at)
    except InputError:
        raise
    except Exception as error:  # it converts each value when that is first used
        raise _damaged(file) from error


def _damaged(file: File) -> LostSliceError:
    return LostSliceError(f"{file.label} is a damaged or cut short DICOM file. Export it again.")


def _describe(file: File, dataset: Dataset, pixels_at: int | None) -> Header:
    sop_class = _sop_class(file, dataset)
    kind = _kind(file, sop_class, dataset, pixels_at)
    if pixels_at is None:
        if kind is Kind.PHOTOGRAPH:
            raise NotAScanError(f"{file.label} is a fundus image with no pixels.")
        raise LostSliceError(f"{file.label} has no pixel data, or is cut short. {ADVICE}")
    layout = describe_pixels(dataset, pixels_at)
    limits.check_volume(layout.frames)
    shared = fields.item("SharedFunctionalGroupsSequence", dataset)
    # Every tomography object says that it is number 1 of 1, to rule concatenations out.
    total = fields.integer(dataset, "InConcatenationTotalNumber")
    concatenation = "" if total == 1 else fields.text(dataset, "ConcatenationUID")
    return Header(
        file,
        kind,
        is_picture=sop_class != TOMOGRAPHY,
        uid=fields.text(dataset, "SOPInstanceUID"),
        study_uid=fields.text(dataset, "StudyInstanceUID"),
        series_uid=fields.text(dataset, "SeriesInstanceUID"),
        concatenation_uid=concatenation,
        frame_of_reference=fields.text(dataset, "FrameOfReferenceUID"),
        identity=fields.identity(dataset),
        acquired_at=fields.acquired_at(dataset),
        device=fields.device(dataset),
        non_macular=protocol.is_non_macular(dataset),
        fewest_lines=protocol.fewest_lines(dataset),
        angiography_signs=angiography_signs(dataset),
        acquisition=fields.integer(dataset, "AcquisitionNumber"),
        instance_number=fields.integer(
            dataset, "InConcatenationNumber" if concatenation else "InstanceNumber"
        ),
        declared_slices=fields.integer(dataset, "ImagesInAcquisition"),
        declared_files=total if concatenation else None,
        layout=layout,
        frames=describe_frames(dataset, shared, layout.frames),
    )


def _sop_class(file: File, dataset: Dataset) -> UID:
    meta_class = fields.text(dataset.file_meta, "MediaStorageSOPClassUID")
    # Only a DICOMDIR has no class of its own. Any other file without one is cut short.
    is_index = meta_class == MediaStorageDirectoryStorage
    sop_class = UID(meta_class if is_index else fields.text(dataset, "SOPClassUID"))
    is_misstated = (
        meta_class == TOMOGRAPHY or meta_class.startswith(sop_class) or not sop_class.type
    )
    if not sop_class or (meta_class not in ("", sop_class) and is_misstated):
        raise _damaged(file)
    return sop_class


def _kind(file: File, sop_class: UID, dataset: Dataset, pixels_at: int | None) -> Kind:
    kind = kind_of(sop_class, dataset)
    if pixels_at is not None and kind is not Kind.FLOW and is_picture(sop_class, dataset):
        kind = captures.kind_shown(file, describe_pixels(dataset, pixels_at), kind)
    if kind is Kind.FLOW:
        raise NotAScanError(f"{file.label} {FLOW_REASON}")
    if kind not in (Kind.OTHER, Kind.UNREADABLE):
        return kind
    name = sop_class.name.removesuffix(" Storage")
    if not sop_class.type:
        name = "private" if sop_class.is_private else sop_class
    if kind is Kind.OTHER:
        raise NotAScanError(f"{file.label} is a DICOM {name} object, not an OCT scan.")
    raise InputError(f"{file.label} is a DICOM {name} object, which cannot be read. {ADVICE}")
