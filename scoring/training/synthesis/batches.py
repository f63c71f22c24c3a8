"""The recipe: which changes are drawn, on what share of a batch, and in what order."""

from collections.abc import Callable, Collection

import torch
from torch import Tensor

from scoring.flatten import COLUMNS
from scoring.training.synthesis import faults, harmless
from scoring.training.synthesis.canvas import Canvas
from scoring.training.synthesis.lesions import LESIONS
from scoring.training.synthesis.normals import Normals, cut_canvases

Drawing = Callable[[Canvas], None]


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
    device = normals.strips.device
    off_centre = torch.rand(size, 1, 1) < 0.4
    sources = normals[torch.randint(len(normals), (size,), device=device)]
    canvas = cut_canvases(sources, off_centre.to(device), width)

    def draw(drawing: Drawing, where: Tensor) -> None:
        canvas.apply(drawing, where.nonzero()[:, 0].to(device))

    def some(share: float) -> Tensor:
        return torch.rand(size) < share

    peripheral = off_centre.flatten()
    circle = peripheral & some(0.05 * faulty)
    draw(harmless.periphery, peripheral & ~circle & some(0.7))
    draw(harmless.nerve_fibres, ~circle & (some(0.15) | peripheral & some(0.65)))
    draw(harmless.around_disc, circle)
    draw(harmless.foveal_bulge, ~peripheral & some(0.2))
    draw(harmless.disc_at_edge, ~circle & some(0.08))
    draw(_disc_in_view, peripheral & ~circle & some(0.05 * faulty))
    draw(harmless.vessels, some(0.25) | peripheral & some(0.8))
    draw(harmless.detached_vitreous, some(0.08))

    if kinds:
        shares = torch.tensor([share * (kind in kinds) for kind, (_, share) in LESIONS.items()])
        picks = torch.multinomial(shares.expand(size, -1), 5, replacement=True)
        # Real disease often shows several signs at once, and advanced disease piles them up.
        advanced = some(0.13)
        draw(_gather_lesions, advanced)
        used = torch.stack([some(1), some(0.25), some(0.07), some(0), some(0)], 1)
        used |= advanced[:, None] & (torch.rand(size, 5) < 0.7)
        used &= (some(diseased) & ~circle)[:, None]
        for index, (lesion, _) in enumerate(LESIONS.values()):
            draw(lesion, ((picks == index) & used).any(1))

    draw(harmless.posture, some(0.85))
    fault = torch.rand(size) / 0.02 if faulty else torch.full((size,), -1)
    draw(faults.lost_signal, fault.floor() == 0)
    draw(faults.upside_down, fault.floor() == 1)
    draw(harmless.lighting, some(0.85))
    draw(harmless.flattened_again, some(0.6))
    draw(faults.off_band, fault.floor() == 2)
    draw(harmless.softness, some(0.35))
    draw(faults.foreign, fault.floor() == 3)
    draw(harmless.speckle, some(0.5))
    draw(harmless.margins, some(0.3))
    draw(faults.cut_off, fault.floor() == 4)
    return canvas


def _gather_lesions(c: Canvas) -> None:
    c.focus = c.place(0.7)


def _disc_in_view(c: Canvas) -> None:
    harmless.optic_disc(c, c.width * c.uniform(0.2, 0.8), c.uniform(26, 60))
