"""What differs between healthy scans: the place in the macula, vessels, the disc and the optics."""

import torch
from torch.nn import functional as F

from scoring.flatten import ABOVE, find_epithelium
from scoring.quality import Status
from scoring.training.synthesis.canvas import UNKNOWN, Canvas


def periphery(c: Canvas) -> None:
    """Away from the fovea the nuclear and ganglion layers thin."""
    trend = (c.uniform(0, 0.45) + 0.1 * c.wobble(140)).clamp(-0.05, 0.55)
    c.swell(26, c.thickness - 5, -trend * (c.thickness - 31))


def nerve_fibres(c: Canvas) -> None:
    """Towards the disc and the arcades the fibre layer grows thick and bright."""
    edge = c.width * (0.5 + 0.5 * c.sign())
    ramp = (-(c.x - edge).abs() / c.uniform(25, 200)).exp() * c.uniform(0, 42)
    bundle = c.dome(c.uniform(0, c.width), c.uniform(30, 120), 2) * c.uniform(-10, 20).clamp_min(0)
    clear_of_pit = 1 - c.dome(c.fovea, 90)
    _add_fibres(c, (ramp + bundle + c.uniform(0, 7)) * clear_of_pit.square())


def vessels(c: Canvas, widest: float = 6.5) -> None:
    count = 8
    radii = c.log_uniform(0.9, widest, count) * (c.uniform(0, 1, count) < c.uniform(0.1, 1))
    cluster = c.uniform(0, c.width) + c.uniform(-30, 30, count)
    centres = torch.lerp(c.uniform(0, c.width, count), cluster, c.chance(0.35, count))
    radii = radii * ((centres - c.fovea).abs() > 30) + 1e-3
    lumen = (c.dome(centres, radii, 0.5) * radii).amax(1, keepdim=True) * 2.6 * c.sound
    bulge = (c.dome(centres, radii * 2.5, 2) * radii).amax(1, keepdim=True) * c.uniform(0, 2)
    c.swell(c.thickness - 30, c.thickness - 4, bulge)
    middle = c.thickness - c.uniform(7, 18) + 3 * c.wobble(30)
    shadow = (c.dome(centres, radii * 1.2, 0.7) * c.uniform(0.3, 0.9, count)) * (radii > 0.1)
    deepening = ((middle - c.height) / c.uniform(10, 45)).clamp(0, 1)
    c.shade(shadow.amax(1, keepdim=True) * deepening)
    wall = c.between(middle - lumen, torch.minimum(middle + lumen, c.thickness), 3)
    hourglass = c.uniform(0, 0.45) * c.between(middle - lumen / 2, middle + lumen / 3, 4)
    c.paint(wall * c.uniform(0.3, 1), c.tissue(c.uniform(0.6, 1.1) - hourglass))


def foveal_bulge(c: Canvas) -> None:
    """Cones are longest under the pit, where they lift the ellipsoid zone off the epithelium."""
    c.swell(8, 15, c.uniform(0, 4) * c.dome(c.fovea, c.uniform(6, 26), 2))


def detached_vitreous(c: Canvas) -> None:
    """A faint line above a retina that it does not deform."""
    away = ((c.x - c.place(0.6)).abs() - c.uniform(0, 90)).clamp_min(0)
    rise = c.uniform(5, 70) * (1 - (-away / c.uniform(20, 120)).exp()) + c.uniform(-60, 70).relu()
    surface = F.avg_pool1d(c.thickness, 41, 1, 20, count_include_pad=False)
    level = torch.maximum(surface + rise + 2 * c.wobble(50), c.thickness)
    line = c.between(level, level + c.uniform(1.5, 4)) * (0.7 + 0.3 * c.wobble(20)).clamp(0, 1)
    c.paint(line * (rise / 4).clamp_max(1), c.tissue(c.uniform(0.1, 0.45)))


def disc_at_edge(c: Canvas) -> None:
    radius = c.uniform(26, 50)
    beyond = c.width / 2 + radius * c.uniform(-0.5, 1.1)
    optic_disc(c, c.width / 2 + c.sign() * beyond, radius)


def optic_disc(c: Canvas, centre: torch.Tensor, radius: torch.Tensor) -> None:
    """The outer layers end, the fibres heap up at the rim and dive into the cup."""
    outside = (c.x - centre).abs() - radius
    near = (-outside.clamp_min(0) / c.uniform(15, 50)).exp()
    taper = (1 - outside / c.uniform(6, 25)).clamp(0, 1)
    c.swell(7, c.thickness - 4, -taper * (c.thickness - 11) * c.uniform(0.4, 0.9))
    _add_fibres(c, near * c.uniform(15, 45) + taper * c.uniform(10, 50))
    crescent = (1 - outside / c.uniform(1, 22)).clamp(0, 0.3) / 0.3 * c.chance(0.5)
    c.paint(crescent * c.between(1, 18) * 0.8, c.tissue(0.45))
    c.shade(-crescent * c.between(-999, 0) * c.uniform(0.2, 0.9))

    inside = (-outside / 3).clamp(0, 1)
    cup = c.dome(centre, radius * c.uniform(0.4, 1.1), c.uniform(0.6, 2)) * c.uniform(20, 220)
    c.warp(c.y - cup * inside)
    c.thickness = c.thickness - cup * inside
    depth = (c.thickness - c.height).clamp_min(0)
    glow = c.uniform(0.6, 1) * (-depth / c.uniform(50, 200)).exp()
    streaks = 1 + 0.25 * c.wobble(5) * (depth / 30).clamp_max(1) + 0.12 * c.mottle(14, 6)
    c.paint(inside * (depth / 12).clamp_max(1), c.tissue(glow * streaks))
    c.label(outside < 14, UNKNOWN)
    c.label(outside < 2, Status.DISC)
    c.sound = c.sound * (outside > 20)


def posture(c: Canvas, scales: tuple[float, float] = (0.86, 1.18)) -> None:
    """Eyes differ in size, and flattening leaves waves, jitter and a drift at the sides."""
    waves = c.log_uniform(0.3, 6) * c.wobble(90) + c.log_uniform(0.05, 1.1) * c.wobble(32)
    jitter = c.chance(0.25) * c.uniform(0, 0.7) * c.wobble(2.5)
    edge = c.width * (0.5 + 0.5 * c.sign())
    drift = c.chance(0.2) * c.uniform(-45, 45) * (-(c.x - edge).abs() / c.uniform(10, 35)).exp()
    shift = waves + jitter + drift + c.uniform(-5, 5)
    scale = c.log_uniform(*scales)
    c.warp(ABOVE + (c.y - ABOVE + shift) * scale)
    c.floor = ABOVE - shift + (c.floor - ABOVE) / scale
    c.thickness, c.raised = c.thickness / scale, c.raised / scale


def flattened_again(c: Canvas) -> None:
    """Real flattening is pulled by a detachment or a bright choroid, so let it be here too."""
    shift = find_epithelium(c.image * 255)[:, None] - ABOVE
    c.warp(c.y + shift)
    c.floor = c.floor - shift
    astray = ((c.floor - ABOVE).abs() > 60) & (c.lesion.amax(1, keepdim=True) < 0.2)
    c.label((c.status == Status.RETINA) & astray, UNKNOWN)


def lighting(c: Canvas) -> None:
    """Floaters, a small pupil, the beam's angle, pigment and the device's grey curve."""
    floater = c.dome(c.uniform(0, c.width), c.log_uniform(5, 70), 1.5) * c.chance(0.2)
    uneven = c.uniform(0, 0.2) * c.wobble(120) + floater * c.uniform(0.2, 0.65)
    by_depth = c.uniform(0, 0.11) * c.mottle(22, 200)
    choroid = c.between(-999, -2, 6) * c.uniform(-0.35, 0.4)
    c.shade((uneven + by_depth + choroid).clamp_max(0.75))
    black = c.dark * c.uniform(-0.5, 0.6)
    white = torch.lerp(c.bright * c.uniform(0.9, 1.4), torch.ones_like(c.bright), c.chance(0.4))
    span = (white - black).clamp_min(0.1)
    c.image = ((c.image - black) / span).clamp(0, 1) ** c.log_uniform(0.7, 1.4)


def softness(c: Canvas) -> None:
    """Poor focus, or averaging of frames that did not line up."""
    for kernel in ((3, 1), (1, 3), (3, 3)):
        padding = (kernel[0] // 2, kernel[1] // 2)
        blurred = F.avg_pool2d(c.image, kernel, 1, padding, count_include_pad=False)
        c.image = torch.lerp(c.image, blurred, c.uniform(-0.5, 1.1).clamp(-0.3, 1))


def speckle(c: Canvas) -> None:
    """Few averaged frames. Noise adds to the light, of which the picture is the fourth root."""
    light = c.image.clamp_min(0) ** 4
    peak = light[:, ABOVE - 10 : ABOVE + 4].mean((1, 2), keepdim=True)
    floor, contrast = peak * c.log_uniform(0.001, 0.07), c.uniform(0, 0.6)

    def frame() -> torch.Tensor:
        scatter = (contrast * c.mottle(1.5, 1)).exp()
        return (light * scatter + floor * torch.randn_like(light)).clamp_min(0) ** 0.25

    noisy = torch.lerp(frame(), frame(), c.uniform(0.15, 0.5))
    c.image = (noisy + c.uniform(-0.04, 0.05).relu() * torch.randn_like(noisy)).clamp(0, 1)


def margins(c: Canvas) -> None:
    """Blank padding above, below and at a side, clear of the retina."""
    clear = c.floor - c.thickness - 6
    slope = c.uniform(-0.3, 0.3) * (c.x - c.width / 2) + c.uniform(0, 25) * c.wobble(200)
    top = torch.minimum(clear.amin(2, keepdim=True) - c.log_uniform(2, 150) + slope, clear)
    bottom = c.floor + (c.log_uniform(14, 200) + slope).clamp_min(12)
    side = c.sign() * (c.x - c.width / 2) + c.uniform(-0.06, 0.06) * (c.y - ABOVE)
    in_view = side < c.width / 2 - c.chance(0.4) * c.log_uniform(1, 30)
    kept = (c.y > top) & (c.y < bottom) & in_view
    c.image, c.lesion, c.outlines = c.image * kept, c.lesion * kept, c.outlines * kept
    c.label(~in_view[:, ABOVE, None], UNKNOWN)


def _add_fibres(c: Canvas, depth: torch.Tensor) -> None:
    depth = depth * (1 + c.uniform(0, 0.12) * c.wobble(9)).clamp_min(0)
    space = c.lift(c.thickness - 3, depth)
    tone = c.uniform(0.7, 1.15) + 0.06 * c.mottle(5, 3) + 0.06 * c.wobble(40)
    fibres = c.between(c.thickness - 5 - depth, c.thickness - 1, 4) * (depth / 3).clamp_max(1)
    c.paint(torch.maximum(space, fibres), c.tissue(tone))


def around_disc(c: Canvas) -> None:
    """A circle around the disc: two humps of fibres, crossed by all the large vessels."""
    turn = 2 * torch.pi * (c.x / c.width + c.uniform(-0.06, 0.06))
    c.swell(26, c.thickness - 5, -c.uniform(0.3, 0.6) * (c.thickness - 31))
    humps = c.uniform(12, 30) * (turn.sin().square() ** c.uniform(1, 2)) * (1 + 0.2 * c.wobble(30))
    _add_fibres(c, c.uniform(3, 13) + humps)
    for _ in range(3):
        vessels(c, widest=3)
    c.label(torch.ones_like(c.status, dtype=torch.bool), Status.PERIPAPILLARY)
