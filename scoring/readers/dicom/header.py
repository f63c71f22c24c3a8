"""What one DICOM file says of itself and of each frame, without its pixels."""

import io
from dataclasses import dataclass
from datetime import datetime

import pydicom
from pydicom import Dataset
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian, MediaStorageDirectoryStorage

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.dicom import fields
from scoring.readers.dicom.frames import Frame, describe_frames
from scoring.readers.dicom.kinds import ADVICE, Kind, kind_of
from scoring.readers.dicom.pixels import Layout, describe_pixels
from scoring.readers.files import File
from scoring.volume import Identity

# Its warnings would quote patients' values into the log.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE

PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")
HEADER_BYTES = (2**18, 2**22, limits.FILE_BYTES)
"""Parsing a bounded start of the file keeps a false length from allocating anything."""


class NotAScanError(InputError):
    """The object is rightly something else."""


class LostSliceError(InputError):
    """The file is too damaged to tell which series it belongs to."""


@dataclass(frozen=True, eq=False)
class Header:
    file: File
    kind: Kind
    uid: str
    study_uid: str
    series_uid: str
    concatenation_uid: str
    frame_of_reference: str
    identity: Identity
    acquired_at: datetime | None
    device: str | None
    non_macular: bool
    instance_number: int | None
    declared_slices: int | None
    declared_files: int | None
    """Of the whole scan, where it is spread over several files."""
    layout: Layout
    frames: list[Frame]


def read_header(file: File) -> Header:
    try:
        return _describe(file, *_parse(file))
    except InputError:
        raise
    except Exception as error:  # pydicom parses lazily, and raises many types
        raise _damaged(file) from error


def _damaged(file: File) -> LostSliceError:
    return LostSliceError(f"{file.label} is a damaged or cut short DICOM file. Export it again.")


def _parse(file: File) -> tuple[Dataset, int | None]:
    """The data set up to its pixels, and where those start."""
    if DeflatedExplicitVRLittleEndian.encode() in file.head:  # pydicom inflates without a bound
        raise InputError(f"{file.label} is a deflated DICOM file, which cannot be read. {ADVICE}")
    for size in HEADER_BYTES:
        try:
            with file.open() as stream:
                start = io.BytesIO(content := stream.read(size))
        except InputError as error:
            raise LostSliceError(str(error)) from error
        is_last = len(content) < size or size == HEADER_BYTES[-1]
        try:
            dataset = pydicom.dcmread(start, stop_before_pixels=True, force=True)
        except Exception:
            if is_last:
                raise
            continue
        if content.startswith(PIXEL_DATA_TAGS, start.tell()):
            return dataset, start.tell()
        if is_last:
            break
    return dataset, None


def _describe(file: File, dataset: Dataset, pixels_at: int | None) -> Header:
    kind = _kind(file, dataset)
    if pixels_at is None:
        if kind is Kind.PHOTOGRAPH:
            raise NotAScanError(f"{file.label} is a fundus image with no pixels.")
        raise LostSliceError(f"{file.label} has no pixel data, or is cut short. {ADVICE}")
    layout = describe_pixels(dataset, pixels_at)
    limits.check_volume(layout.frames)
    shared = fields.item("SharedFunctionalGroupsSequence", dataset)
    return Header(
        file,
        kind,
        uid=fields.text(dataset, "SOPInstanceUID"),
        study_uid=fields.text(dataset, "StudyInstanceUID"),
        series_uid=fields.text(dataset, "SeriesInstanceUID"),
        concatenation_uid=fields.text(dataset, "ConcatenationUID"),
        frame_of_reference=fields.text(dataset, "FrameOfReferenceUID"),
        identity=fields.identity(dataset),
        acquired_at=fields.acquired_at(dataset),
        device=fields.device(dataset),
        non_macular=fields.is_non_macular(dataset, shared),
        instance_number=fields.integer(dataset, "InConcatenationNumber")
        or fields.integer(dataset, "InstanceNumber"),
        declared_slices=fields.integer(dataset, "ImagesInAcquisition"),
        declared_files=fields.integer(dataset, "InConcatenationTotalNumber"),
        layout=layout,
        frames=describe_frames(dataset, shared, layout.frames),
    )


def _kind(file: File, dataset: Dataset) -> Kind:
    meta_class = fields.text(dataset.file_meta, "MediaStorageSOPClassUID")
    # Only a DICOMDIR has no class of its own. Any other file without one is cut short.
    is_index = meta_class == MediaStorageDirectoryStorage
    sop_class = UID(meta_class if is_index else fields.text(dataset, "SOPClassUID"))
    if not sop_class or (meta_class != sop_class and meta_class.startswith(sop_class)):
        raise _damaged(file)
    kind = kind_of(
        sop_class,
        fields.text(dataset, "Modality"),
        is_standard=sop_class.type == "SOP Class",
        is_colour=fields.integer(dataset, "SamplesPerPixel") == 3,
    )
    name = sop_class.name.removesuffix(" Storage")
    if kind is Kind.OTHER:
        raise NotAScanError(f"{file.label} is a DICOM {name} object, not an OCT scan.")
    if kind is Kind.UNREADABLE and meta_class not in ("", sop_class):
        raise _damaged(file)
    if kind is Kind.UNREADABLE:
        name = name if sop_class.type else "private"
        raise InputError(f"{file.label} is a DICOM {name} object, which cannot be read. {ADVICE}")
    return kind
