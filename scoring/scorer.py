"""Scores eyes with a model bundle, and examines them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from scoring import neighbours, quality
from scoring.assessment import Assessment, Fault, concerns_of
from scoring.detectors.bundle import INT8_FILE, load_network, method_of
from scoring.detectors.fallback import runtime_on
from scoring.detectors.manifest import STARTER, open_bundle
from scoring.detectors.metric import METRIC_INT8_FILE, MetricMethod, Outliers
from scoring.detectors.outputs import Network
from scoring.detectors.runtime import Runtime
from scoring.errors import InputError
from scoring.examination import Examination
from scoring.examiner.examiner import Examiner
from scoring.examiner.loading import shares_trunk
from scoring.framing import frame_of
from scoring.volume import Pixels, Volume


class Scorer:
    """Runs in half precision on a GPU if there is one, else in int8 on the CPU.

    Unless `device` names the GPU, the CPU takes any eye that the GPU fails on.
    `exact` asks for float32 on the CPU, the reference for the faster paths.
    """

    def __init__(
        self, bundle: Path = STARTER, device: str | None = None, *, exact: bool = False
    ) -> None:
        bundle = Path(bundle)
        runtime = partial(runtime_on, choose_device("cpu" if exact else device), not device, exact)
        self.manifest = open_bundle(bundle)
        self.runtime: Runtime | None = None
        """None where the examiner's pass gives this model's outputs too."""
        if shares_trunk(bundle, self.manifest):
            self.examiner = Examiner(runtime, bundle, self.manifest)
        else:
            self.examiner = Examiner(runtime, STARTER, open_bundle(STARTER))
            network = partial(load_network, bundle, self.manifest)
            self.runtime = runtime(method_of(self.manifest), network, _int8(bundle / INT8_FILE))
        settings = self.manifest.network.get("metric")
        self.metric = MetricMethod(**settings) if settings else None
        if self.metric:
            int8 = _int8(bundle / METRIC_INT8_FILE)
            self.embedder = runtime(self.metric, partial(self.metric.load, bundle), int8)
            self.outliers = Outliers.load(bundle, self.metric.neighbours)

    def examine(self, volume: Volume | Pixels) -> Examination:
        """Names and measures without scoring, as for a scan that has its score already."""
        volume = _checked(volume)
        return self.examiner.examine(volume, frame_of(volume.pixels, volume.spacing), False)[0]

    def assess(self, volume: Volume | Pixels, maps: bool = True) -> Assessment:
        """A bare array is one B-scan or a stack of them, without spacing."""
        volume = _checked(volume)
        frame = frame_of(volume.pixels, volume.spacing)
        pixels, size = frame.pixels, frame.size
        examination, found, heat = self.examiner.examine(volume, frame, maps and not self.runtime)
        if self.runtime:
            found, heat = self.runtime.run(pixels, size, maps)
        lesion, novelty, burden, profiles, measures, status = (part.numpy() for part in found)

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
        slice_faults = tuple(fault and f"{fault}." for fault in faults)
        concerns = concerns_of(examination, slice_faults)
        return Assessment(
            score=score,
            slice_scores=tuple(scores.tolist()),
            slice_burdens=tuple(burden.tolist()),
            slice_faults=slice_faults,
            band=thresholds.band(score, gradable=reason is None, concerns=concerns),
            reason=reason,
            maps=None if heat is None else frame.restored(heat),
            examination=examination,
        )


def choose_device(name: str | None) -> torch.device:
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if name != "cpu" else []
    known = ["cpu", *(["cuda"] if gpus else []), *gpus]
    if name not in known:
        raise InputError(f"There is no device {name} here. Choose from: {', '.join(known)}.")
    return torch.device(name)


def _checked(scan: Volume | Pixels) -> Volume:
    if isinstance(scan, np.ndarray):
        scan = Volume(scan[None] if scan.ndim == 2 else scan)
    if scan.pixels.ndim != 3 or scan.pixels.dtype != np.uint8 or scan.pixels.size == 0:
        raise InputError("A volume's pixels must be uint8, shaped slices x rows x columns.")
    return scan


def _int8(path: Path) -> Callable[[], Network] | None:
    def load() -> Network:
        from scoring.detectors.int8 import load_int8

        return load_int8(path)

    return load if path.exists() else None
