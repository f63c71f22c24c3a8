"""A result for each scan and each other object in a survey of DICOM files."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from scoring.errors import InputError
from scoring.readers import geometry, metadata
from scoring.readers.dicom import captures, completeness, grouping, order, pixels
from scoring.readers.dicom.header import Header
from scoring.readers.dicom.kinds import Kind
from scoring.readers.dicom.localizers import Localizers
from scoring.readers.dicom.order import Slice
from scoring.readers.dicom.survey import Survey
from scoring.readers.results import Result, Skipped, attempt
from scoring.volume import Volume


def read_scans(contents: Survey, each_image: bool) -> Iterator[Result]:
    contents.drop_copies()
    contents.drop_flow()
    localizers = Localizers(contents.of_kind(Kind.PHOTOGRAPH))
    scans = grouping.scans(contents.of_kind(Kind.SCAN), each_image)
    in_file, seen = Counter(slices[0].header for slices in scans), Counter[Header]()
    for slices in scans:
        first = slices[0].header
        seen[first] += 1
        name = first.file.place + (f"#{seen[first]}" if in_file[first] > 1 else "")
        if all(frame.is_en_face for _, frame in slices):
            yield Skipped(name, f"{first.file.label} holds en face images, not B-scans.")
        else:
            is_loose = grouping.is_loose(first, each_image)
            yield attempt(name, partial(_volume, slices, localizers, contents, is_loose))
    yield from localizers.unused()
    yield from contents.others


def _volume(slices: list[Slice], localizers: Localizers, survey: Survey, is_loose: bool) -> Volume:
    if not is_loose:
        completeness.require_whole(slices, survey.headers)
    uncounted = not is_loose and completeness.is_uncounted(slices)
    if uncounted and (len(slices) == 1 or len(order.files_of(slices)) > 1):
        for folder in sorted({header.file.folder for header, _ in slices} & survey.lost.keys()):
            damaged = survey.lost[folder].label
            raise InputError(f"{damaged} is damaged, and may be one of the slices.")
    slices = order.arrange(slices)
    header, frame = slices[0]
    eye = metadata.eye(mark for _, each in slices for mark in each.eye_marks)
    row_mm, column_mm = frame.pixel_mm if len(frame.pixel_mm) == 2 else (None, None)
    sources = [(each.header.file, each.header.layout, each.frame.index) for each in slices]
    volume = Volume(
        pixels.decode(sources),
        spacing=geometry.spacing(row_mm, column_mm, order.slice_mm(slices)),
        identity=header.identity,
        eye=eye,
        acquired_at=header.acquired_at,
        device=header.device,
        localizer=localizers.of(slices, eye),
        non_macular=_is_non_macular(slices, survey),
        uncounted=uncounted,
        study_uid=header.study_uid or None,
        series_uid=header.series_uid or None,
    )
    return captures.unpacked(volume, sources) if header.is_picture else volume


def _is_non_macular(slices: list[Slice], survey: Survey) -> bool:
    if any(header.non_macular or frame.is_curved for header, frame in slices):
        return True
    # The disc pattern's circles may have a stack or a file apart from its radial lines.
    header, frame = slices[0]
    return not order.is_raster(slices) and any(
        other.is_curved and other.localizer_uid == frame.localizer_uid
        for each in survey.headers
        if (each.identity, each.series_uid) == (header.identity, header.series_uid)
        for other in each.frames
    )
