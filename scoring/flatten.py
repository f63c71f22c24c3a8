"""Finds the pigment epithelium, cuts a level band around it, and lays maps back on the scan.

All of it is batched tensor code without data-dependent shapes, so the same functions serve fitting,
the CPU and a CUDA graph. Lengths are in standard rows of `ROW_MM`; heights count up from the
pigment epithelium.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from scoring.volume import USUAL_ROW_MM, Spacing

ROW_MM = USUAL_ROW_MM
COLUMN_MM = 0.0187
COLUMNS = 320
"""The width of a 6 mm scan, and of any scan whose width is not known."""
ABOVE, BELOW = 240, 48
STRIP_ROWS = ABOVE + BELOW
BAND_ROWS = 128
GROUP = 8
"""Columns are averaged in groups of this many to find the retina."""

# Band row -> strip row. Fine around the pigment epithelium, where drusen are a few rows high, and
# coarse in the vitreous, so that traction and a swollen retina fit at little cost.
_BAND_EDGES = ((0, 16, 32, 72, 116, 128), (0, 88, 132, 204, 254, STRIP_ROWS))
_WHITE = 215


@dataclass(frozen=True)
class Located:
    """Standard-size B-scans (N, rows, columns) and, for each column (N, columns), row positions."""

    images: Tensor
    epithelium: Tensor
    top: Tensor
    bottom: Tensor
    """Rows from `top` up to `bottom` hold the scan; the rest is the device's padding."""


def standard_size(rows: int, columns: int, spacing: Spacing) -> tuple[int, int]:
    """Rows and columns at the scale that models are fitted on."""
    scale = (spacing.row_mm or ROW_MM) / ROW_MM
    height = rows if abs(scale - 1) < 0.05 else round(rows * scale)
    width = columns * spacing.column_mm / COLUMN_MM if spacing.column_mm else COLUMNS
    return int(np.clip(height, 64, 2048)), int(np.clip(round(width / 64) * 64, 128, 1280))


def resize(pixels: Tensor, size: tuple[int, int]) -> Tensor:
    """uint8 (N, rows, columns) -> float grey levels at `size`."""
    # The CPU has a vectorised path for up to four planes of bytes; CUDA has none for bytes at all.
    parts = pixels.split(4) if pixels.device.type == "cpu" else [pixels.float()]
    resized = [F.interpolate(part[None], size, mode="bilinear", antialias=True) for part in parts]
    return torch.cat(resized, 1)[0].float()


def locate(pixels: Tensor, size: tuple[int, int]) -> Located:
    images, top, bottom = _blank_padding(resize(pixels, size))
    return Located(images, find_epithelium(images), top, bottom)


def find_epithelium(images: Tensor) -> Tensor:
    """(N, rows, columns) -> its row in each column, (N, columns)."""
    groups = images.unflatten(2, (-1, GROUP)) @ images.new_full((GROUP,), 1 / GROUP)
    curve = _fit_curve(_epithelium_likeness(groups))
    return F.interpolate(curve[:, None], images.shape[2], mode="linear")[:, 0]


def cut_strip(located: Located, above: int = ABOVE, below: int = BELOW) -> Tensor:
    """(N, above + below, columns), with the pigment epithelium level on row `above`."""
    images = located.images
    level = located.epithelium.clamp(0, images.shape[1])[:, None]
    first = level.long()
    windows = F.pad(images, (0, 0, above, below + 1)).unfold(1, above + below + 1, 1).mT
    rows = windows.gather(1, first[:, None].expand(-1, 1, above + below + 1, -1))[:, 0]
    # Whole-row shifts would leave a sawtooth that looks like small drusen.
    return torch.lerp(rows[:, :-1], rows[:, 1:], level - first)


def to_band_rows(strips: Tensor) -> Tensor:
    """(N, STRIP_ROWS, columns) -> (N, BAND_ROWS, columns)."""
    zones = strips.split(np.diff(_BAND_EDGES[1]).tolist(), 1)
    return torch.cat(list(map(torch.matmul, _zone_weights(strips.device), zones)), 1)


def to_band(strips: Tensor) -> Tensor:
    """The networks' input, (N, 1, BAND_ROWS, columns), at one brightness and contrast."""
    bands = to_band_rows(strips)
    retina = bands[:, 32:, ::4]
    mean = retina.mean((1, 2), keepdim=True)
    # The floor keeps a blank scan from being stretched into a texture.
    spread = (retina - mean).square().mean((1, 2), keepdim=True).sqrt().clamp_min(10)
    return bands.sub_(mean).div_(spread).clamp_(-3, 5)[:, None]


def band_rows_at(strip_rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(strip_rows, _BAND_EDGES[1], _BAND_EDGES[0]))


@cache
def cell_heights(cells: int, device: torch.device) -> Tensor:
    """The standard rows that each of a band's `cells` equal parts covers."""
    edges = np.interp(np.linspace(0, BAND_ROWS, cells + 1), *_BAND_EDGES)
    return torch.tensor(np.diff(edges), dtype=torch.float32, device=device)


def unflatten(maps: Tensor, epithelium: Tensor, height: int, shape: tuple[int, int]) -> Tensor:
    """Maps over the band (N, cells, cells) -> (N, *shape), zero outside the band.

    `height` is the number of standard rows in the scan.
    """
    rows, columns = shape
    strips = _strip_weights(maps.shape[1], maps.device) @ maps
    level = F.adaptive_avg_pool1d(epithelium, maps.shape[2])
    narrow = lay_back(strips, level, height, rows)
    if narrow.is_cuda:  # There, the one-dimensional kernel takes the rows one after another.
        return F.interpolate(narrow[:, None], shape, mode="bilinear")[:, 0]
    return F.interpolate(narrow, columns, mode="linear")


def lay_back(strips: Tensor, level: Tensor, height: int, rows: int) -> Tensor:
    """Strips with a row of zeros above and below -> (N, rows, columns), each at its level."""
    scan_rows = (torch.arange(rows, device=strips.device) + 0.5) * (height / rows)
    source = (scan_rows[:, None] - (level[:, None] - ABOVE - 1)).clamp_(0, strips.shape[1] - 1)
    return strips.gather(1, source.long())


def running_median(values: Tensor, width: int) -> Tensor:
    """Along the last dimension of (N, columns); `width` is odd."""
    padded = F.pad(values, (width // 2, width // 2), mode="replicate")
    return padded.unfold(1, width, 1).sort(2).values[..., width // 2]


def _blank_padding(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Blanks the white wedges that alignment leaves.

    Only white that runs straight from the top or bottom edge is padding: saturated retina that
    touches a side is not.
    """
    count, height, width = images.shape
    if images.device.type == "cpu" and images[:, [0, -1]].max() < _WHITE:
        return images, images.new_zeros(count, width), images.new_full((count, width), height)
    rows = torch.arange(1, height + 1, device=images.device, dtype=images.dtype)[:, None]
    scan = (images < _WHITE).float()
    margins = height - torch.stack([(scan * rows.flip(0)).amax(1), (scan * rows).amax(1)], 1)
    # A wedge's blurred rim is no longer white.
    margins = F.max_pool1d(margins + 2 * (margins > 0), 3, 1, 1)
    top, bottom = margins[:, 0], height - margins[:, 1]
    return images * ((rows > top[:, None]) & (rows <= bottom[:, None])), top, bottom


def _epithelium_likeness(groups: Tensor) -> Tensor:
    """(N, rows, groups) -> (N, groups, rows): a bright line with retina above and less below."""
    height, reach = groups.shape[1], 80
    sums = F.pad(groups.transpose(1, 2), (reach, reach), mode="replicate").cumsum(2)

    def mean(start: int, stop: int) -> Tensor:
        first, last = (sums.narrow(2, reach + offset - 1, height) for offset in (start, stop))
        return (last - first) / (stop - start)

    line = mean(-4, 2)
    edge = line - 0.5 * (mean(4, 10) + mean(10, 24))
    # The nerve fibre layer is a bright line too, but has vitreous above it and retina below.
    tissue_above = torch.minimum(mean(-70, -30), line) - mean(30, 70)
    return edge + 0.35 * line + 0.6 * tissue_above


def _fit_curve(likeness: Tensor) -> Tensor:
    """(N, groups, rows) -> (N, groups): a smooth curve that lesions do not pull on."""
    height = likeness.shape[2]
    picks = likeness.argmax(2).float()
    parabolas, smoother = _curve_operators(picks.shape[1], picks.device)
    # A myopic or undulating retina is no parabola, so smoothed picks compete with the parabolas.
    followers = torch.stack([running_median(picks, width) @ smoother for width in (5, 11)], 2)
    candidates = torch.cat([(picks @ parabolas).unflatten(1, (picks.shape[1], -1)), followers], 2)
    along = likeness.gather(2, candidates.clamp(0, height - 1).long())
    agreement = (1 - (candidates - picks[..., None]).abs() / 8).clamp_min(0)
    merit = (along / likeness.amax((1, 2), keepdim=True).clamp_min(1) + agreement).sum(1)
    best = merit.argmax(1)[:, None, None].expand(-1, picks.shape[1], 1)
    curve: Tensor = candidates.gather(2, best)[..., 0]
    for tolerance in (24, 24, 24, 16, 16, 16, 10, 10):
        error = picks - curve
        curve = (curve + error * (1 - (error / tolerance).square()).clamp_min(0)) @ smoother
    return curve.clamp(picks.amin(1, keepdim=True), picks.amax(1, keepdim=True))


@cache
def _curve_operators(groups: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Matrices that give parabolas through triples of points, and the nearest stiff spline."""
    x = np.linspace(-1, 1, groups)
    anchors = np.linspace(1, groups - 2, 12).round().astype(int)
    triples = [list(t) for t in combinations(anchors, 3) if min(np.diff(t)) >= groups / 8]
    parabolas = np.zeros((groups, groups, len(triples)))
    for index, triple in enumerate(triples):
        parabolas[triple, :, index] = (np.vander(x, 3) @ np.linalg.inv(np.vander(x[triple], 3))).T
    roughness = np.diff(np.eye(groups), 3, axis=0)
    smoother = np.linalg.inv(np.eye(groups) + 600 * roughness.T @ roughness)
    return _tensor(parabolas.reshape(groups, -1), device), _tensor(smoother, device)


@cache
def _zone_weights(device: torch.device) -> list[Tensor]:
    """For each zone of the band, the share that each strip row has in each band row."""
    weights = []
    for band_rows, strip_rows in np.diff(_BAND_EDGES).T:
        edges = np.linspace(0, strip_rows, band_rows + 1)[:, None]
        overlap = np.diff(np.clip(edges - np.arange(strip_rows), 0, 1), axis=0)
        weights.append(_tensor(overlap * band_rows / strip_rows, device))
    return weights


@cache
def _strip_weights(cells: int, device: torch.device) -> Tensor:
    """Interpolates a map's rows to strip rows, with a row of zeros above and below."""
    band_rows = band_rows_at(np.arange(STRIP_ROWS) + 0.5)
    centres = np.clip(band_rows * cells / BAND_ROWS - 0.5, 0, cells - 1)[:, None]
    weights = np.clip(1 - np.abs(centres - np.arange(cells)), 0, None)
    return _tensor(np.pad(weights, ((1, 1), (0, 0))), device)


def _tensor(values: np.ndarray, device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)
