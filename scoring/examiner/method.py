"""Scores and examines each slice in one pass over the trunk."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from scoring import flatten
from scoring.detectors.flattened import FlattenedMethod
from scoring.detectors.outputs import Network
from scoring.examiner.lines import trace
from scoring.examiner.network import (
    OUTLINED,
    ROWS,
    outline_logits,
    to_cells,
)
from scoring.flatten import ABOVE, STRIP_ROWS, Located


class Traces(NamedTuple):
    """What the examiner sees in each slice, before slices are weighed together."""

    lines: Tensor
    """In standard rows of the scan, (N, LINES, columns of cells)."""
    certainty: Tensor
    """From 0 to 1, for each point of each line."""
    labels: Tensor
    """Shaped like the pixels, with each of `OUTLINED`."""
    fovea: Tensor
    """The logit that the fovea is in each of some columns."""
    features: Tensor


@dataclass(frozen=True)
class ExaminingMethod:
    """Its network takes bands and cells, and gives what `Examining` does."""

    scoring: FlattenedMethod

    def analyse(
        self, pixels: Tensor, size: tuple[int, int], network: Network, maps: bool
    ) -> tuple[tuple[Tensor, ...], Tensor | None]:
        located = flatten.locate(pixels, size)
        strips = flatten.cut_strip(located, ABOVE, ROWS - ABOVE)
        bands = flatten.to_band(strips[:, :STRIP_ROWS])
        *scored, coarse, lines, outlines, signs, hidden = network(bands, to_cells(strips))
        shape = pixels.shape[1], pixels.shape[2]
        found, heat = self.scoring.weigh(located, bands, tuple(scored), shape, maps)

        rows, certainty = trace(lines)
        level = F.avg_pool1d(located.epithelium[:, None], 2)
        in_scan = rows + (level - ABOVE)
        top, bottom = (F.avg_pool1d(edge[:, None], 2) for edge in (located.top, located.bottom))
        seen = (in_scan > top) & (in_scan < bottom - 1) & (rows > 1) & (rows < ROWS - 2)
        traces = Traces(
            lines=in_scan,
            certainty=certainty * seen,
            labels=_paint(outlines, rows, located, shape),
            fovea=signs[:, -1].amax(1),
            features=pooled(scored[0], coarse, outlines, signs, hidden),
        )
        return (*found, *traces), heat


def pooled(
    lesion: Tensor, coarse: Tensor, outlines: Tensor, signs: Tensor, hidden: Tensor
) -> Tensor:
    """What the heads read, (N, features). It starts with the logit of each finding's sign."""
    columns = signs[:, :-1].amax(2)
    heat = F.max_pool2d(lesion[:, None], 4).sigmoid()
    weighted = (coarse * heat).flatten(2)
    parts = (
        columns.topk(2).values.mean(2),
        columns.topk(6).values.mean(2),
        outlines.unflatten(1, (len(OUTLINED), -1)).flatten(2).amax(2),
        lesion.flatten(1).topk(16, sorted=False).values.mean(1, keepdim=True),
        hidden.flatten(2).amax(2),
        weighted.amax(2),
        weighted.sum(2) / (heat.sum((2, 3)) + 1),
    )
    return torch.cat(parts, 1)


def _paint(outlines: Tensor, rows: Tensor, located: Located, shape: tuple[int, int]) -> Tensor:
    """Outlines on the scan's own pixels. All lie between the surface and the epithelium."""
    labels = torch.zeros((len(outlines), *shape), dtype=torch.uint8, device=outlines.device)
    chosen: Tensor | slice = slice(None)
    if not outlines.is_cuda:  # Most slices have nothing to outline, but a graph cannot skip them.
        chosen = outlines.flatten(1).amax(1) > 0
        if not chosen.any():
            return labels
    logits = outline_logits(outlines[chosen])
    best = logits.amax(1, keepdim=True)
    kinds = torch.stack([(logits[:, i] == best[:, 0]).byte() * k for i, k in enumerate(OUTLINED)])
    size = (ROWS, shape[1])
    kind = F.interpolate(kinds.amax(0)[:, None], size, mode="nearest-exact")[:, 0]
    inside = F.interpolate(best, size, mode="bilinear")[:, 0] > 0
    surface, epithelium, _ = F.interpolate(rows[chosen], shape[1], mode="linear").split(1, 1)
    strip_rows = torch.arange(ROWS, device=labels.device, dtype=torch.float32)[:, None]
    inside &= (strip_rows > surface) & (strip_rows < epithelium - 4)
    level = F.interpolate(located.epithelium[chosen][:, None], shape[1], mode="linear")[:, 0]
    strips = F.pad(kind * inside, (0, 0, 1, 1))
    labels[chosen] = flatten.lay_back(strips, level, located.images.shape[1], shape[0])
    return labels
