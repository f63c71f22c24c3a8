"""Strips with all that is known of them: drawn lesions on normal scans, and outlined real ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from scoring import flatten
from scoring.detectors.outputs import Network
from scoring.examiner.lines import settle, trace
from scoring.examiner.network import CELL_COLUMNS, LINES, ROWS, SIGN_COLUMNS, to_cells
from scoring.findings import Finding, Outline
from scoring.flatten import ABOVE, COLUMNS, STRIP_ROWS
from scoring.measurements import Line
from scoring.quality import Status
from scoring.training.examiner.sources import Drawn, Scan
from scoring.training.synthesis import harmless, lesions, named_lesions
from scoring.training.synthesis.batches import draw_anatomy, gather_lesions, some
from scoring.training.synthesis.canvas import DEPTH, Canvas
from scoring.training.synthesis.named_lesions import NAMED_LESIONS
from scoring.training.synthesis.normals import Normals, speckle_of

EPITHELIUM_ROWS = 3.0
"""From Bruch's membrane up to the middle of healthy pigment epithelium."""
MATERIAL = list(Finding).index(Finding.SUBRETINAL_MATERIAL)
MATERIAL_OR_DETACHMENT = 2
"""In place of a sign's 1. The polygons call a solid detachment material too."""
ADDED = {
    None: 0.55,
    named_lesions.full_hole: 0.13,
    named_lesions.fine_membrane: 0.14,
    named_lesions.serous_fluid: 0.12,
    lesions.traction: 0.06,
}
"""What is drawn on real diseased scans, and how often."""
TRUNK_STEP = 1 / 20
"""The trunk's features are kept as bytes, in steps of this."""


class Lessons(NamedTuple):
    strips: Tensor
    fine_trunk: Tensor
    coarse_trunk: Tensor
    outlines: Tensor
    """Bytes, all four."""
    lines: Tensor
    """Rows (N, LINES, columns / CELL_COLUMNS), NaN where they are not known."""
    signs: Tensor
    """From 0 to 1 (N, SIGNS, columns / SIGN_COLUMNS), NaN where they are not known."""

    def pick(self, chosen: Tensor) -> "Lessons":
        return Lessons(*(part[chosen] for part in self))

    @staticmethod
    def join(parts: Sequence["Lessons"]) -> "Lessons":
        return Lessons(*map(torch.cat, zip(*parts, strict=True)))


def drawn_lessons(normals: Normals, size: int, trunk: Network) -> Lessons:
    c, _ = draw_anatomy(normals, size)
    c.apply(harmless.detached_vitreous, some(c, 0.06))
    shares = torch.tensor([share for _, share in NAMED_LESIONS])
    picks = torch.multinomial(shares.expand(size, -1), 3, replacement=True)
    c.apply(gather_lesions, some(c, 0.25))
    used = torch.stack([some(c, share) for share in (1, 0.4, 0.15)], 1) & some(c, 0.85)[:, None]
    for index, (lesion, _) in enumerate(NAMED_LESIONS):
        c.apply(lesion, ((picks == index) & used).any(1))
    c.apply(partial(harmless.posture, scales=(0.75, 1.3)), some(c, 0.85))
    c.apply(harmless.flattened_again, some(c, 0.6))
    _vary_optics(c)
    c.apply(harmless.margins, some(c, 0.4))

    lines = _lines(c).where((c.sound > 0) & (c.status == Status.RETINA), torch.nan)
    fovea = (1.5 - (c.x - c.fovea).abs() / 8).clamp(0, 1)
    signs = F.max_pool1d(torch.cat([c.findings, fovea], 1), SIGN_COLUMNS)
    return _lessons(c, trunk, lines, _plain_signs(signs))


def outlined_lessons(scans: Sequence[Scan], trunk: Network, tracer: Network | None) -> Lessons:
    """Each scan once, at a random scale, crop and quality.

    `tracer` is an earlier examiner. Its lines on the clean scan are then taught on the spoilt one,
    and place lesions that no one outlined: else those would be learnt as signs of a drawing.
    """
    images, masks = map(torch.cat, zip(*map(_cut_at_random, scans), strict=True))
    diagnoses = np.array([scan.diagnosis for scan in scans])
    c = _canvas_of(images, masks)
    signs = _outlined_signs(masks, diagnoses)
    known = torch.zeros(len(c), LINES, COLUMNS, dtype=torch.bool)
    if tracer:
        known = _take_lines(c, tracer)
        neovascular = torch.from_numpy(diagnoses == "CNV")
        known[neovascular, Line.PIGMENT_EPITHELIUM] = False
        known[:, 1:] &= ~masks[:, Drawn.MATERIAL].any(1, keepdim=True)
        flat = ~neovascular & (c.raised.amax((1, 2)) < 12) & (known.float().mean((1, 2)) > 0.9)
        picks = torch.multinomial(torch.tensor(list(ADDED.values())), len(c), replacement=True)
        for index, lesion in enumerate(ADDED):
            if lesion:
                c.apply(lesion, flat & (picks == index))
        added = _plain_signs(F.max_pool1d(c.findings, SIGN_COLUMNS))
        signs[:, :-1] = added.where(added != 0, signs[:, :-1])
    _vary_optics(c)
    return _lessons(c, trunk, _lines(c).where(known, torch.nan), signs)


def _canvas_of(images: Tensor, masks: Tensor) -> Canvas:
    outlines = torch.zeros_like(images, dtype=torch.int8)
    outlines[masks[:, Drawn.MATERIAL]] = Outline.SUBRETINAL_MATERIAL
    outlines[masks[:, Drawn.SUBRETINAL_FLUID]] = Outline.SUBRETINAL_FLUID
    outlines[masks[:, Drawn.CYST]] = Outline.INTRARETINAL_FLUID
    retina = images[:, ABOVE - 60 : ABOVE + 4].flatten(1)
    dark, dim, bright = retina.quantile(torch.tensor([0.03, 0.25, 0.95]), 1)[..., None, None]
    columns = torch.zeros_like(images[:, :1])
    return Canvas(
        image=images,
        speckle=speckle_of(images),
        lesion=torch.zeros_like(images),
        outlines=outlines,
        findings=torch.zeros(len(images), len(Finding), COLUMNS),
        status=columns.long(),
        floor=columns + ABOVE,
        thickness=columns + ABOVE,
        raised=columns,
        sound=columns + 1,
        fovea=torch.full_like(dark, -1000),
        focus=torch.full_like(dark, -1),
        dark=dark,
        dim=dim,
        bright=bright,
    )


def _take_lines(c: Canvas, tracer: Network) -> Tensor:
    """Gives the canvas the tracer's lines and fovea, and returns where it was sure of the lines."""
    strips = c.image[:, :ROWS] * 255
    *_, cells, _, signs, _ = tracer(flatten.to_band(strips[:, :STRIP_ROWS]), to_cells(strips))
    rows, certainty = trace(cells)
    settled = torch.from_numpy(settle(rows.numpy(), certainty.numpy()))
    sure = (certainty > 0.85) & ((settled - rows).abs() < 3)
    sure[:, Line.BRUCHS_MEMBRANE] = settled[:, Line.BRUCHS_MEMBRANE].isfinite()
    sure &= certainty.mean((1, 2), keepdim=True) > 0.8
    lines = F.interpolate(settled.where(settled.isfinite(), rows), COLUMNS, mode="linear")
    surface, epithelium, c.floor = lines.split(1, 1)
    c.thickness, c.raised = c.floor - surface, c.floor - epithelium - EPITHELIUM_ROWS
    c.fovea = (signs[:, -1].amax(1).argmax(1)[:, None, None] + 0.5) * SIGN_COLUMNS
    vitreous = c.between(c.thickness + 5, c.thickness + 20) * (c.image > 0)
    c.dark = (c.image * vitreous).sum((1, 2), True) / vitreous.sum((1, 2), True).clamp_min(1)
    # Tight crops leave no grain above the retina, where fluid takes it from.
    c.speckle = c.speckle.where(c.image > 0, c.speckle[:, ABOVE - 40 : ABOVE - 24].repeat(1, 21, 1))
    return sure.repeat_interleave(CELL_COLUMNS, 2)


def _outlined_signs(masks: Tensor, diagnoses: NDArray[np.str_]) -> Tensor:
    shown = F.max_pool1d(masks.sum(2).float(), SIGN_COLUMNS) > 2
    cyst, _, fluid, drusen, material, membrane, vitreous = shown.unbind(1)
    dry, wet = (torch.from_numpy(diagnoses == name)[:, None] for name in ("DRUSEN", "CNV"))
    nowhere = torch.zeros_like(cyst)
    # For each sign in turn: where it is outlined, and where the lack of an outline says nothing.
    table = (
        (cyst, nowhere),
        (fluid, material),
        (material, nowhere),
        (nowhere, material | drusen | wet),
        (drusen & ~wet, nowhere | wet),
        (nowhere, material | drusen | wet),
        (membrane, nowhere | (~dry & ~wet) | membrane.any(1, keepdim=True)),
        (nowhere, nowhere),
        (nowhere, nowhere | (membrane | vitreous).any(1, keepdim=True)),
        (nowhere, ~nowhere),
    )
    present, unsure = (torch.stack(part, 1) for part in zip(*table, strict=True))
    signs = _plain_signs(present.float()).masked_fill(unsure & ~present, torch.nan)
    signs[:, MATERIAL][material] = MATERIAL_OR_DETACHMENT
    return signs


def _cut_at_random(scan: Scan) -> tuple[Tensor, Tensor]:
    """A flattened canvas's image, and the outlines laid over it."""
    pixels = torch.from_numpy(scan.pixels())[None]
    masks = torch.from_numpy(scan.masks(*pixels.shape[1:])).byte() * 200
    scale, zoom, shift, flip = torch.rand(4).tolist()
    width = round(pixels.shape[2] * min(1, 0.6 + 0.7 * zoom))
    planes = torch.cat([pixels, masks]).narrow(2, int(shift * (pixels.shape[2] - width)), width)
    planes = planes.flip(2) if flip < 0.5 else planes.contiguous()
    size = (round(pixels.shape[1] * 1.25 ** (2 * scale - 1)), COLUMNS)
    located = flatten.locate(planes[:1], size)
    images = torch.cat([located.images, flatten.resize(planes[1:], size)])
    level = (located.epithelium + 2 * torch.randn(())).expand(len(images), -1)
    strips = flatten.cut_strip(replace(located, images=images, epithelium=level), ABOVE, DEPTH)
    return strips[:1] / 255, strips[None, 1:] > 100


def _vary_optics(c: Canvas) -> None:
    c.apply(harmless.lighting, some(c, 0.8))
    c.apply(harmless.softness, some(c, 0.35))
    c.apply(harmless.speckle, some(c, 0.45))


def _lines(c: Canvas) -> Tensor:
    epithelium = c.floor - (c.raised + EPITHELIUM_ROWS).minimum(c.thickness)
    return torch.cat([c.floor - c.thickness, epithelium, c.floor], 1).clamp(0, ROWS - 1)


def _plain_signs(plainness: Tensor) -> Tensor:
    """1 where a sign is plain, 0 well away from it, and NaN between."""
    near = F.max_pool1d(plainness, 3, 1, 1) > 0
    return torch.where(plainness >= 0.6, 1, torch.where(near, torch.nan, 0.0))


def _lessons(c: Canvas, trunk: Network, lines: Tensor, signs: Tensor) -> Lessons:
    strips = (c.image[:, :ROWS].clamp(0, 1) * 255).round()
    levels = trunk(flatten.to_band(strips[:, :STRIP_ROWS]))[-2:]
    fine, coarse = ((level / TRUNK_STEP).round().clamp_max(255).byte() for level in levels)
    outlines = c.outlines[:, :ROWS].byte()
    return Lessons(strips.byte(), fine, coarse, outlines, F.avg_pool1d(lines, CELL_COLUMNS), signs)
