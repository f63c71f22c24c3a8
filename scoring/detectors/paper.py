"""Reverse distillation as Aresta et al. published it: whole B-scans and no lesion head."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from scoring import flatten, quality
from scoring.detectors.distillation import severity, sum_of_maxima, summed_map
from scoring.detectors.outputs import Network, SliceOutputs
from scoring.quality import Status

_IMAGENET_MEAN, _IMAGENET_SPREAD = 114.5, 57.6


@dataclass(frozen=True)
class PaperMethod:
    """The fields are a bundle's `preprocessing`."""

    side: int = 256
    sigma: float = 4.0
    severity_floor: float = 0.0
    """The training scans' mean map value."""

    def prepare(self, squares: Tensor) -> Tensor:
        """Grey levels (N, side, side) -> the teacher's input."""
        return ((squares - _IMAGENET_MEAN) / _IMAGENET_SPREAD)[:, None]

    def anomaly_map(self, distances: tuple[Tensor, ...]) -> Tensor:
        return gaussian_blur(summed_map(distances, (self.side, self.side)), self.sigma)

    def analyse(
        self, pixels: Tensor, size: tuple[int, int], network: Network, maps: bool
    ) -> tuple[SliceOutputs, Tensor | None]:
        distances = network(self.prepare(flatten.resize(pixels, (self.side, self.side))))
        heat = self.anomaly_map(distances)
        score = sum_of_maxima(distances)
        # The paper has no gate. The measured checks are kept, so that a blank scan is never low.
        located = flatten.locate(pixels, size)
        findings = SliceOutputs(
            lesion=torch.zeros_like(score),
            novelty=score,
            burden=severity(heat, self.severity_floor),
            profile=score.new_zeros(len(score), 1),
            measures=quality.measure(located, flatten.to_band(flatten.cut_strip(located))),
            status=score.new_zeros(len(score), len(Status), 1),
        )
        if not maps:
            return findings, None
        return findings, F.interpolate(heat[:, None], pixels.shape[1:], mode="bilinear")[:, 0]


def gaussian_blur(maps: Tensor, sigma: float) -> Tensor:
    reach = round(4 * sigma)
    offsets = torch.arange(-reach, reach + 1, device=maps.device)
    kernel = (-0.5 * (offsets / sigma) ** 2).softmax(0).view(1, 1, 1, -1)
    padded = F.pad(maps[:, None], (reach,) * 4, mode="reflect")
    return F.conv2d(F.conv2d(padded, kernel), kernel.mT)[:, 0]
