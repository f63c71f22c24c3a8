"""The lesions that the lesion head is taught, each drawn with its mask."""

from collections.abc import Callable

import torch
from torch import Tensor

from scoring.findings import Finding, Outline
from scoring.training.synthesis.canvas import Canvas


def drusen(c: Canvas) -> None:
    """Mounds under the pigment epithelium, or pointed deposits just above it."""
    count = 8
    size = c.size(3.5, 22)
    own_size = torch.cat([torch.ones_like(size), c.uniform(0.4, 1, count - 1)], 1) * size
    present = (c.uniform(0, 1, count) < c.uniform(-0.2, 1)).float()
    present[:, 0] = 1
    spread = c.log_uniform(12, 130) * c.uniform(-1, 1, count)
    spread[:, 0] = 0
    half_widths = (1.8 + own_size * 0.4) * c.log_uniform(0.8, 3.2, count)
    mounds = c.dome(c.place() + spread, half_widths, c.uniform(0.7, 2, count))
    gap = (mounds * own_size * present).amax(1, keepdim=True) * c.sound
    gap = gap * (1 + c.uniform(0, 0.2) * c.wobble(4)).clamp_min(0.3)

    above_epithelium = c.chance(0.15)
    level = c.uniform(-1.5, 1.5) + 7 * above_epithelium
    before = c.image
    space = c.lift(level, gap, absorbed=c.uniform(0.6, 1.1).clamp_max(1))
    tone = c.uniform(0.35, 1) + 0.2 * above_epithelium
    deposit = c.tissue(tone + c.uniform(0, 0.14) * c.mottle(4, 3))
    # Often the deposit and the epithelium over it merge into one bright lump.
    cap = c.between(level, level + gap + c.uniform(0, 14), 5) * (gap / 4).clamp(0, 1)
    c.paint(torch.maximum(space * c.uniform(0.3, 1.5).clamp_max(1), cap * c.chance(0.3)), deposit)
    c.paint(space * c.between(-2, 2.5) * c.uniform(0, 0.8), before)  # Bruch's membrane stays.
    raised = (gap / 4).clamp(0, 1)
    fade_photoreceptors(c, gap, raised * c.chance(0.6) * c.uniform(0, 1))
    c.shade(raised * c.between(-999, 0) * c.uniform(-0.25, 0.15))
    c.mark(c.between(-1, level + gap + 6) * (gap > 2))
    c.raised = c.raised + gap * (1 - above_epithelium)
    c.name(Finding.DRUSEN, gap / 4)


def mottling(c: Canvas) -> None:
    """Outer bands that are ragged and broken over a stretch, as with many tiny deposits."""
    patch = (3 * c.dome(c.place(0.4), c.log_uniform(14, 130))).clamp_max(1) * c.sound
    bumps = torch.lerp(c.wobble(4), c.wobble(11), c.uniform(0, 1)) + 0.5
    gap = bumps.clamp_min(0) * c.uniform(2.5, 5.5) * patch
    level = c.uniform(-1, 9)
    space = c.lift(level, gap, absorbed=1.0)
    c.paint(space * c.uniform(0, 1), c.tissue(c.uniform(0.45, 0.95)))
    fade_photoreceptors(c, gap, patch * (c.uniform(0, 0.6) + 0.35 * c.wobble(5)).clamp(0, 1))
    c.mark(c.between(0, 12 + gap) * (gap > 2))
    c.raised = c.raised + gap * (1 - level / 6).clamp(0, 1)
    c.name(Finding.DRUSEN, gap / 5)


def detachment(c: Canvas) -> None:
    """The pigment epithelium lifted by fluid or new vessels, from shallow and ragged to tall."""
    size = c.size(6, 110)
    half_width = (size * c.log_uniform(0.4, 2)).clamp_min(c.uniform(12, 70)).clamp_max(120)
    ragged = c.uniform(0, 0.35) * c.wobble(22) + c.uniform(0, 3) / size * c.wobble(6)
    gap = size * c.dome(c.place(), half_width, c.uniform(0.6, 1.8)) * (1 + ragged).clamp_min(0.1)
    gap = gap * c.sound
    before = c.image
    space = c.lift(c.uniform(-3, 1.5), gap, absorbed=c.uniform(0, 0.7))
    light = (-(gap - c.height).clamp_min(0) / c.log_uniform(20, 300)).exp()
    solid = c.tissue((c.uniform(0.3, 0.85) + c.uniform(0, 0.18) * c.mottle(5, 9)) * light)
    fill = torch.lerp(solid, c.fluid(), c.chance(0.3))
    c.paint(c.between(-c.uniform(0, 1) * gap / 2, gap, c.log_uniform(1.5, 12)), fill)
    c.paint(space * c.between(-2, 2) * c.uniform(-0.5, 0.8).relu(), before)
    c.shade((gap / 50).clamp(0, 1) * c.between(-999, 1) * c.uniform(0, 0.9))
    fade_photoreceptors(c, gap, (gap / 6).clamp(0, 1) * c.uniform(0, 1))
    c.mark(c.between(-1, gap + 4) * (gap > 2))
    c.outline(space, Outline.UNDER_EPITHELIUM)
    c.raised = c.raised + gap
    c.name(Finding.PIGMENT_EPITHELIAL_DETACHMENT, (gap / 5).clamp_max(size / 16))
    c.name(Finding.DRUSEN, (gap / 5).clamp_max(0.5) * (size < 28))


def subretinal(c: Canvas) -> None:
    """Fluid or bright material between the photoreceptors and the pigment epithelium."""
    size = c.size(6, 100)
    half_width = (size * c.log_uniform(0.5, 3)).clamp(6, 140)
    gap = size * c.dome(c.place(), half_width, c.uniform(0.8, 2)) * c.sound
    gap = gap * (1 + c.uniform(0, 0.2) * c.wobble(18)).clamp_min(0.2)
    level = c.uniform(5.5, 9)
    space = c.lift(level, gap, absorbed=c.uniform(0, 0.6))
    material = c.tissue(c.uniform(0.45, 1) + c.uniform(0, 0.15) * c.mottle(7, 7))
    solid = (c.uniform(-5, 3) + c.mottle(40, 30)).mul(2).sigmoid()
    c.paint(space, torch.lerp(c.fluid(), material, solid))
    shaggy = gap.clamp_max(1) * (c.uniform(0, 7) + 2 * c.wobble(2.5)).clamp_max(gap / 3)
    c.paint(c.between(level + gap - shaggy, level + gap + 3) * c.uniform(0, 1), c.tissue(0.65))
    fade_photoreceptors(c, gap, (gap / 6).clamp(0, 1) * c.uniform(0, 0.8))
    c.mark(space * (gap > 2))
    fluid = (space - c.between(level + gap - shaggy / 2, 999)) * (solid < 0.5)
    c.outline(fluid, Outline.SUBRETINAL_FLUID)
    c.outline(space * (solid >= 0.5), Outline.SUBRETINAL_MATERIAL)
    c.name(Finding.SUBRETINAL_FLUID, fluid.relu().sum(1, keepdim=True) / 4)
    c.name(Finding.SUBRETINAL_MATERIAL, (space * (solid >= 0.5)).sum(1, keepdim=True) / 8)


def cysts(c: Canvas, centre: Tensor | None = None) -> None:
    """Dark spaces in the nuclear layers, from a few small ones to a honeycomb that swells them."""
    count = 10
    centre = c.place(0.6) if centre is None else centre
    size = c.size(5, 70)
    half_width = (size * c.log_uniform(1, 4)).clamp(14, 150)
    envelope = c.dome(centre, half_width * 1.3, 2) * c.sound
    extra = size * c.uniform(0.4, 2) * envelope
    c.swell(26, c.thickness - 14, extra)

    offsets = c.uniform(-0.75, 0.75, count)
    offsets[:, 0] *= 0.2
    present = (c.uniform(0, 1, count) < c.uniform(0, 1.3)).float()
    present[:, 0] = 1
    columns = (centre + offsets * half_width).clamp(0, c.width - 1)
    room = c.thickness.gather(2, columns.long().mT).mT - 34
    tall = size * (1 - offsets.abs()) * c.uniform(0.4, 1, count)
    tall[:, :1] = size
    tall = torch.minimum(tall, room / 2).clamp_min(2.5)
    wide = (tall * c.log_uniform(0.2, 0.7, count) + 1) * c.uniform(0.8, 1.4)
    inner = c.uniform(0.05, 0.3, count) + 0.55 * c.chance(0.55, count)
    heights = 25 + tall + (room - 2 * tall).clamp_min(0) * inner

    across = c.x + c.mottle(18, 12) * (size / 25).clamp_max(1.5)
    down = c.height + c.mottle(14, 6) * (size / 10).clamp_max(3)
    nearest = second = torch.full_like(c.image, 9)
    for one in zip(*(v.split(1, 1) for v in (columns, heights, wide, tall, present)), strict=True):
        reach = torch.hypot((across - one[0]) / one[2], (down - one[1]) / one[3]) + 9 - 9 * one[4]
        second = torch.minimum(second, torch.maximum(nearest, reach))
        nearest = torch.minimum(nearest, reach)
    inside = ((1 - nearest) * size.sqrt() * c.uniform(0.5, 2) + 0.5).clamp(0, 1)
    inside = inside * c.between(20, c.thickness - 4) * c.sound
    walls = (1 - (second - nearest) / c.uniform(0.1, 0.4)).clamp(0, 1)
    # Tissue between cysts is packed together and brighter.
    rim = (1.8 - nearest).clamp(0, 0.6) * c.between(26, c.thickness - 8)
    c.paint(rim * c.uniform(-0.5, 1.2).relu(), c.tissue(c.uniform(0.3, 0.6)))
    c.paint(inside * (1 - walls) * c.uniform(0.6, 1.2).clamp_max(1), c.fluid())
    c.mark(inside)
    c.outline(inside * (1 - walls), Outline.INTRARETINAL_FLUID)
    c.name(Finding.INTRARETINAL_FLUID, inside.sum(1, keepdim=True) / 5)


def swelling(c: Canvas) -> None:
    """Diffuse oedema: a thick, spongy outer retina without distinct cysts."""
    extra = c.uniform(22, 80) * c.dome(c.place(), c.uniform(30, 140), 2) * c.sound
    extra = extra * (1 + c.uniform(0, 0.2) * c.wobble(25))
    c.swell(26, torch.lerp(torch.full_like(extra, 52), c.thickness - 10, c.uniform(0, 1)), extra)
    spongy = c.between(27, 45 + extra, 6) * ((extra - 8) / 12).clamp(0, 1)
    smeared = blurred(c.image.mT, 15).mT + c.grain(20)
    c.paint(c.between(24, c.thickness - 8, 8) * (extra / 20).clamp(0, 1) * c.uniform(0, 1), smeared)
    c.shade(spongy * (c.uniform(0, 0.5) + c.uniform(0, 0.35) * c.mottle(9, 2.5)).clamp(-0.3, 1))
    c.mark(spongy * 0.4)
    c.name(Finding.INTRARETINAL_FLUID, (extra / 60).clamp_max(0.5))


def atrophy(c: Canvas) -> None:
    """Lost photoreceptors; where the epithelium goes too, light floods the choroid."""
    patch = (c.dome(c.place(), c.size(7, 130)) * c.uniform(1.5, 6)).clamp_max(1) * c.sound
    patch = patch * (1 - c.uniform(0, 0.5) * c.wobble(7).clamp(0, 1))
    complete = c.chance(0.65)
    c.paint(patch * c.between(7, 27, 3) * c.uniform(0.8, 1), c.tissue(c.uniform(0.2, 0.45)))
    c.paint(patch * complete * c.between(2, 9) * c.uniform(0.5, 1), c.tissue(c.uniform(0.3, 0.6)))
    flood = c.between(-999, 0) * (c.height / c.uniform(60, 200)).clamp_max(0).exp()
    glare = c.uniform(0.1, 0.4) * (1 + 0.3 * c.wobble(3)) * (c.bright - c.dark)
    c.image = c.image + patch * complete * flood * glare
    c.swell(6, 46, -blurred(patch, 17) * (c.uniform(3, 14) + complete * c.uniform(0, 18)))
    c.mark(c.between(-2, 20) * (patch > 0.5))
    c.name(Finding.ATROPHY, patch * (0.6 + 0.8 * complete))


def exudates(c: Canvas) -> None:
    """Bright dots and clumps deep in the retina, with their shadows."""
    cluster = c.dome(c.place(0.3), c.log_uniform(8, 90)) * c.sound
    depth = c.between(22, (c.thickness - 24).clamp_min(36), 5)
    field = torch.lerp(c.mottle(4, 2.2), c.mottle(9, 4), c.chance(0.5)) + 4 * (
        cluster.sqrt() * depth - 1
    )
    level = torch.minimum(c.uniform(0.9, 1.9), field.amax((1, 2), keepdim=True) - 0.8)
    dots = ((field - level) * 3).clamp(0, 1) * (depth > 0) * (cluster > 0)
    c.shade((dots.cumsum(1) / 14).clamp_max(1) * c.uniform(0, 0.7))
    c.paint(dots, c.tissue(c.uniform(0.85, 1.25)))
    c.mark((dots * 2).clamp_max(1))


def membrane(c: Canvas) -> None:
    """A taut bright sheet on the surface, which wrinkles and thickens the retina beneath."""
    centre = c.place(0.7)
    extent = c.dome(centre, c.uniform(40, 170)) * c.sound
    taut = blurred(c.thickness, 61)
    pit = (taut - c.thickness).clamp_min(0) * c.uniform(0.3, 1.6)
    c.swell(30, c.thickness, (pit + c.uniform(4, 45) * extent) * (3 * extent).clamp_max(1))
    sheet = blurred(c.thickness, 15) + 1
    present = (6 * extent).clamp_max(1)
    wrinkles = (c.wobble(4) + 0.6 * c.wobble(14) + 0.4).clamp_min(0) * c.uniform(2.5, 9) * present
    c.swell(c.thickness - 35, c.thickness, -wrinkles)
    line = c.between(sheet - 1, sheet + c.uniform(1, 3.5)) * present
    c.paint(line * c.uniform(0.7, 1), c.tissue(c.uniform(0.65, 1.15)))
    c.mark(c.between(sheet - 8, sheet + 3) * (present > 0.9))
    c.thickness = torch.lerp(c.thickness, sheet, present)
    c.name(Finding.EPIRETINAL_MEMBRANE, present)


def hole(c: Canvas) -> None:
    """A full-thickness or lamellar gap with raised edges."""
    centre, radius = c.place(0.9), c.log_uniform(4, 24)
    c.swell(24, c.thickness - 8, c.uniform(5, 60) * c.dome(centre, radius * 2 + 35, 2))
    full = c.chance(0.6)
    bottom = torch.lerp(c.uniform(26, 42), c.uniform(6, 8), full)
    share = (c.height - bottom) / (c.thickness - bottom).clamp_min(10)
    waist = radius * (1 + c.uniform(-0.5, 4) * (share.clamp(0, 1.2) - c.uniform(0.4, 0.9)).square())
    inside = ((waist + c.mottle(12, 40) - (c.x - centre).abs()) / 1.5).clamp(0, 1) * c.sound
    c.paint(inside * c.between(bottom, c.thickness + 12), c.dark + c.grain(130))
    c.shade(-c.dome(centre, radius * 1.2, 0.5) * full * c.between(-999, 0) * c.uniform(0, 0.5))
    c.mark(inside * c.between(bottom, c.thickness - 4))
    opened(c, inside * c.between(bottom, 999), full)


def opened(c: Canvas, gap: Tensor, full: Tensor | float) -> None:
    """Notes a gap that is open to the vitreous: the surface follows its floor."""
    c.outline(gap, 0)
    tissue = c.between(-1, c.thickness) * (gap < 0.5) > 0.5
    top = (c.height * tissue).amax(1, keepdim=True) + 0.5
    c.thickness = torch.where(top < c.thickness - 2, top, c.thickness)
    c.name(Finding.MACULAR_HOLE, (gap.sum(1, keepdim=True) / 20).clamp_max(1) * full)


def traction(c: Canvas) -> None:
    """The back of the vitreous still attached, pulling the surface up into a peak."""
    centre, grip, pull = c.place(0.85), c.log_uniform(3, 22), c.uniform(22, 85)
    away = ((c.x - centre).abs() - grip).clamp_min(0)
    tent = pull * (-away / c.uniform(6, 28)).exp() * c.sound
    c.swell(32, c.thickness - 3, tent)
    peak = c.thickness.gather(2, centre.long().clamp(0, c.width - 1))
    rise = c.uniform(20, 90) * (1 - (-away / c.uniform(25, 120)).exp())
    hyaloid = torch.maximum(peak + rise, c.thickness)
    line = c.between(hyaloid - 1, hyaloid + c.uniform(1.5, 4)) * (1 + 0.2 * c.wobble(6))
    c.paint(line.clamp(0, 1) * c.uniform(0.5, 1), c.tissue(c.uniform(0.35, 0.8)))
    cavity = c.dome(centre, grip + c.uniform(2, 10), 0.5) * pull * c.uniform(0.2, 0.45)
    middle = peak - 10 - pull * 0.45
    cyst = c.between(middle - cavity, middle + cavity) * c.chance(0.7)
    c.paint(cyst, c.fluid())
    c.outline(cyst, Outline.INTRARETINAL_FLUID)
    c.name(Finding.INTRARETINAL_FLUID, cyst.sum(1, keepdim=True) / 5)
    c.name(Finding.VITREOMACULAR_TRACTION, tent / 16)
    c.mark(c.between(c.thickness - tent, c.thickness + 3) * (tent > 12))


def scar(c: Canvas) -> None:
    """Layers that have lost their order."""
    middle = c.uniform(0, 1) ** 2 * 50 + 5
    reach = c.uniform(14, 40) * c.dome(c.place(), c.size(10, 140), 0.5) * c.sound
    patch = c.between(middle - reach, torch.minimum(middle + reach, c.thickness), 6)
    c.swell(0, c.thickness, blurred(reach, 41) * c.uniform(-1, 2).relu())
    c.warp(c.y + patch * c.uniform(4, 11) * c.mottle(20, 8), c.x + patch * 4 * c.mottle(8, 12))
    fill = c.tissue(c.uniform(0.3, 1) + c.uniform(0.05, 0.25) * c.mottle(7, 8))
    c.paint(patch * c.uniform(0.3, 1.1).clamp_max(1), fill)
    c.mark(patch * c.between(-4, 999))
    c.name(Finding.SUBRETINAL_MATERIAL, (reach / 20).clamp_max(0.5))


def fibrosis(c: Canvas) -> None:
    """A bright, lumpy slab in place of the outer retina, over a streaky choroid."""
    extent = (c.dome(c.place(), c.size(25, 190)) * c.uniform(1, 3)).clamp_max(1) * c.sound
    c.swell(6, 46, -extent * c.uniform(0, 28))
    lumps = 1 + c.uniform(0.1, 0.4) * c.wobble(35) + c.uniform(0, 0.15) * c.wobble(7)
    slab = extent * c.size(8, 60) * lumps.clamp_min(0.15)
    c.lift(3, slab, absorbed=c.uniform(0, 0.5))
    texture = c.uniform(0.04, 0.16) * c.mottle(5, 14) + c.uniform(0, 0.15) * c.mottle(25, 25)
    mass = c.between(c.uniform(-3, 5), slab + 10, c.uniform(1.5, 7)) * (3 * extent).clamp_max(1)
    c.paint(mass, c.tissue(c.uniform(0.55, 1.05) + texture))
    streaks = c.uniform(-0.7, 0.5) + c.uniform(0.1, 0.35) * (c.wobble(4) + c.wobble(20))
    c.shade(extent * c.between(-999, -1) * streaks.clamp(-1, 0.9))
    c.mark(mass)
    c.outline(mass * c.between(5, 999) * (slab > 2), Outline.SUBRETINAL_MATERIAL)
    c.name(Finding.SUBRETINAL_MATERIAL, slab / 8)


def fade_photoreceptors(c: Canvas, gap: Tensor, strength: Tensor) -> None:
    c.paint(c.between(gap + 9, gap + 26, 3) * strength, c.tissue(c.uniform(0.25, 0.55)))


def blurred(values: Tensor, width: int) -> Tensor:
    return torch.nn.functional.avg_pool1d(values, width, 1, width // 2, count_include_pad=False)


# Each kind with its share of the lesions drawn. Kinds that lift the retina come last, since the
# others rely on its layers lying at their usual heights.
LESIONS: dict[str, tuple[Callable[[Canvas], None], float]] = {
    "scar": (scar, 0.05),
    "atrophy": (atrophy, 0.06),
    "cysts": (cysts, 0.17),
    "swelling": (swelling, 0.05),
    "exudates": (exudates, 0.05),
    "membrane": (membrane, 0.04),
    "hole": (hole, 0.03),
    "traction": (traction, 0.03),
    "fibrosis": (fibrosis, 0.04),
    "subretinal": (subretinal, 0.09),
    "detachment": (detachment, 0.09),
    "mottling": (mottling, 0.06),
    "drusen": (drusen, 0.24),
}
