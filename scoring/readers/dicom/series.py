"""Sort DICOM files into scans: one for each patient, series, stack and eye."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial

from scoring.errors import InputError
from scoring.readers import geometry, marks
from scoring.readers.dicom import order, pixels
from scoring.readers.dicom.header import Header
from scoring.readers.dicom.kinds import Kind
from scoring.readers.dicom.localizers import Localizers
from scoring.readers.dicom.order import Slice
from scoring.readers.dicom.survey import Survey
from scoring.readers.files import File
from scoring.readers.results import Result, Skipped, attempt
from scoring.volume import Volume


def read_scans(contents: Survey, each_image: bool) -> Iterator[Result]:
    contents.drop_copies()
    localizers = Localizers([each for each in contents.headers if each.kind is Kind.PHOTOGRAPH])
    scans = _group([each for each in contents.headers if each.kind is Kind.SCAN], each_image)
    in_file, seen = Counter(slices[0].header for slices in scans), Counter[Header]()
    for slices in scans:
        first = slices[0].header
        seen[first] += 1
        name = first.file.place + (f"#{seen[first]}" if in_file[first] > 1 else "")
        if all(frame.shape_on_fundus == "TRANSVERSE" for _, frame in slices):
            yield Skipped(name, f"{first.file.label} holds en face images, not B-scans.")
        else:
            is_loose = each_image and _is_one_slice(first)
            yield attempt(name, partial(_volume, slices, localizers, contents.lost, is_loose))
    yield from localizers.unused()
    yield from contents.others


def _is_one_slice(header: Header) -> bool:
    return len(header.frames) == 1 and not header.concatenation_uid


def _group(headers: list[Header], each_image: bool) -> list[list[Slice]]:
    stacks: dict[Hashable, list[Slice]] = defaultdict(list)
    for header in headers:
        is_spread = _is_one_slice(header) and not each_image
        whole = header.concatenation_uid or (header.series_uid if is_spread else header)
        for frame in header.frames:
            key = (header.identity, header.study_uid, whole, frame.stack)
            stacks[key].append(Slice(header, frame))
    eyes = (eye for stack in stacks.values() for eye in _by_eye(stack))
    return [scan for eye in eyes for scan in _by_folder(eye)]


def _by_folder(slices: list[Slice]) -> list[list[Slice]]:
    """A series may span folders, but each folder that starts counting again is its own scan."""
    numbers = {frame.number or (header.instance_number, frame.index) for header, frame in slices}
    if slices[0].header.series_uid and len(numbers) == len(slices):
        return [slices]
    folders: dict[str, list[Slice]] = defaultdict(list)
    for each in slices:
        folders[each.header.file.folder].append(each)
    return list(folders.values())


def _by_eye(slices: list[Slice]) -> list[list[Slice]]:
    eyes: dict[str | None, list[Slice]] = defaultdict(list)
    for each in slices:
        eyes[marks.eye(each.frame.eye_marks[:1]) or marks.eye(each.frame.eye_marks)].append(each)
    if not {"R", "L"} <= eyes.keys():
        return [slices]
    if {frame.number for _, frame in slices} == set(range(1, len(slices) + 1)):
        return [*map(_renumbered, eyes.values())]  # one count runs through both eyes
    return list(eyes.values())


def _renumbered(slices: list[Slice]) -> list[Slice]:
    ordered = enumerate(sorted(slices, key=lambda each: each.frame.number or 0), 1)
    return [Slice(header, replace(frame, number=number)) for number, (header, frame) in ordered]


def _volume(
    slices: list[Slice], localizers: Localizers, lost: dict[str, File], is_loose: bool
) -> Volume:
    if len(slices) > 1 and {frame.number for _, frame in slices} == {1}:  # each its own stack
        slices = [Slice(header, replace(frame, number=None)) for header, frame in slices]
    if not is_loose:
        order.require_whole(slices)
        first = slices[0].header
        if _is_one_slice(first) and not first.declared_slices:
            for folder in sorted({header.file.folder for header, _ in slices} & lost.keys()):
                raise InputError(f"{lost[folder].label} is damaged, and may be one of the slices.")
    slices, slice_mm = order.arrange(slices)
    header, frame = slices[0]
    eye = marks.eye(mark for _, each in slices for mark in each.eye_marks)
    row_mm, column_mm = frame.pixel_mm if len(frame.pixel_mm) == 2 else (None, None)
    return Volume(
        pixels.decode(
            [(each.header.file, each.header.layout, each.frame.index) for each in slices]
        ),
        spacing=geometry.spacing(row_mm, column_mm, slice_mm),
        identity=header.identity,
        eye=eye,
        acquired_at=header.acquired_at,
        device=header.device,
        localizer=localizers.of(slices, eye),
        non_macular=header.non_macular or frame.shape_on_fundus == "NONLINEAR",
        study_uid=header.study_uid or None,
        series_uid=header.series_uid or None,
    )
