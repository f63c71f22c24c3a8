"""Thickness, ETDRS zones, volumes and the fovea, from lines and outlines.

Nothing here knows who drew them, so the figures follow a reader's edit. `layers` are rows,
slices x 3 x columns and NaN where not traced; a row's centre is a whole number. `labels` hold an
`Outline` for each pixel.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scoring.findings import OUTLINE_FINDINGS, Finding, Outline
from scoring.neighbours import USUAL_EXTENT_MM, slice_gap_mm
from scoring.volume import USUAL_ROW_MM, Eye, Spacing
from scoring.volume import ZONES as ZONES

Floats = NDArray[np.float32]
Labels = NDArray[np.uint8]
Fovea = tuple[int, int]
"""Slice and column."""
SliceLines = Sequence[Sequence[float]]
Thickness = dict[str, float | None]

RING_RADII_MM = (0.5, 1.5, 3.0)
MIN_COVERED = 0.7
"""Of a zone's area. The usual 20 degree scan stops just short of the outer ring's rim."""
MAX_SLICE_GAP_MM = 0.55
THICKNESS_OFFSET_UM = -7.5
"""Lines follow the edges in the picture, and HEYEX's lie this much closer together."""
MIN_PIT_UM = 30
DETACHMENT_MM = (0.35, 0.1)
"""A mound under the epithelium that is this wide and this high is no longer a druse."""
_GRID_MM = 0.05


class Line(IntEnum):
    INNER_LIMITING_MEMBRANE = 0
    PIGMENT_EPITHELIUM = 1
    BRUCHS_MEMBRANE = 2


def thickness_map(layers: Floats, spacing: Spacing) -> Floats | None:
    """Micrometres from the inner limiting membrane to Bruch's, slices x columns, or NaN."""
    if spacing.row_mm is None:
        return None
    rows = layers[:, Line.BRUCHS_MEMBRANE] - layers[:, Line.INNER_LIMITING_MEMBRANE]
    micrometres = np.maximum(rows * (1000 * spacing.row_mm) + THICKNESS_OFFSET_UM, 0)
    return np.where(rows >= 0, micrometres, np.nan).astype(np.float32)


def etdrs_thickness(
    layers: Floats,
    spacing: Spacing,
    fovea: Sequence[float] | None,
    eye: Eye | None,
    slice_lines: SliceLines = (),
) -> Thickness | None:
    """Mean micrometres in each of `ZONES`, or None for all of them without spacing.

    A zone is None if it is not covered, or if its side cannot be told: nasal and temporal need the
    eye, and superior and inferior the localizer's `slice_lines`.
    """
    thickness = thickness_map(layers, spacing)
    if thickness is None or spacing.column_mm is None or spacing.slice_mm is None:
        return None
    zones: Thickness = dict.fromkeys(ZONES)
    if fovea is None or spacing.slice_mm > MAX_SLICE_GAP_MM:
        return zones
    steps = np.arange(_GRID_MM / 2 - RING_RADII_MM[-1], RING_RADII_MM[-1], _GRID_MM)
    across, along = np.meshgrid(steps, steps, indexing="ij")
    places = [fovea[0] + across / spacing.slice_mm, fovea[1] + along / spacing.column_mm]
    traced = np.isfinite(thickness)
    sums, shares = (
        ndimage.map_coordinates(plane, places, order=1, mode="grid-constant")
        for plane in (np.where(traced, thickness, 0), traced.astype(np.float32))
    )
    rings = np.digitize(np.hypot(across, along), RING_RADII_MM)
    sides = {"C": rings == 0} | _sides(across, along, eye, slice_lines)
    for name in ZONES:
        if name[0] in sides:
            zone = sides[name[0]] & (rings == int(name[1]))
            if shares[zone].mean() >= MIN_COVERED:
                zones[name] = round(float(sums[zone].sum() / shares[zone].sum()), 1)
    return zones


def volumes_nl(labels: Labels, spacing: Spacing) -> dict[Finding, float] | None:
    """Nanolitres of each outlined finding, or None without spacing."""
    if spacing.row_mm is None or spacing.column_mm is None or spacing.slice_mm is None:
        return None
    pixels = dict.fromkeys([*OUTLINE_FINDINGS.values(), Finding.DRUSEN], 0)
    for outlined in labels:
        if not outlined.max():
            continue
        outlined = outlined[outlined.max(1) > 0]
        for outline, finding in OUTLINE_FINDINGS.items():
            pixels[finding] += int(np.count_nonzero(outlined == outline.value))
        heights = (outlined == Outline.UNDER_EPITHELIUM.value).sum(0, np.int32)
        for (columns,) in ndimage.find_objects(ndimage.label(heights)[0]):
            mound = heights[columns]
            size = len(mound) * spacing.column_mm, mound.max() * spacing.row_mm
            if np.less(size, DETACHMENT_MM).any():
                pixels[Finding.DRUSEN] += int(mound.sum())
                pixels[Finding.PIGMENT_EPITHELIAL_DETACHMENT] -= int(mound.sum())
    each = 1000 * spacing.row_mm * spacing.column_mm * spacing.slice_mm
    return {finding: round(pixels[finding] * each, 2) for finding in Finding if finding in pixels}


def outline_under_epithelium(labels: Labels, lines: Floats, least_rows: float) -> None:
    """Redraws that outline on one slice, where its epithelium is over `least_rows` high."""
    labels[labels == Outline.UNDER_EPITHELIUM.value] = 0
    top = lines[Line.PIGMENT_EPITHELIUM] + least_rows / 2
    bottom = lines[Line.BRUCHS_MEMBRANE]
    raised = bottom - lines[Line.PIGMENT_EPITHELIUM] > least_rows
    if raised.any():
        first = max(0, int(top[raised].min()))
        part = labels[first : max(0, int(bottom[raised].max()) + 1)]
        rows = np.arange(first, first + len(part), dtype=np.float32)[:, None]
        part[raised & (rows > top) & (rows < bottom)] = Outline.UNDER_EPITHELIUM


def pit_depths(layers: Floats, spacing: Spacing) -> Floats:
    """Micrometres by which each place is thinner than the retina around it, slices x columns.

    Without spacing, a scan is taken to be of the usual size.
    """
    slices, _, columns = layers.shape
    thickness = thickness_map(layers, Spacing(spacing.row_mm or USUAL_ROW_MM))
    assert thickness is not None
    steps = np.array(steps_mm(slices, columns, spacing))
    traced = np.isfinite(thickness)
    planes = np.stack([np.where(traced, thickness, 0), traced]).astype(np.float32)

    def mean_within(width_mm: float) -> Floats:
        sizes = [1, *(2 * (width_mm / steps // 2).astype(int) + 1)]
        once = ndimage.uniform_filter(planes, sizes, mode="constant")
        sums, shares = ndimage.uniform_filter(once, sizes, mode="constant")
        return np.asarray(sums / np.maximum(shares, 1e-6), np.float32)

    return np.where(traced, mean_within(1.6) - mean_within(0.2), 0).astype(np.float32)


def find_fovea(layers: Floats, spacing: Spacing) -> Fovea | None:
    """The bottom of the deepest pit, if there is one."""
    depths = pit_depths(layers, spacing)
    index, column = np.unravel_index(depths.argmax(), depths.shape)
    return (int(index), int(column)) if depths.max() >= MIN_PIT_UM else None


def shows_centre(layers: Floats, spacing: Spacing, fovea: Sequence[float] | None) -> bool:
    """Whether a volume reaches 1.5 mm from the fovea on every side, to within half a slice."""
    if fovea is None:
        return False
    counts = np.array([len(layers), layers.shape[2]])
    room = np.minimum(fovea, counts - 1 - np.array(fovea)) + 0.5
    reach = room * steps_mm(len(layers), layers.shape[2], spacing)
    return bool((room >= 1).all() and (reach >= RING_RADII_MM[1] - 0.05).all())


def steps_mm(slices: int, columns: int, spacing: Spacing) -> tuple[float, float]:
    """Between slices and between columns, as stated or else as in a scan of the usual size."""
    return slice_gap_mm(slices, spacing.slice_mm), spacing.column_mm or USUAL_EXTENT_MM / columns


def _sides(
    across: NDArray[np.floating], along: NDArray[np.floating], eye: Eye | None, lines: SliceLines
) -> dict[str, NDArray[np.bool_]]:
    """The quadrants that can be told. Without lines, slices run from left to right."""
    right, down = along, across
    placed = False
    if len(lines) > 1:
        first, last = np.reshape(lines[0], (2, 2)), np.reshape(lines[-1], (2, 2))
        direction = first[1] - first[0]
        normal = np.array([-direction[1], direction[0]])
        if turn := np.sign(normal @ (last[0] - first[0])):
            right, down = (along * direction[i] + across * turn * normal[i] for i in (0, 1))
            placed = True
    # The diagonals are shared out evenly.
    level = (np.abs(right) > np.abs(down)) | ((right == down) & (right != 0))
    sides = {"S": ~level & (down < 0), "I": ~level & (down > 0)} if placed else {}
    if eye:
        nasal = right > 0 if eye == "R" else right < 0
        sides |= {"N": level & nasal, "T": level & ~nasal}
    return sides
