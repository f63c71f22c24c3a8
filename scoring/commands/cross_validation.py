"""Fourfold cross-validation of the metric detector, for `evaluate`."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from rich.progress import Progress

from scoring.commands.fit import metric_recipe
from scoring.commands.training_scans import TrainingScans, check_left_out, stages_on
from scoring.evaluation.collect import Collection
from scoring.evaluation.masks import MaskFolder
from scoring.labelled import Example, Source, read_source
from scoring.scorer import Scorer
from scoring.training.metric_fitting import fit_metric

FOLDS = 4


def assign_folds(scans: Iterable[tuple[str, str]], seed: int) -> dict[str, int]:
    """From each scan's class and patient to each patient's fold, with classes spread evenly."""
    members = defaultdict(set)
    for label, patient in scans:
        members[label].add(patient)
    folds: dict[str, int] = {}
    for _, patients in sorted(members.items()):
        for patient in Random(seed).sample(sorted(patients), len(patients)):
            folds.setdefault(patient, len(folds) % FOLDS)
    return folds


def cross_validate(
    options: Namespace, sources: list[Source], masks: MaskFolder | None, bars: Progress
) -> Collection:
    """Each scan is scored by a model that was fitted without its patient."""
    stage = stages_on(bars)
    recipe = metric_recipe(options.cross_validate, options, options.model)
    check_left_out(options.leave_out, {source.label for source in sources if not source.normal})

    def examples() -> Iterator[Example]:
        return (one for each in sources for one in read_source(each) if isinstance(one, Example))

    folds = assign_folds(((one.source.label, one.patient) for one in examples()), options.seed)
    collection = Collection(Scorer(recipe.host, options.device), masks)
    with TemporaryDirectory() as workspace:
        for fold in range(FOLDS):
            others = {patient for patient, own in folds.items() if own != fold}
            scans = TrainingScans(options.root, stage, others.__contains__, sources)
            bundle = Path(workspace, f"{options.cross_validate}-fold-{fold + 1}")
            taught, healthy = scans.taught(options.leave_out), scans.normals(held_out=True)
            fit_metric(taught, healthy, bundle, recipe, device=options.device, stage=stage)
            collection.scorer = Scorer(bundle, options.device)
            for example in examples():
                if folds[example.patient] == fold:
                    collection.add(example.source, example)
    return collection
