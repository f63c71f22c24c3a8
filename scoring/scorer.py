"""Scores eyes with a model bundle."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from scoring import neighbours, quality
from scoring.assessment import Assessment, Fault
from scoring.detectors.bundle import INT8_FILE, load_network, method_of
from scoring.detectors.fallback import FallingBack
from scoring.detectors.manifest import STARTER, open_bundle
from scoring.detectors.metric import METRIC_INT8_FILE, MetricMethod, Outliers
from scoring.detectors.outputs import Method
from scoring.detectors.runtime import CpuRuntime, CudaRuntime, Runtime
from scoring.errors import InputError
from scoring.flatten import standard_size
from scoring.volume import Volume


class Scorer:
    """Runs in half precision on a GPU if there is one, else in int8 on the CPU.

    Unless `device` names the GPU, the CPU takes any eye that the GPU fails on.
    `exact` asks for float32 on the CPU, the reference for the faster paths.
    """

    def __init__(
        self, bundle: Path = STARTER, device: str | None = None, *, exact: bool = False
    ) -> None:
        bundle, chosen = Path(bundle), choose_device("cpu" if exact else device)
        runtime = _runtime if device else _runtime_with_reserve
        self.manifest = open_bundle(bundle)
        self.runtime = runtime(
            method_of(self.manifest),
            partial(load_network, bundle, self.manifest),
            None if exact else bundle / INT8_FILE,
            chosen,
        )
        settings = self.manifest.network.get("metric")
        self.metric = MetricMethod(**settings) if settings else None
        if self.metric:
            int8 = None if exact else bundle / METRIC_INT8_FILE
            self.embedder = runtime(self.metric, partial(self.metric.load, bundle), int8, chosen)
            self.outliers = Outliers.load(bundle, self.metric.neighbours)

    def assess(self, volume: Volume, maps: bool = True) -> Assessment:
        pixels = volume.pixels
        if pixels.ndim != 3 or pixels.dtype != np.uint8 or pixels.size == 0:
            raise InputError("A volume's pixels must be uint8, shaped slices x rows x columns.")
        size = standard_size(pixels.shape[1], pixels.shape[2], volume.spacing)
        findings, heat = self.runtime.run(pixels, size, maps)
        lesion, novelty, burden, profiles, measures, status = (part.numpy() for part in findings)

        faults = quality.slice_faults(measures, status, lesion)
        gap_mm = neighbours.slice_gap_mm(len(pixels), volume.spacing.slice_mm)
        reason = quality.ungradable_reason(faults, gap_mm)
        if volume.non_macular:
            reason = f"{Fault.NON_MACULAR}."
        if volume.discontinuous:
            reason = f"{Fault.DISCONTINUOUS}."

        trusted = np.array([fault is None for fault in faults])
        lesion = lesion - neighbours.discounts(
            profiles, trusted, neighbours.repeats(pixels), gap_mm
        )
        if self.metric:
            (embeddings,), _ = self.embedder.run(pixels, size, maps=False)
            outlying = self.metric.weight * self.outliers.log_factor(embeddings.numpy())
            rest = 0 if self.metric.alone else 1
            lesion, novelty = rest * lesion, rest * novelty + outlying
        if reason is None:
            novelty = np.where([fault in quality.EMPTY for fault in faults], 0, novelty)
        scores = lesion + novelty
        thresholds = self.manifest.thresholds_for(len(pixels))
        # Disease may be why flattening failed, so such a slice never passes for healthy.
        failed = np.array([fault is Fault.NOT_FLATTENED for fault in faults])
        scores = np.where(failed, np.maximum(scores.astype(float), thresholds.borderline), scores)
        if not np.isfinite(scores).all():
            raise ArithmeticError("The model gave a score that is not a number.")
        score = float(scores.max())
        return Assessment(
            score=score,
            slice_scores=tuple(scores.tolist()),
            slice_burdens=tuple(burden.tolist()),
            slice_faults=tuple(fault and f"{fault}." for fault in faults),
            band=thresholds.band(score, gradable=reason is None),
            reason=reason,
            maps=heat,
        )


def choose_device(name: str | None) -> torch.device:
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if name != "cpu" else []
    known = ["cpu", *(["cuda"] if gpus else []), *gpus]
    if name not in known:
        raise InputError(f"There is no device {name} here. Choose from: {', '.join(known)}.")
    return torch.device(name)


def _runtime_with_reserve(
    method: Method, network: Callable[[], nn.Module], int8: Path | None, device: torch.device
) -> Runtime:
    on = partial(_runtime, method, network, int8)
    if device.type == "cpu":
        return on(device)
    return FallingBack(partial(on, device), partial(on, torch.device("cpu")))


def _runtime(
    method: Method, network: Callable[[], nn.Module], int8: Path | None, device: torch.device
) -> Runtime:
    if device.type == "cuda":
        return CudaRuntime(method, network(), device)
    if int8 is None or not int8.exists():
        return CpuRuntime(method, network())
    from scoring.detectors.int8 import load_int8

    return CpuRuntime(method, load_int8(int8))
