"""Each frame's eye, place and spacing, from its own functional group or the shared one."""

from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset

from scoring.errors import InputError
from scoring.readers.dicom import fields
from scoring.readers.dicom.fields import NOTHING, item
from scoring.readers.geometry import Line

STRAIGHT = 0.05
"""How far a line may stray from its chord, as a share of its length."""


@dataclass(frozen=True, eq=False)
class Frame:
    index: int
    """In its file."""
    eye_marks: tuple[str, ...]
    stack: str
    number: int | None
    """In its stack, from 1."""
    position: tuple[float, ...]
    pixel_mm: tuple[float, ...]
    slice_mm: float | None
    localizer_uid: str
    line: Line | None
    """In the localizer's pixels."""
    is_curved: bool
    """As a circle around the disc is."""
    is_en_face: bool

    @property
    def place(self) -> tuple[float, ...]:
        """Equal for two scans of one line, and for frames that do not say where they lie."""
        return (*self.position, *(self.line or ()))


def describe_frames(dataset: Dataset, shared: Dataset, count: int) -> list[Frame]:
    groups = dataset.get("PerFrameFunctionalGroupsSequence") or [NOTHING] * count
    if len(groups) != count:
        raise InputError(
            f"It declares {count} slices but describes {len(groups)}. Export the scan again."
        )
    file_marks = [fields.text(dataset, keyword) for keyword in ("ImageLaterality", "Laterality")]
    frames = [_frame(index, file_marks, own, shared, dataset) for index, own in enumerate(groups)]
    # Frames that each have a stack to themselves, or all one number, are ordered by neither.
    if count > 1 and len({frame.number for frame in frames}) == 1:
        keeps_stack = len({frame.stack for frame in frames}) < count
        return [
            replace(each, number=None, stack=each.stack if keeps_stack else "") for each in frames
        ]
    return frames


def _frame(index: int, file_marks: list[str], *levels: Dataset) -> Frame:
    def group(keyword: str) -> Dataset:
        """Files with no functional groups hold the same values at their top level."""
        found = item(keyword, *levels)
        return levels[-1] if found is NOTHING else found

    content, measures = group("FrameContentSequence"), group("PixelMeasuresSequence")
    location = group("OphthalmicFrameLocationSequence")
    shape = fields.text(location, "OphthalmicImageOrientation")
    points = fields.numbers(location, "ReferenceCoordinates")  # pairs of row and column
    is_en_face = shape == "TRANSVERSE"
    # NONLINEAR gives a point for each column, and these may yet lie on a straight line.
    is_line = not is_en_face and (
        shape != "NONLINEAR" if len(points) == 4 else _is_straight(points)
    )
    own_mark = fields.text(group("FrameAnatomySequence"), "FrameLaterality")
    return Frame(
        index,
        # "B" says that the file holds both eyes, which does not contradict a frame's own mark.
        eye_marks=(own_mark, *(mark for mark in file_marks if not (own_mark and mark == "B"))),
        stack=fields.text(content, "StackID"),
        number=fields.integer(content, "InStackPositionNumber"),
        position=fields.numbers(group("PlanePositionSequence"), "ImagePositionPatient"),
        pixel_mm=fields.numbers(measures, "PixelSpacing"),
        slice_mm=fields.number(measures, "SpacingBetweenSlices")
        or fields.number(measures, "SliceThickness"),
        localizer_uid=fields.text(location, "ReferencedSOPInstanceUID")
        or fields.text(group("ReferencedImageSequence"), "ReferencedSOPInstanceUID"),
        line=(points[1], points[0], points[-1], points[-2]) if is_line else None,
        is_curved=not (is_line or is_en_face) and (shape == "NONLINEAR" or len(points) > 4),
        is_en_face=is_en_face,
    )


def _is_straight(coordinates: tuple[float, ...]) -> bool:
    if len(coordinates) < 4 or len(coordinates) % 2:
        return False
    points = np.reshape(coordinates, (-1, 2)) - coordinates[:2]
    chord = points[-1]
    return bool(np.abs(points @ (chord[1], -chord[0])).max() < STRAIGHT * (chord @ chord))
