"""Sort frames into scans. A series may hold several volumes, and a volume may span its files."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from typing import TypeVar

import numpy as np

from scoring.readers import geometry, metadata
from scoring.readers.dicom import completeness, order
from scoring.readers.dicom.header import Header
from scoring.readers.dicom.order import Slice

ONE_ACQUISITION = timedelta(seconds=10)
"""The most by which the times of a volume's neighbouring multi-frame files differ."""

Piece = list[Slice]
"""One file's frames of one stack and eye."""
Places = Callable[[Piece], Iterable[Hashable]]
T = TypeVar("T")


def scans(headers: Sequence[Header], each_image: bool) -> list[list[Slice]]:
    found: list[list[Slice]] = []
    for files in _split(headers, lambda header: _series(header, each_image)):
        slices = [Slice(header, frame) for header in files for frame in header.frames]
        if files[0].concatenation_uid:
            stacks = _split(slices, lambda each: each.frame.stack)
            found += (eye for stack in stacks for eye in _by_eye(stack))
            continue
        slices = [each for piece in _pieces(slices) for each in piece]
        found += ([*chain(*one)] for eye in _by_eye(slices) for one in _volumes(_pieces(eye)))
    places = {header: place for place, header in enumerate(headers)}
    for slices in found:
        slices.sort(key=lambda each: (places[each.header], each.frame.index))
    return sorted(found, key=lambda slices: (places[slices[0].header], slices[0].frame.index))


def is_loose(header: Header, each_image: bool) -> bool:
    return each_image and len(header.frames) == 1 and not header.concatenation_uid


def _series(header: Header, each_image: bool) -> Hashable:
    if is_loose(header, each_image):
        return header
    series = header.concatenation_uid or header.series_uid or ("", header.file.folder)
    return header.identity, header.study_uid, series


def _split(members: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return list(groups.values())


def _pieces(slices: list[Slice]) -> list[Piece]:
    stacks = _split(slices, lambda each: (each.header, each.frame.stack))
    return [eye for stack in stacks for eye in _by_eye(stack)]


def _eye(each: Slice) -> str | None:
    return metadata.eye(each.frame.eye_marks[:1]) or metadata.eye(each.frame.eye_marks)


def _by_eye(slices: list[Slice]) -> list[list[Slice]]:
    eyes = _split(slices, _eye)
    if not {"R", "L"} <= {_eye(eye[0]) for eye in eyes}:
        return [slices]
    if {frame.number for _, frame in slices} == set(range(1, len(slices) + 1)):
        return [*map(_renumbered, eyes)]  # one count runs through both eyes
    return eyes


def _renumbered(slices: list[Slice]) -> list[Slice]:
    ordered = enumerate(sorted(slices, key=lambda each: each.frame.number or 0), 1)
    return [Slice(header, replace(frame, number=number)) for number, (header, frame) in ordered]


def _volumes(pieces: list[Piece]) -> list[list[Piece]]:
    """Of one series and eye."""
    if len(pieces) == 1:
        return [pieces]
    singles = [piece for piece in pieces if len(piece) == 1]
    if any(min(_stack_places(piece)) > 1 for piece in pieces):
        groups = _rivals(pieces, _stack_places)
    elif len(singles) == len(pieces):
        groups = _among_singles(pieces)
    elif len(singles) > 1:
        groups = [singles, [piece for piece in pieces if len(piece) > 1]]
    else:
        return _chains(pieces)
    return [volume for group in groups for volume in _volumes(group)] if groups else [pieces]


def _stack_places(piece: Piece) -> list[int]:
    return [place if f.number is None else f.number for place, (_, f) in enumerate(piece, 1)]


def _instance(piece: Piece) -> int:
    return piece[0].header.instance_number or 0


def _among_singles(pieces: list[Piece]) -> list[list[Piece]]:
    """Each file has one frame, and is a stack to itself."""
    stated = _split(pieces, lambda piece: (piece[0].frame.stack, piece[0].header.acquisition))
    if len(stated) > 1 and all(len(group) > 1 for group in stated):
        return stated
    is_placed = len({piece[0].frame.place for piece in pieces}) > 1
    if is_placed and (groups := _rivals(pieces, lambda piece: [piece[0].frame.place])):
        return groups
    return _rivals(pieces, lambda piece: [_instance(piece)], by_folder_only=True)


def _rivals(
    pieces: list[Piece], places: Places, *, by_folder_only: bool = False
) -> list[list[Piece]]:
    """Groups that all have a slice at one same place, and so are different volumes; or none."""
    taken = [place for piece in pieces for place in places(piece)]
    if len(set(taken)) == len(taken):
        return []

    def divisions() -> Iterator[list[list[Piece]]]:
        yield _split(pieces, lambda piece: piece[0].header.file.folder)
        if not by_folder_only:
            yield _split(pieces, lambda piece: piece[0].frame.stack)
            yield _split(pieces, lambda piece: piece[0].header.acquisition)
            yield _split(pieces, lambda piece: piece[0].header.acquired_at)
            yield _split(pieces, lambda piece: piece[0].header.layout)
            yield _passes(pieces, places)
            yield _split(pieces, completeness.may_be_part)
            yield _split(pieces, lambda piece: len(piece) == 1)

    for groups in divisions():
        held = [{place for piece in group for place in places(piece)} for group in groups]
        if len(groups) > 1 and set.intersection(*held):
            return groups
    return []


def _passes(pieces: list[Piece], places: Places) -> list[list[Piece]]:
    """In the order of the files, a new pass starts where a place is scanned again."""
    if len({_instance(piece) for piece in pieces}) < len(pieces):
        return []
    passes: list[list[Piece]] = [[]]
    seen: set[Hashable] = set()
    for piece in sorted(pieces, key=_instance):
        if not seen.isdisjoint(places(piece)):
            passes.append([])
            seen.clear()
        passes[-1].append(piece)
        seen.update(places(piece))
    return passes


def _chains(pieces: list[Piece]) -> list[list[Piece]]:
    """Each file counts its frames afresh, so only their places and times can join them."""
    volumes: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: (_instance(piece), piece[0].frame.place)):
        if volume := next((one for one in reversed(volumes) if _continues(one, piece)), None):
            volume.append(piece)
        else:
            volumes.append([piece])
    return volumes


def _continues(volume: list[Piece], piece: Piece) -> bool:
    last, slices = volume[-1], [*chain(*volume)]
    before, after = last[0].header, piece[0].header
    if before is after or _form(last) != _form(piece):
        return False
    is_one_acquisition = _is_one_acquisition(before, after)
    if order.offsets(max(slices, piece, key=len)) is not None:
        along = order.offsets(slices + piece)
        if along is None:
            return False
        old, new = np.split(along, [len(slices)])
        step = geometry.median_gap(max(old, new, key=len))
        distance = max(new.min() - old.max(), old.min() - new.max())
        if distance < step / 2:
            return False
        if distance <= completeness.WIDEST_STEP * step:
            return True
    elif len(places := {frame.place for _, frame in slices}) > 1:
        if not places.isdisjoint(frame.place for _, frame in piece):
            return False
    elif _instance(last) == _instance(piece) and before.file.folder != after.file.folder:
        return False
    longer = max(last, piece, key=len)
    if completeness.may_be_part(longer):
        return is_one_acquisition
    if min(len(last), len(piece)) == 1 or _instance(last) == _instance(piece):
        return False
    return is_one_acquisition and len(last + piece) <= (completeness.capacity(longer) or np.inf)


def _form(piece: Piece) -> Hashable:
    header, frame = piece[0]
    return header.layout, header.non_macular, frame.pixel_mm, _eye(piece[0])


def _is_one_acquisition(one: Header, other: Header) -> bool:
    first, second = one.acquired_at, other.acquired_at
    is_apart = first and second and abs(first - second) > ONE_ACQUISITION
    return one.acquisition == other.acquisition and not is_apart
