"""Runs the examiner beside a model that has the starter's trunk."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from scoring import quality
from scoring.detectors.flattened import FlattenedMethod
from scoring.detectors.manifest import Manifest
from scoring.detectors.outputs import SliceOutputs
from scoring.detectors.runtime import Found, Maps, Runtime
from scoring.examination import Examination
from scoring.examiner import loading
from scoring.examiner.conclusions import conclude
from scoring.examiner.heads import Heads
from scoring.examiner.method import ExaminingMethod, Traces
from scoring.examiner.release import WEIGHTS
from scoring.framing import Frame
from scoring.volume import Volume


class Examiner:
    def __init__(self, runtime: Callable[..., Runtime], model: Path, manifest: Manifest) -> None:
        """`runtime` makes one from a method, and the loaders of its network and of that in int8."""
        loading.check_installed()
        self.heads = Heads.shipped()
        self.runtime = runtime(
            ExaminingMethod(FlattenedMethod(**manifest.preprocessing)),
            partial(loading.load_examining, model, manifest, WEIGHTS),
            partial(loading.load_examining_int8, model, WEIGHTS),
        )

    def examine(self, volume: Volume, frame: Frame, maps: bool) -> tuple[Examination, Found, Maps]:
        """Also gives the model's own outputs and heat, which come from the same pass."""
        found, heat = self.runtime.run(frame.pixels, frame.size, maps)
        count = len(SliceOutputs._fields)
        scored, traces = SliceOutputs(*found[:count]), Traces(*found[count:])
        status = scored.status.numpy()
        faults = quality.slice_faults(scored.measures.numpy(), status, scored.lesion.numpy())
        return conclude(volume, frame, traces, status, faults, self.heads), scored, heat
