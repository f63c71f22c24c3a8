"""The default method: the lesion head and the student, on the flattened band."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from scoring import flatten, quality
from scoring.detectors.outputs import Network, SliceOutputs
from scoring.quality import Status


@dataclass(frozen=True)
class FlattenedMethod:
    """The fields are a bundle's `preprocessing`."""

    lesion_cells: int = 16
    novelty_cells: int = 24
    """Each part of the score is a mean over this many of its strongest cells."""
    novelty_weight: float = 0.4
    novelty_knee: float = 5.0
    novelty_slope: float = 1.2
    """Past the knee, novelty counts this much more, so that it can raise a flag on its own."""
    offset: float = 6.0
    """Puts a typical healthy slice near zero."""

    def analyse(
        self, pixels: Tensor, size: tuple[int, int], network: Network, maps: bool
    ) -> tuple[SliceOutputs, Tensor | None]:
        located = flatten.locate(pixels, size)
        bands = flatten.to_band(flatten.cut_strip(located))
        return self.weigh(located, bands, network(bands), (pixels.shape[1], pixels.shape[2]), maps)

    def weigh(
        self,
        located: flatten.Located,
        bands: Tensor,
        outputs: tuple[Tensor, ...],
        shape: tuple[int, int],
        maps: bool,
    ) -> tuple[SliceOutputs, Tensor | None]:
        """`outputs` are the network's, and `shape` is the scan's own rows and columns."""
        logits, novelty, status = outputs
        status = status.softmax(1)

        # The disc is unlike any macula, and a band's outermost cells see the network's padding.
        off_disc = 1 - F.max_pool1d(status[:, Status.DISC, None], 3, 1, 1)
        novelty = novelty * F.interpolate(off_disc, scale_factor=2.0, mode="linear")
        novelty = F.pad(novelty[:, 1:-1, 1:-1], (1, 1, 1, 1))

        spread = F.avg_pool2d(novelty[:, None], 3, 1, 1)
        fused = logits + self._weighted(
            F.interpolate(spread, scale_factor=2.0, mode="bilinear")[:, 0]
        )
        (rows, columns), height = shape, located.images.shape[1]
        cell_areas = flatten.cell_heights(logits.shape[1], bands.device)[:, None] * (
            rows / height * columns / logits.shape[2]
        )
        abnormal = F.threshold((fused - 2).sigmoid(), 0.05, 0)
        findings = SliceOutputs(
            lesion=_top_mean(logits, self.lesion_cells) + self.offset,
            novelty=self._weighted(_top_mean(novelty, self.novelty_cells)),
            burden=(abnormal * cell_areas).sum((1, 2)),
            profile=logits.amax(1),
            measures=quality.measure(located, bands),
            status=status,
        )
        if not maps:
            return findings, None
        heat = F.softplus(fused + self.offset)
        return findings, flatten.unflatten(heat, located.epithelium, height, shape)

    def _weighted(self, novelty: Tensor) -> Tensor:
        beyond = (novelty - self.novelty_knee).clamp_min(0)
        return self.novelty_weight * novelty + self.novelty_slope * beyond


def _top_mean(cells: Tensor, count: int) -> Tensor:
    return cells.flatten(1).topk(count, sorted=False).values.mean(1)
