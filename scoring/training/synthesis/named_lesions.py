"""Further lesions for the examiner, which must tell kinds apart and trace lines through them."""

from collections.abc import Callable

import torch

from scoring.findings import Finding, Outline
from scoring.training.synthesis import lesions
from scoring.training.synthesis.canvas import Canvas
from scoring.training.synthesis.lesions import blurred, fade_photoreceptors


def confluent_drusen(c: Canvas) -> None:
    """Soft drusen that have run together, so that Bruch's membrane shows faintly or not at all."""
    patch = (c.dome(c.place(0.8), c.uniform(20, 110)) * c.uniform(1, 4)).clamp_max(1) * c.sound
    humps = torch.lerp(c.wobble(9), c.wobble(24), c.uniform(0, 1)).abs()
    gap = patch * c.log_uniform(5, 22) * (c.uniform(0.2, 0.9) + c.uniform(0.3, 0.9) * humps)
    before = c.image
    space = c.lift(c.uniform(-1.5, 1), gap, absorbed=c.uniform(0.5, 1))
    c.paint(space, c.tissue(c.uniform(0.35, 0.85) + c.uniform(0, 0.1) * c.mottle(5, 5)))
    c.paint(space * c.between(-2, 2) * c.uniform(-0.2, 0.7).relu(), before)
    fade_photoreceptors(c, gap, (gap / 8).clamp(0, 1) * c.uniform(0, 0.9))
    c.shade(patch * c.between(-999, 0) * (c.uniform(-0.2, 0.2) + 0.1 * c.wobble(6)))
    c.mark(space)
    c.outline(space, Outline.UNDER_EPITHELIUM)
    c.raised = c.raised + gap
    c.name(Finding.DRUSEN, gap / 4)
    c.name(Finding.PIGMENT_EPITHELIAL_DETACHMENT, (gap / 30 - 0.5).clamp_max(0.5))


def new_vessels(c: Canvas) -> None:
    """A wide, lumpy detachment with a layered filling, and often fluid in its hollows."""
    centre, half_width = c.place(0.8), c.uniform(20, 130)
    extent = (c.dome(centre, half_width) * c.uniform(1, 3)).clamp_max(1) * c.sound
    lumps = 1 + c.uniform(0.1, 0.45) * c.wobble(28) + c.uniform(0, 0.2) * c.wobble(8)
    gap = extent * c.log_uniform(7, 55) * lumps.clamp_min(0.1)
    c.swell(10, 46, -extent * c.uniform(0, 22))
    c.paint(c.between(8, 22, 3) * extent * c.uniform(0, 1), c.tissue(c.uniform(0.25, 0.6)))
    c.paint(c.between(0, 7) * extent * c.uniform(0, 0.7), c.tissue(0.8 + 0.2 * c.wobble(5)))

    pool = c.dome(centre + c.uniform(-1, 1) * half_width, c.uniform(15, 70), c.uniform(0.8, 2))
    fluid = (pool * (c.uniform(8, 40) + 0.5 * gap.amax(2, keepdim=True)) - 0.8 * gap).relu()
    fluid = fluid * c.chance(0.45) * c.sound
    pocket = c.lift(7, fluid, absorbed=c.uniform(0, 0.4))
    c.paint(pocket, c.fluid())
    c.paint(c.between(7 + fluid, 12 + fluid) * (fluid / 4).tanh() * c.uniform(0, 1), c.tissue(0.6))
    c.outline(pocket, Outline.SUBRETINAL_FLUID)
    c.name(Finding.SUBRETINAL_FLUID, fluid / 5)

    space = c.lift(0, gap, absorbed=c.uniform(0, 0.5))
    texture = c.uniform(0.03, 0.13) * c.mottle(4, 16) + c.uniform(0, 0.12) * c.mottle(20, 20)
    light = (-(gap - c.height).clamp_min(0) / c.log_uniform(40, 400)).exp()
    c.paint(space, c.tissue((c.uniform(0.35, 0.8) + texture) * light))
    c.paint(c.between(-1, 1.5) * (gap / 4).tanh() * c.uniform(0, 0.8), c.tissue(0.7))
    c.shade(extent * c.between(-999, 0) * (c.uniform(-0.4, 0.4) + 0.12 * c.wobble(6)))
    c.mark(space)
    c.outline(space, Outline.UNDER_EPITHELIUM)
    c.raised = c.raised + gap
    c.name(Finding.PIGMENT_EPITHELIAL_DETACHMENT, gap / 7)


def fine_membrane(c: Canvas) -> None:
    """A bright line that hugs the surface, bridges the pit and leaves a few small gaps."""
    extent = c.dome(c.place(0.7), c.uniform(50, 220)) * c.sound
    present = (5 * extent).clamp_max(1)
    pit = (blurred(c.thickness, 81) - c.thickness).clamp_min(0) * c.uniform(0, 1.8)
    c.swell(28, c.thickness - 4, (pit + c.log_uniform(2, 55) * extent.square()) * present)
    sheet = torch.maximum(blurred(c.thickness, 21), c.thickness - 1)
    teeth = torch.lerp(c.wobble(3), c.wobble(9), c.uniform(0, 1)) + 0.7 * c.wobble(35)
    gaps = (teeth + c.uniform(-0.4, 0.8)).clamp_min(0) * c.log_uniform(2, 9) * present
    c.swell(c.thickness - 30, c.thickness, -gaps)
    line = c.between(sheet - c.uniform(1, 2.5), sheet + c.uniform(0.5, 2)) * present
    c.paint(line * c.uniform(0.7, 1), c.tissue(c.uniform(0.7, 1.25) + 0.1 * c.wobble(7)))
    c.mark(line)
    c.thickness = torch.lerp(c.thickness, sheet + 1, present)
    c.name(Finding.EPIRETINAL_MEMBRANE, present)


def full_hole(c: Canvas) -> None:
    """Down to bare pigment epithelium, between swollen, cystic lips that curl up off it."""
    centre, radius = c.place(0.95), c.log_uniform(3, 26)
    away = (c.x - centre).abs()
    pit = (blurred(c.thickness, 81) - c.thickness).clamp_min(0)
    lips = c.dome(centre + c.uniform(-6, 6), radius + c.uniform(35, 80), c.uniform(1.3, 2))
    c.swell(24, c.thickness - 6, (pit + c.uniform(8, 55)) * lips)

    base = radius * c.uniform(1, 1.8) + c.uniform(0, 18)
    cuff = c.dome(centre, base, c.uniform(0.7, 1.3)) * c.uniform(5, 50)
    under = c.lift(7, cuff, absorbed=c.uniform(0, 0.6))

    share = ((c.height - 7) / (c.thickness - 7).clamp_min(10)).clamp(0, 1.1)
    flare = (share - c.uniform(0.35, 0.7)).abs() ** c.uniform(2, 3.5)
    waist = radius + flare * c.uniform(35, 150) * (share > 0.35) + 0.7 * c.mottle(10, 40)
    beside = ((away - waist - 2.5) / 2).clamp(0, 1) * c.dome(centre, radius + c.uniform(18, 55))
    layer = c.between(26 + cuff, c.thickness - c.uniform(10, 22), 12)
    field = c.mottle(45, 4.5) + c.uniform(0.3, 1.8) + 3.5 * (beside.sqrt() * layer - 1)
    cysts = (4 * field).clamp(0, 1) * (beside * layer > 0) * c.chance(0.9)
    c.paint(cysts, c.fluid())
    c.shade(-(cysts.cumsum(1) / 40).clamp_max(1) * (1 - cysts) * c.uniform(0, 0.3))
    c.outline(cysts, Outline.INTRARETINAL_FLUID)
    c.name(Finding.INTRARETINAL_FLUID, cysts.sum(1, keepdim=True) / 5)

    gap = torch.maximum(((waist - away) / 1.5).clamp(0, 1) * c.between(7, 999), under)
    c.paint(gap * c.between(0, c.thickness + 10), c.vitreous())
    c.shade(-c.dome(centre, radius * 1.2, 0.5) * c.between(-999, 4) * c.uniform(0, 0.5))
    lid = c.thickness.amax(2, keepdim=True) + c.uniform(-5, 60)
    reach = c.dome(centre + c.uniform(-15, 15), c.uniform(4, 14), 0.5) * c.uniform(3, 10)
    c.paint(c.between(lid - reach, lid + reach) * c.chance(0.3), c.tissue(c.uniform(0.4, 0.8)))
    c.mark(gap * c.between(0, c.thickness))
    lesions.opened(c, gap, 1.0)


def foveal_cyst(c: Canvas) -> None:
    """One great cyst under a thin roof. It is oedema, however like a hole it looks."""
    centre, radius = c.place(0.95), c.log_uniform(7, 30)
    c.swell(26, c.thickness - 6, c.uniform(30, 120) * c.dome(centre, radius * 2 + 40, 2))
    lesions.cysts(c, centre + c.uniform(-30, 30))
    low, high = c.uniform(18, 40), c.thickness - c.uniform(4, 16)
    half = (high - low) / 2 * c.dome(centre, radius, c.uniform(0.25, 0.6))
    cyst = c.between((low + high) / 2 - half, (low + high) / 2 + half)
    c.paint(cyst, c.fluid())
    c.mark(cyst)
    c.outline(cyst, Outline.INTRARETINAL_FLUID)
    c.name(Finding.INTRARETINAL_FLUID, cyst.sum(1, keepdim=True) / 5)


def serous_fluid(c: Canvas) -> None:
    """Clear fluid under the retina, from a sliver to a wide blister."""
    size = c.log_uniform(5, 90)
    half_width = (size * c.log_uniform(0.6, 5)).clamp(8, 150)
    gap = size * c.dome(c.place(0.7), half_width, c.uniform(1, 2.2)) * c.sound
    level = c.uniform(5.5, 8.5)
    space = c.lift(level, gap, absorbed=c.uniform(0, 0.4))
    c.paint(space, c.fluid())
    fringe = (c.uniform(0, 9) + c.uniform(0, 2.5) * c.wobble(3)).clamp_min(0).minimum(gap / 3)
    segments = c.between(level + gap - fringe, level + gap + c.uniform(0, 12)) * (gap / 5).tanh()
    c.paint(segments, c.tissue(c.uniform(0.45, 0.85)))
    c.mark(space)
    c.outline(c.between(level, level + gap - fringe), Outline.SUBRETINAL_FLUID)
    c.name(Finding.SUBRETINAL_FLUID, gap / 5)


# In the order of drawing, each with its share. Kinds that lift the retina come last.
NAMED_LESIONS: tuple[tuple[Callable[[Canvas], None], float], ...] = (
    (lesions.scar, 0.015),
    (lesions.atrophy, 0.07),
    (lesions.cysts, 0.12),
    (foveal_cyst, 0.04),
    (lesions.swelling, 0.04),
    (lesions.exudates, 0.04),
    (lesions.membrane, 0.03),
    (fine_membrane, 0.08),
    (lesions.traction, 0.05),
    (lesions.hole, 0.025),
    (full_hole, 0.06),
    (lesions.fibrosis, 0.025),
    (lesions.subretinal, 0.06),
    (serous_fluid, 0.08),
    (new_vessels, 0.1),
    (lesions.detachment, 0.07),
    (lesions.mottling, 0.02),
    (confluent_drusen, 0.06),
    (lesions.drusen, 0.07),
)
