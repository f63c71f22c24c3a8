"""A site's own model, from its readers' decisions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

from scoring.detectors.manifest import Manifest, read_manifest
from scoring.detectors.metric import MetricMethod
from scoring.training.fitting import Recipe, Stage, fit, no_progress, spread_slices
from scoring.training.metric_fitting import LabelledEye, MetricRecipe, fit_metric
from scoring.volume import Volume

# These bound the memory of a run, however many scans a site has read.
MAX_HEALTHY_SLICES = 4000
MAX_HELD_OUT_SLICES = 3000
MAX_CONFIRMED_EYES = 2000
RATE = 1e-3


@dataclass(frozen=True)
class Confirmed:
    volume: Volume
    slices: tuple[int, ...] = ()
    """Those that a reader marked."""


def learn(
    healthy: Iterable[Volume],
    confirmed: Iterable[Confirmed],
    held_out: Iterable[Volume],
    destination: Path,
    *,
    start_from: Path,
    effort: float = 1.0,
    stage: Stage = no_progress,
) -> Manifest:
    """Refits the student on `healthy` eyes, and adds a metric detector that knows `confirmed`.

    `held_out` are healthy eyes of other patients, for the starting thresholds. `effort` scales the
    length of training.
    """
    thinned = (replace(v, pixels=v.pixels[spread_slices(range(len(v.pixels)))]) for v in healthy)
    normal = list(_up_to(thinned, MAX_HEALTHY_SLICES))
    calibration = list(_up_to(held_out, MAX_HELD_OUT_SLICES))
    taught = chain(
        (LabelledEye(volume, f"healthy {index}", None) for index, volume in enumerate(normal)),
        (
            LabelledEye(eye.volume, f"confirmed {index}", "confirmed", slices=eye.slices)
            for index, eye in zip(range(MAX_CONFIRMED_EYES), confirmed, strict=False)
        ),
    )
    with TemporaryDirectory(dir=destination.parent) as workspace:
        host = Path(workspace, "student")
        steps = ceil(effort * Recipe.student_steps)
        recipe = Recipe(start_from=start_from, head_steps=0, student_steps=steps)
        fit(normal, calibration, host, recipe, stage=stage)
        method = MetricMethod(read_manifest(host).network["teacher"], whole_scan=False, alone=False)
        epochs = min(20, max(4, 6000 / sum(len(volume.pixels) for volume in normal)))
        joined = MetricRecipe(method, ceil(effort * epochs), RATE, host, from_host=True)
        return fit_metric(taught, calibration, destination, joined, stage=stage)


def _up_to(volumes: Iterable[Volume], slices: int) -> Iterator[Volume]:
    for volume in volumes:
        yield volume
        slices -= len(volume.pixels)
        if slices <= 0:
            return
