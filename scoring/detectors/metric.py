"""Metric learning with a local outlier factor (Suzuki and Suzuki 2020), as a part of the score.

A network taught to tell normal scans from known diseases places each slice on a sphere. A slice is
abnormal if it is an outlier there to every site's normal scans, be its disease known or not.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from scoring import flatten
from scoring.detectors.outputs import Network
from scoring.detectors.paper import PaperMethod

METRIC_FILE = "metric.safetensors"
METRIC_INT8_FILE = "metric-int8.onnx"
GROUP_PREFIX = "normals."


@dataclass(frozen=True)
class MetricMethod:
    """The fields are a bundle's `network["metric"]`."""

    backbone: str
    whole_scan: bool
    """The published view, a 224-pixel square of the B-scan, in place of the flattened band."""
    alone: bool
    """Whether this is the whole score. The rest of the model still gates and draws the heat."""
    weight: float = 8.0
    neighbours: int = 20

    def view(self, pixels: Tensor, size: tuple[int, int]) -> Tensor:
        if self.whole_scan:
            return PaperMethod().prepare(flatten.resize(pixels, (224, 224)))
        return flatten.to_band(flatten.cut_strip(flatten.locate(pixels, size)))

    def analyse(
        self, pixels: Tensor, size: tuple[int, int], network: Network, maps: bool
    ) -> tuple[tuple[Tensor, ...], None]:
        return network(self.view(pixels, size)), None

    def build(self, *, pretrained: bool) -> "Embedder":
        from scoring.detectors.network import load_teacher

        level = 4 if self.whole_scan else 3
        return Embedder(
            load_teacher(self.backbone, (level,), pretrained=pretrained), self.whole_scan
        )

    def load(self, bundle: Path) -> "Embedder":
        network, stored = self.build(pretrained=False), load_file(bundle / METRIC_FILE)
        network.load_state_dict({k: v for k, v in stored.items() if not k.startswith(GROUP_PREFIX)})
        return network.eval()


class Embedder(nn.Module):
    """Views -> (unit vectors (N, D),)."""

    def __init__(self, backbone: nn.Module, mean_only: bool) -> None:
        super().__init__()
        self.backbone, self.mean_only = backbone, mean_only

    def forward(self, views: Tensor) -> tuple[Tensor]:
        features = self.backbone(views)[-1].float()
        pooled = F.normalize(features.mean((2, 3)))
        if self.mean_only:
            return (pooled,)
        # A mean over the band would wash out one small lesion.
        return (F.normalize(torch.cat([pooled, F.normalize(features.amax((2, 3)))], 1)),)


class Outliers:
    def __init__(self, groups: Iterable[NDArray[np.float32]], neighbours: int) -> None:
        from sklearn.neighbors import LocalOutlierFactor

        self.groups = [
            LocalOutlierFactor(min(neighbours, len(group) - 1), novelty=True).fit(group)
            # Copies of one scan would make a point of infinite density.
            for group in (np.unique(group, axis=0) for group in groups)
        ]

    @staticmethod
    def load(bundle: Path, neighbours: int) -> "Outliers":
        stored = load_file(bundle / METRIC_FILE)
        groups = (v.float().numpy() for k, v in stored.items() if k.startswith(GROUP_PREFIX))
        return Outliers(groups, neighbours)

    def log_factor(self, embeddings: NDArray[np.float32]) -> NDArray[np.float32]:
        """About zero among any one group's normal scans, and higher away from all of them."""
        factors = [-group.score_samples(embeddings) for group in self.groups]
        return np.asarray(np.log(np.min(factors, axis=0)), np.float32)
