"""Scans that cannot be graded, drawn with the status that each column then has."""

import torch
from torch.nn import functional as F

from scoring.flatten import ABOVE
from scoring.quality import Status
from scoring.training.synthesis.canvas import ROWS, UNKNOWN, Canvas


def lost_signal(c: Canvas) -> None:
    """A blink or an opacity, over part of the scan or all of it."""
    extent = c.dome(c.uniform(0, c.width), c.log_uniform(20, 600)) * c.log_uniform(2, 40)
    lost = extent.clamp_max(1)
    vitreous = torch.lerp(c.dark + c.grain(130), c.dark * c.uniform(0, 1), c.chance(0.4))
    c.paint(lost * c.uniform(0.93, 1.05).clamp_max(1), vitreous)
    c.lesion = c.lesion * (lost < 0.7)
    c.label(lost > 0.4, UNKNOWN)
    c.label(lost > 0.95, Status.NO_SIGNAL)


def cut_off(c: Canvas) -> None:
    """The edge of the image runs through the retina. That is no lesion; `quality` measures it."""
    across = c.x / c.width - c.uniform(0, 1)
    edge = c.uniform(10, 80) + c.uniform(-150, 150) * across + c.uniform(-300, 300) * across**2
    kept = torch.lerp(c.between(-999, edge), c.between(edge - 60, 999), c.chance(0.35))
    c.image, c.lesion = c.image * kept, c.lesion * kept
    c.label(c.between(0, c.thickness).mul(1 - kept).sum(1, keepdim=True) > 15, UNKNOWN)


def upside_down(c: Canvas) -> None:
    # Flattening settles on the fibre layer or the epithelium of an inverted retina.
    surface = F.avg_pool1d(c.thickness, 81, 1, 40, count_include_pad=False)
    level = torch.lerp(c.uniform(-10, 25).expand_as(surface), surface, c.chance(0.5))
    c.warp(2 * ABOVE - level - c.y + c.uniform(-10, 10) + c.uniform(0, 15) * c.wobble(110))
    _void(c, Status.INVERTED)


def off_band(c: Canvas) -> None:
    """Flattening that left the retina, at one side or altogether."""
    side = c.sign() * (c.x - c.uniform(0, c.width)) / c.uniform(40, 200)
    share = torch.maximum(side.clamp(0, 1) ** 1.5, c.chance(0.3))
    shift = share * c.sign() * c.uniform(60, 220)
    c.warp(c.y + shift)
    c.label(shift.abs() > 25, UNKNOWN)
    c.label((shift < -50) | (shift > 70), Status.OFF_BAND)


def foreign(c: Canvas) -> None:
    """Pictures of something else: clouds, blocks, stripes, and B-scans on their side."""
    clouds = sum(c.log_uniform(0.01, 1) * c.mottle(size, size) for size in (1, 4, 12, 40, 150))
    blocks = F.interpolate(torch.randn_like(c.image[:, None, :9, :7]), (ROWS, c.width))[:, 0]
    slant = c.y + c.uniform(-1, 1) ** 3 * c.x + c.uniform(0, 20) * c.wobble(120)
    stripes = (slant / c.log_uniform(1, 60) + c.uniform(0, 7)).sin()
    shapes = (c.mottle(60, 60) * c.log_uniform(1, 50)).tanh()
    veins = (-(c.mottle(70, 70) * 12).square()).exp() * c.sign()
    parts = (clouds, blocks, stripes, shapes, veins)
    picture = sum(c.chance(0.45) * c.uniform(0, 1) * part for part in parts) + 0.1 * clouds
    picture = (c.uniform(0.1, 0.9) + c.uniform(0.05, 0.4) * picture).clamp(0, 1)
    sideways = F.interpolate(c.image.mT[:, None], (ROWS, c.width), mode="bilinear")[:, 0]
    other = torch.lerp(sideways, 1 - c.image, c.chance(0.4))
    c.image = torch.lerp(picture, other, c.chance(0.25))
    _void(c, Status.FOREIGN)


def _void(c: Canvas, status: Status) -> None:
    c.lesion = torch.zeros_like(c.lesion)
    c.status = torch.full_like(c.status, status)
