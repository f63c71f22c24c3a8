"""A batch of flattened B-scans to draw on, and the brushes.

Images are (N, ROWS, columns) with grey levels from 0 to 1. Values for each column are
(N, 1, columns) and values for each image (N, 1, 1), so that everything broadcasts. Heights are rows
above Bruch's membrane: the pigment epithelium lies at 0 to 6, the ellipsoid zone near 16, the outer
nuclear layer at 25 to 45, and the inner surface at `thickness`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields

import torch
from torch import Tensor
from torch.nn import functional as F

from scoring.findings import Finding
from scoring.flatten import ABOVE

DEPTH = 96
ROWS = ABOVE + DEPTH
UNKNOWN = -100
"""The status of a column that teaches nothing; torch's cross-entropy ignores it."""

Value = Tensor | float


@dataclass
class Canvas:
    image: Tensor
    speckle: Tensor
    """The scan's own noise without its layers, to give drawn tissue the same grain."""
    lesion: Tensor
    outlines: Tensor
    """The `Outline` of each pixel, or 0."""
    findings: Tensor
    """How plainly each column shows each finding, from 0 to 1: (N, len(Finding), columns)."""
    status: Tensor
    floor: Tensor
    """The row of Bruch's membrane."""
    thickness: Tensor
    raised: Tensor
    """How far the pigment epithelium is lifted off Bruch's membrane."""
    sound: Tensor
    """1 in columns whose layers were found, where a lesion can be drawn."""
    fovea: Tensor
    focus: Tensor
    """In advanced disease, the column around which all lesions gather; else negative."""
    dark: Tensor
    dim: Tensor
    bright: Tensor
    """The grey levels of the vitreous, the outer nuclear layer and the pigment epithelium."""

    def __len__(self) -> int:
        return len(self.image)

    def apply(self, draw: Callable[["Canvas"], None], where: Tensor) -> None:
        """Draws on the images for which `where` (N,) is true."""
        chosen = where.nonzero()[:, 0].to(self.image.device)
        if len(chosen) == 0:
            return
        names = [field.name for field in fields(self)]
        part = Canvas(*(getattr(self, name)[chosen] for name in names))
        draw(part)
        for name in names:
            getattr(self, name)[chosen] = getattr(part, name)

    @property
    def width(self) -> int:
        return self.image.shape[2]

    @property
    def x(self) -> Tensor:
        return torch.arange(self.width, device=self.image.device, dtype=torch.float32)

    @property
    def y(self) -> Tensor:
        return torch.arange(ROWS, device=self.image.device, dtype=torch.float32)[:, None]

    @property
    def height(self) -> Tensor:
        return self.floor - self.y

    def uniform(self, low: Value, high: Value, count: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(len(self), count, 1, device=self.image.device)

    def log_uniform(self, low: float, high: float, count: int = 1) -> Tensor:
        return self.uniform(math.log(low), math.log(high), count).exp()

    def chance(self, probability: float, count: int = 1) -> Tensor:
        return (self.uniform(0, 1, count) < probability).float()

    def sign(self) -> Tensor:
        return 2 * self.chance(0.5) - 1

    def place(self, foveal: float = 0.5) -> Tensor:
        """A column for a lesion, near the fovea with the given chance."""
        anywhere = torch.multinomial(self.sound[:, 0] + 1e-6, 1)[..., None].float()
        near = self.fovea + self.uniform(-1, 1) * self.log_uniform(4, 60)
        in_view = (near > 4) & (near < self.width - 4)
        alone = torch.where((self.chance(foveal) > 0) & in_view, near, anywhere)
        return torch.where(self.focus >= 0, self.focus + self.uniform(-35, 35), alone)

    def size(self, low: float, high: float) -> Tensor:
        """A lesion's size: mostly small, but in the upper half in advanced disease."""
        return torch.where(
            self.focus >= 0, self.uniform(high / 3, high), self.log_uniform(low, high)
        )

    def dome(self, centre: Value, half_width: Value, sharpness: Value = 1.0) -> Tensor:
        """1 at `centre`, falling to 0 at `half_width`; a sharpness of 0.5 is a half ellipse."""
        return (1 - ((self.x - centre) / half_width).square()).clamp_min(0) ** sharpness

    def wobble(self, wavelength: float) -> Tensor:
        """Smooth noise along the columns, of about unit size."""
        return self._noise(1, wavelength, rows=1)

    def mottle(self, rows: float, columns: float) -> Tensor:
        """Smooth noise over the image, of about unit size."""
        return self._noise(math.ceil(ROWS / rows) + 1, columns, rows=ROWS)

    def tone(self, share: Value) -> Tensor:
        """The grey level that lies `share` of the way from vitreous to pigment epithelium."""
        return self.dark + share * (self.bright - self.dark)

    def grain(self, from_above: int = 0) -> Tensor:
        return self.speckle.roll((from_above, 37), (1, 2)) * self.uniform(0.7, 1.3)

    def tissue(self, share: Value) -> Tensor:
        return self.tone(share) + self.grain(20)

    def fluid(self) -> Tensor:
        level = self.dark + self.uniform(-0.15, 0.6) * (self.dim - self.dark)
        return level + self.grain(110)

    def vitreous(self) -> Tensor:
        """The scan's own, from just above the retina, so that a gap filled with it has no seam."""
        above = (self.floor - self.thickness).amin(2, keepdim=True) - 4
        rows = (above - reflect(self.y, 24)).clamp(0, ROWS - 1).long()
        own = self.image.gather(1, rows.expand_as(self.image))
        return torch.where(own.mean(2, keepdim=True) > self.dark / 2, own, self.fluid())

    def between(self, low: Value, high: Value, softness: Value = 1.5) -> Tensor:
        height = self.height
        inside = (torch.minimum(height - low, high - height) / softness + 0.5).clamp(0, 1)
        return inside * torch.as_tensor((high - low) / softness).clamp(0, 1)

    def paint(self, where: Tensor, fill: Value) -> None:
        self.image = self.image + where * (fill - self.image)

    def shade(self, strength: Tensor) -> None:
        """Takes away a share of the light; a negative share adds some."""
        self.image = self.image - (self.image - self.dark).clamp_min(0) * strength

    def mark(self, where: Tensor) -> None:
        self.lesion = torch.maximum(self.lesion, where)

    def outline(self, where: Tensor, outline: int) -> None:
        self.outlines = self.outlines.masked_fill(where > 0.5, outline)

    def name(self, finding: Finding, plainness: Tensor) -> None:
        shown = self.findings[:, list(Finding).index(finding), None]
        shown.copy_(torch.maximum(shown, plainness.clamp(0, 1)))

    def label(self, where: Tensor, status: int) -> None:
        self.status = self.status.masked_fill(where, status)

    def warp(self, rows: Tensor, columns: Tensor | None = None) -> None:
        """Each pixel takes its value from the given position."""
        rows = _fold(rows, ROWS - 1)
        across, down = torch.broadcast_tensors(self.x if columns is None else columns, rows)
        grid = torch.stack([across / (self.width - 1), down / (ROWS - 1)], 3) * 2 - 1
        layers = torch.stack([self.image, self.lesion], 1)
        # Bilinear sampling would blur just what moved, and the network would look for the blur.
        moved = F.grid_sample(layers, grid, "bicubic", "border", align_corners=True)
        self.image, self.lesion = moved[:, 0], moved[:, 1].clamp(0, 1)
        self.outlines = self.outlines.gather(1, down.round().long())

    def lift(self, level: Value, gap: Tensor, absorbed: Value = 0.0) -> Tensor:
        """Raises what lies above `level` by `gap`, and returns the space that opens.

        The nuclear layer gives way by the share `absorbed`, so that the surface rises less.
        """
        height = self.height
        given = (gap * absorbed).clamp(0, 22)
        above_gap = height - level - gap
        squeeze = given * ((above_gap - 12) / (44 - given)).clamp(0, 1)
        moved = torch.minimum(gap, (height - level).clamp_min(0)) - squeeze
        self.warp(self.y + moved)
        self.thickness = (
            self.thickness + gap - given * ((self.thickness - level - 12) / 44).clamp(0, 1)
        )
        return self.between(level, level + gap)

    def swell(self, low: Value, high: Value, extra: Tensor) -> None:
        """Stretches the layers between two heights by `extra` rows, or thins them if negative."""
        span = torch.as_tensor(high - low).clamp_min(4)
        extra = torch.maximum(extra, -0.9 * span)
        self.warp(self.y + extra * ((self.height - low) / (span + extra)).clamp(0, 1))
        self.thickness = self.thickness + extra * ((self.thickness - low) / span).clamp(0, 1)

    def _noise(self, knots: int, wavelength: float, rows: int) -> Tensor:
        shape = (len(self), 1, knots, math.ceil(self.width / wavelength) + 1)
        noise = torch.randn(shape, device=self.image.device)
        return F.interpolate(noise, (rows, self.width), mode="bicubic")[:, 0]


def reflect(position: Tensor, span: Value) -> Tensor:
    """Folds any position into 0 to `span`, as between two mirrors."""
    return span - (position.remainder(2 * span) - span).abs()


def _fold(rows: Tensor, last: int) -> Tensor:
    """Rows past either end repeat the background there, never the retina."""
    inside = rows.clamp(0, last)
    return inside - (rows - inside).sign() * reflect((rows - inside).abs(), 40)
