"""Labelled folders as the fitting functions take them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from rich.progress import Progress

from scoring.errors import InputError
from scoring.labelled import Example, Source, list_sources, read_source
from scoring.readers import Refusal
from scoring.training.fitting import Stage, is_held_out
from scoring.training.metric_fitting import LabelledEye
from scoring.volume import Volume


def stages_on(bars: Progress) -> Stage:
    return lambda name, steps: partial(bars.advance, bars.add_task(name, total=steps))


class TrainingScans:
    """One site's folder, less the patients that `uses` turns down. It is read when it is needed."""

    def __init__(
        self,
        root: Path,
        stage: Stage,
        uses: Callable[[str], bool] = lambda patient: True,
        sources: list[Source] | None = None,
    ) -> None:
        self.root, self.stage, self.uses = root, stage, uses
        self.sources = sources or list_sources(root)
        self.normal_sources = [source for source in self.sources if source.normal]
        self.diseases = {source.label for source in self.sources if not source.normal}
        if not self.normal_sources:
            raise InputError(f"{root} has no NORMAL folder, and a model needs normal scans.")

    def normals(self, *, held_out: bool | None) -> Iterator[Volume]:
        """Those that set the thresholds, those to fit on or, with None, both."""
        for example in self._read(self.normal_sources):
            if held_out in (None, is_held_out(example.patient)):
                yield example.volume

    def taught(self, leave_out: Collection[str]) -> Iterator[LabelledEye]:
        for example in self._read([one for one in self.sources if one.label not in leave_out]):
            source, patient = example.source, example.patient
            if not (source.normal and is_held_out(patient)):
                disease = None if source.normal else source.label
                yield LabelledEye(example.volume, patient, disease, site=str(self.root))

    def _read(self, sources: Sequence[Source]) -> Iterator[Example]:
        advance = self.stage("Reading", len(sources))
        for source in sources:
            for result in read_source(source):
                if isinstance(result, Refusal):
                    raise InputError(f"{self.root / result.name}: {result.error}")
                if self.uses(result.patient):
                    yield result
            advance()


def check_left_out(leave_out: Collection[str], known: Collection[str]) -> None:
    if leave_out and not set(leave_out) < set(known):
        raise InputError(f"--leave-out takes some, not all, of these: {', '.join(sorted(known))}.")
