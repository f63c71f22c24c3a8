"""The recipe: which changes are drawn, on what share of a batch, and in what order."""

from collections.abc import Collection

import torch
from torch import Tensor

from scoring.flatten import COLUMNS
from scoring.training.synthesis import faults, harmless
from scoring.training.synthesis.canvas import Canvas
from scoring.training.synthesis.lesions import LESIONS
from scoring.training.synthesis.normals import Normals, cut_canvases


def draw_batch(
    normals: Normals,
    size: int,
    *,
    kinds: Collection[str] = (),
    diseased: float = 0.55,
    faulty: bool = False,
    width: int = COLUMNS,
) -> Canvas:
    """Varied normals. The share `diseased` gets lesions of `kinds`, and a few get faults."""
    canvas, circle = draw_anatomy(normals, size, faulty=faulty, width=width)
    if kinds:
        shares = torch.tensor([share * (kind in kinds) for kind, (_, share) in LESIONS.items()])
        picks = torch.multinomial(shares.expand(size, -1), 5, replacement=True)
        # Real disease often shows several signs at once, and advanced disease piles them up.
        advanced = some(canvas, 0.13)
        canvas.apply(gather_lesions, advanced)
        used = torch.stack([some(canvas, share) for share in (1, 0.25, 0.07, 0, 0)], 1)
        used |= advanced[:, None] & (torch.rand(size, 5) < 0.7)
        used &= (some(canvas, diseased) & ~circle)[:, None]
        for index, (lesion, _) in enumerate(LESIONS.values()):
            canvas.apply(lesion, ((picks == index) & used).any(1))

    canvas.apply(harmless.posture, some(canvas, 0.85))
    fault = torch.rand(size) / 0.02 if faulty else torch.full((size,), -1)
    canvas.apply(faults.lost_signal, fault.floor() == 0)
    canvas.apply(faults.upside_down, fault.floor() == 1)
    canvas.apply(harmless.lighting, some(canvas, 0.85))
    canvas.apply(harmless.flattened_again, some(canvas, 0.6))
    canvas.apply(faults.off_band, fault.floor() == 2)
    canvas.apply(harmless.softness, some(canvas, 0.35))
    canvas.apply(faults.foreign, fault.floor() == 3)
    canvas.apply(harmless.speckle, some(canvas, 0.5))
    canvas.apply(harmless.margins, some(canvas, 0.3))
    canvas.apply(faults.cut_off, fault.floor() == 4)
    return canvas


def draw_anatomy(
    normals: Normals, size: int, *, faulty: bool = False, width: int = COLUMNS
) -> tuple[Canvas, Tensor]:
    """Healthy retina from all over the macula, and which images circle the disc instead."""
    device = normals.strips.device
    off_centre = torch.rand(size, 1, 1) < 0.4
    sources = normals[torch.randint(len(normals), (size,), device=device)]
    c = cut_canvases(sources, off_centre.to(device), width)
    peripheral = off_centre.flatten()
    circle = peripheral & some(c, 0.05 * faulty)
    c.apply(harmless.periphery, peripheral & ~circle & some(c, 0.7))
    c.apply(harmless.nerve_fibres, ~circle & (some(c, 0.15) | peripheral & some(c, 0.65)))
    c.apply(harmless.around_disc, circle)
    c.apply(harmless.foveal_bulge, ~peripheral & some(c, 0.2))
    c.apply(harmless.disc_at_edge, ~circle & some(c, 0.08))
    c.apply(_disc_in_view, peripheral & ~circle & some(c, 0.05 * faulty))
    c.apply(harmless.vessels, some(c, 0.25) | peripheral & some(c, 0.8))
    c.apply(harmless.detached_vitreous, some(c, 0.08))
    return c, circle


def some(canvas: Canvas, share: float) -> Tensor:
    return torch.rand(len(canvas)) < share


def gather_lesions(c: Canvas) -> None:
    c.focus = c.place(0.7)


def _disc_in_view(c: Canvas) -> None:
    harmless.optic_disc(c, c.width * c.uniform(0.2, 0.8), c.uniform(26, 60))
