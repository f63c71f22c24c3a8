"""Normal B-scans, flattened once and with their layers found, from which canvases are cut."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from scoring.findings import Finding
from scoring.flatten import ABOVE, COLUMNS, cut_strip, locate, running_median
from scoring.quality import Status
from scoring.training.synthesis.canvas import DEPTH, ROWS, UNKNOWN, Canvas, reflect

WIDTH = 512


@dataclass(frozen=True)
class Normals:
    strips: Tensor
    """uint8 (N, ROWS, WIDTH)."""
    floor: Tensor
    thickness: Tensor
    """(N, WIDTH) each."""
    first: Tensor
    last: Tensor
    """The columns between which there is pigment epithelium; a disc or a margin lies outside."""
    fovea: Tensor
    levels: Tensor
    """(N, 3): a canvas's `dark`, `dim` and `bright`."""

    def __len__(self) -> int:
        return len(self.strips)

    def __getitem__(self, chosen: Tensor) -> "Normals":
        return Normals(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @staticmethod
    def join(parts: Sequence["Normals"]) -> "Normals":
        names = [field.name for field in fields(Normals)]
        return Normals(*(torch.cat([getattr(part, name) for part in parts]) for name in names))


def prepare_normals(pixels: Tensor, rows: int) -> Normals:
    """uint8 B-scans (N, rows, columns), of which each is `rows` standard rows high."""
    located = locate(pixels, (rows, COLUMNS))
    wide = locate(pixels, (rows, WIDTH))
    epithelium = F.interpolate(located.epithelium[:, None], WIDTH, mode="linear")[:, 0]
    strips = cut_strip(replace(wide, epithelium=epithelium), ABOVE, DEPTH)
    smooth = F.avg_pool1d(strips, 13, 1, 6, count_include_pad=False) / 255

    floor = _smoothed(_strongest_edge(smooth, ABOVE - 6, ABOVE + 12, above=4, below=4, sign=-1), 41)
    surface = _strongest_edge(smooth, ABOVE - 150, ABOVE - 36, above=24, below=8, sign=1)
    thickness = floor - _smoothed(_sharpened(strips / 255, _smoothed(surface, 21)), 7, 5)

    height = floor[:, None] - torch.arange(ROWS, device=pixels.device)[:, None]

    def level(low: Tensor | float, high: Tensor | float) -> Tensor:
        where = (height > low) & (height < high) & (smooth > 0)
        return (smooth * where).sum(1) / where.sum(1).clamp_min(1)

    over_surface = thickness[:, None]
    dark, dim, bright = level(over_surface + 6, over_surface + 30), level(28, 40), level(0, 7)
    contrast = F.avg_pool1d(bright - dim, 21, 1, 10, count_include_pad=False)
    found = (contrast > 0.35 * contrast.median(1, keepdim=True).values).float()
    first, last = found.argmax(1), WIDTH - 1 - found.flip(1).argmax(1)
    middle = slice(WIDTH // 3, -WIDTH // 3)
    fovea = thickness[:, middle].argmin(1) + middle.start
    levels = torch.stack([dark, dim, bright], 1).median(2).values
    return Normals(
        strips.round().byte(), floor, thickness, first.float(), last.float(), fovea.float(), levels
    )


def cut_canvases(normals: Normals, off_centre: Tensor, width: int = COLUMNS) -> Canvas:
    """One canvas from each normal, zoomed and mirrored at random.

    Where `off_centre` (N, 1, 1) is true, only one side of the fovea is used, mirrored to fill the
    width: most slices of a volume have no pit.
    """
    count, device = len(normals), normals.strips.device
    first, last, fovea = (v[:, None, None] for v in (normals.first, normals.last, normals.fovea))
    zoom, shift, side, flip = torch.rand(4, count, 1, 1, device=device)
    span = WIDTH * (0.55 + 0.6 * zoom).clamp_max(1)
    x = torch.linspace(0, 1, width, device=device)
    whole = (WIDTH - span) * shift + span * torch.where(flip < 0.5, x, 1 - x)

    start = torch.where(side < 0.5, first + 8, fovea + 40)
    reach = (torch.where(side < 0.5, fovea - 40, last - 8) - start).clamp_min(40)
    mirrored = start + reflect(0.8 * whole + WIDTH * shift, reach)
    source = torch.where(off_centre, mirrored, whole).clamp(0, WIDTH - 1.001)

    # Two taps, half a step either side, average the speckle as resizing a scan does.
    half_step = (span / width - 1).clamp_min(0) / 2
    strips = normals.strips.float() / 255
    image = (_sample(strips, source - half_step) + _sample(strips, source + half_step)) / 2
    sound = (source >= first) & (source <= last)
    distance = (source - fovea).abs().min(2, keepdim=True)
    dark, dim, bright = normals.levels.T[..., None, None].clone()
    return Canvas(
        image=image,
        speckle=speckle_of(image),
        lesion=torch.zeros_like(image),
        outlines=torch.zeros_like(image, dtype=torch.int8),
        findings=image.new_zeros(count, len(Finding), width),
        status=torch.where(sound, Status.RETINA, UNKNOWN),
        floor=_sample(normals.floor[:, None], source),
        thickness=_sample(normals.thickness[:, None], source),
        raised=image.new_zeros(count, 1, width),
        sound=sound.float(),
        fovea=torch.where(distance.values < 4, distance.indices, -1000).float(),
        focus=torch.full_like(dark, -1),
        dark=dark,
        dim=dim,
        bright=bright,
    )


def speckle_of(image: Tensor) -> Tensor:
    """Layers run along the rows, so what varies along a row is noise, bar a few strong edges."""
    detail = image - F.avg_pool1d(image, 5, 1, 2, count_include_pad=False)
    limit = 3 * detail.abs().mean(2, keepdim=True)
    return detail.clamp(-limit, limit)


def _sample(values: Tensor, columns: Tensor) -> Tensor:
    columns = columns.clamp(0, WIDTH - 1.001)
    left = columns.long().expand(-1, values.shape[1], -1)
    return torch.lerp(values.gather(2, left), values.gather(2, left + 1), columns.frac())


def _strongest_edge(
    strips: Tensor, start: int, stop: int, *, above: int, below: int, sign: int
) -> Tensor:
    """In each column, the row where the image brightens (sign 1) or darkens (-1) the most."""
    # Blanked padding would make an edge of its own.
    sums = torch.where(strips > 0, strips, strips.new_ones(())).cumsum(1)
    here = sums[:, start:stop]
    before = (here - sums[:, start - above : stop - above]) / above
    after = (sums[:, start + below : stop + below] - here) / below
    usable = strips[:, start:stop] > 0
    padded_before = (strips[:, start - above : stop - above] == 0) & usable
    before = torch.where(padded_before, strips[:, start - 3 : stop - 3], before)
    return (sign * (after - 1.3**sign * before) - 9 * ~usable).argmax(1).float() + start + 0.5


def _sharpened(strips: Tensor, surface: Tensor) -> Tensor:
    """The steepest rise within a few rows of a smooth surface, which misses pits and vessels."""
    smooth = F.avg_pool1d(strips, 5, 1, 2, count_include_pad=False)
    rows = surface.floor()[:, None] + torch.arange(-7, 9, device=strips.device)[:, None]
    near = smooth.gather(1, rows.long()).unfold(1, 6, 1)
    rise = near[..., 3:].mean(3) - 1.2 * near[..., :3].mean(3)
    return ((60 * rise).softmax(1) * (rows[:, 2:-3] + 0.5)).sum(1)


def _smoothed(rows: Tensor, median: int, mean: int = 9) -> Tensor:
    return F.avg_pool1d(running_median(rows, median), mean, 1, mean // 2, count_include_pad=False)
