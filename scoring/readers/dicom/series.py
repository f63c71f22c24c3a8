"""Sort a folder's DICOM files into scans: one for each patient, series, stack and eye."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial

from scoring.errors import InputError
from scoring.readers import geometry, marks
from scoring.readers.dicom import order, pixels
from scoring.readers.dicom.header import Header, LostSliceError, NotAScanError, read_header
from scoring.readers.dicom.kinds import Kind
from scoring.readers.dicom.localizers import Localizers
from scoring.readers.dicom.order import Slice
from scoring.readers.files import File
from scoring.readers.results import Refusal, Result, Skipped, attempt
from scoring.volume import Volume


@dataclass
class _Contents:
    headers: list[Header] = field(default_factory=list)
    others: list[Refusal | Skipped] = field(default_factory=list)
    lost: File | None = None


def read_files(files: list[File], *, each_image: bool) -> Iterator[Result]:
    contents = _survey(files)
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


def _survey(files: list[File]) -> _Contents:
    contents, by_uid = _Contents(), dict[Hashable, File]()
    for file in files:
        try:
            header = read_header(file)
            # Anonymisers can give every file one UID, so that alone does not make a copy.
            earlier = by_uid.setdefault((header.uid, header.instance_number), file)
            if earlier is not file and _digest(earlier) == _digest(file):
                raise NotAScanError(f"{file.label} is a copy of {earlier.label}.")
            contents.headers.append(header)
        except NotAScanError as error:
            contents.others.append(Skipped(file.place, str(error)))
        except InputError as error:
            contents.others.append(Refusal(file.place, str(error)))
            if isinstance(error, LostSliceError):
                contents.lost = file
    return contents


def _digest(file: File) -> bytes:
    digest = hashlib.sha256()
    with file.open() as stream:
        while part := stream.read(2**20):
            digest.update(part)
    return digest.digest()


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
    return [scan for stack in stacks.values() for scan in _by_eye(stack)]


def _by_eye(slices: list[Slice]) -> list[list[Slice]]:
    eyes: dict[str | None, list[Slice]] = defaultdict(list)
    for each in slices:
        eyes[marks.eye(each.frame.eye_marks[:1]) or marks.eye(each.frame.eye_marks)].append(each)
    return list(eyes.values()) if {"R", "L"} <= eyes.keys() else [slices]


def _volume(
    slices: list[Slice], localizers: Localizers, lost: File | None, is_loose: bool
) -> Volume:
    if not is_loose:
        order.require_whole(slices)
        if lost and _is_one_slice(slices[0].header) and not slices[0].header.declared_slices:
            raise InputError(f"{lost.label} is damaged, and may be a slice of this series.")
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
