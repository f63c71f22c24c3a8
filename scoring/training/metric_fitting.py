"""Fits the metric detector on labelled scans and adds it to a model."""

import hashlib
import math
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from scoring import flatten
from scoring.detectors import bundle
from scoring.detectors.int8 import compile_int8, load_int8
from scoring.detectors.manifest import STARTER, Manifest
from scoring.detectors.metric import (
    GROUP_PREFIX,
    METRIC_FILE,
    METRIC_INT8_FILE,
    Embedder,
    MetricMethod,
)
from scoring.errors import InputError
from scoring.framing import frame_of
from scoring.scorer import Scorer, choose_device
from scoring.training.fitting import MIN_SLICES, Stage, no_progress, spread_slices
from scoring.training.metric_loops import BATCH, steps_in_epoch, train_embedder
from scoring.training.starting_thresholds import with_starting_thresholds
from scoring.volume import Volume

MAX_GROUP = 5000
VALIDATION_SHARE = 0.15
SLICES_PER_DISEASED_EYE = 3


@dataclass(frozen=True)
class LabelledEye:
    volume: Volume
    patient: str
    disease: str | None
    """None for a normal scan."""
    site: str = ""
    slices: tuple[int, ...] = ()
    """Where the disease is. If empty, the slices that the model scores highest are taken."""


@dataclass(frozen=True)
class MetricRecipe:
    method: MetricMethod
    epochs: int
    rate: float
    host: Path = STARTER
    """The model that the detector is added to."""
    from_host: bool = False
    """Start from the host's trunk, not from ImageNet."""
    seed: int = 0
    about: str = ""


PRESETS = {
    "metric": MetricRecipe(MetricMethod("resnet18.a1_in1k", False, alone=True), 20, 3e-4),
    "suzuki": MetricRecipe(MetricMethod("densenet201.tv_in1k", True, alone=True), 20, 1e-3),
}


def fit_metric(
    taught: Iterable[LabelledEye],
    held_out: Iterable[Volume],
    destination: Path,
    recipe: MetricRecipe,
    *,
    device: str | None = None,
    stage: Stage = no_progress,
) -> Manifest:
    """`held_out` are healthy scans of other patients, which set the starting thresholds."""
    chosen, method = choose_device(device), recipe.method
    with bundle.building(destination, recipe.seed, chosen) as folder:
        host = Scorer(recipe.host, device)
        if host.manifest.preset != bundle.DEFAULT:
            raise InputError("The metric detector can only join a model of the default preset.")
        network = _starting_network(recipe, host.manifest).to(chosen)
        views, labels, patients = _views(taught, host, method, chosen)
        names = sorted(set(labels))
        classes = torch.tensor([names.index(label) for label in labels], device=chosen)
        validating = _validation_slices(labels, patients).to(chosen)
        steps = recipe.epochs * steps_in_epoch(int((~validating).sum()))
        history = train_embedder(
            network,
            views,
            classes,
            validating,
            epochs=recipe.epochs,
            rate=recipe.rate,
            advance=stage("Fitting the metric detector", steps),
        )
        groups = [views[classes == index] for index, (normal, _) in enumerate(names) if normal]
        _write_detector(folder, network, groups, method, examples=views)

        for name in (bundle.WEIGHTS_FILE, bundle.INT8_FILE):
            shutil.copyfile(recipe.host / name, folder / name)
        record = {
            "normal_bscans": sum(normal for normal, _ in labels),
            "diseased_bscans": dict(Counter(name for normal, name in labels if not normal)),
            "normal_groups": len(groups),
            "validation_losses": [round(loss, 4) for loss in history],
            **{key: getattr(recipe, key) for key in ("rate", "from_host", "seed", "about")},
        }
        shape = replace(method, backbone=bundle.architecture(method.backbone))
        manifest = replace(
            host.manifest,
            name=destination.name,
            network=host.manifest.network | {"metric": asdict(shape)},
            provenance={"fits": [*host.manifest.provenance["fits"], record]},
        )
        bundle.seal(folder, manifest)
        return bundle.seal(folder, with_starting_thresholds(Scorer(folder, device), held_out))


def _starting_network(recipe: MetricRecipe, host: Manifest) -> Embedder:
    network = recipe.method.build(pretrained=not recipe.from_host)
    if recipe.from_host:
        network.backbone.load_state_dict(
            bundle.load_network(recipe.host, host).teacher.state_dict()
        )
    return network


def _views(
    taught: Iterable[LabelledEye], host: Scorer, method: MetricMethod, device: torch.device
) -> tuple[Tensor, list[tuple[bool, str]], list[str]]:
    """Each slice's view, its class as (normal, site or disease), and its patient."""
    views: list[Tensor] = []
    labels: list[tuple[bool, str]] = []
    patients: list[str] = []
    for scan in taught:
        frame = frame_of(scan.volume.pixels, scan.volume.spacing)
        pixels = torch.from_numpy(frame.pixels[_telling_slices(scan, host)]).to(device)
        views.append(method.view(pixels, (frame.size[0], flatten.COLUMNS)).half())
        labels += [(scan.disease is None, scan.disease or scan.site)] * len(pixels)
        patients += [scan.patient] * len(pixels)
    normals = Counter(site for normal, site in labels if normal)
    if len(labels) == normals.total() or min(normals.values(), default=0) < MIN_SLICES:
        raise InputError(
            f"The metric detector needs diseased scans, and {MIN_SLICES} normal B-scans from each "
            f"site. It has {len(labels) - normals.total()} diseased and {normals.total()} normal."
        )
    return torch.cat(views), labels, patients


def _telling_slices(scan: LabelledEye, host: Scorer) -> list[int]:
    count = len(scan.volume.pixels)
    if scan.disease is None or count == 1:
        return spread_slices(range(count))
    if scan.slices:
        return spread_slices(scan.slices)
    # Most slices of a diseased eye look healthy, and would teach the wrong thing.
    found = host.assess(scan.volume, maps=False)
    ranked = sorted(
        range(count), key=lambda i: (bool(found.slice_faults[i]), -found.slice_scores[i])
    )
    return ranked[:SLICES_PER_DISEASED_EYE]


def _validation_slices(labels: Sequence[tuple[bool, str]], patients: Sequence[str]) -> Tensor:
    """Whole patients, some from each class."""
    members = defaultdict(set)
    for label, patient in zip(labels, patients, strict=True):
        members[label].add(patient)
    chosen: set[str] = set()
    for group in members.values():
        shuffled = sorted(group, key=lambda one: hashlib.blake2b(ascii(one).encode()).digest())
        chosen.update(shuffled[: math.ceil(VALIDATION_SHARE * len(group))])
    validating = [patient in chosen for patient in patients]
    if {label for label, out in zip(labels, validating, strict=True) if not out} != set(labels):
        raise InputError("The metric detector needs scans of two patients or more in each class.")
    return torch.tensor(validating)


@torch.no_grad()
def _write_detector(
    folder: Path, network: Embedder, groups: list[Tensor], method: MetricMethod, examples: Tensor
) -> None:
    embed = network
    if not method.whole_scan:
        sample = examples[torch.randperm(len(examples))[: 6 * BATCH]].float().split(BATCH)
        compile_int8(network.cpu(), zip(sample), folder / METRIC_INT8_FILE)
        embed = load_int8(folder / METRIC_INT8_FILE)  # type: ignore[assignment]
        groups = [group.cpu() for group in groups]
    tensors = bundle.storable(network.state_dict())
    for index, group in enumerate(groups):
        parts = group[torch.randperm(len(group))[:MAX_GROUP]].split(BATCH)
        embeddings = torch.cat([embed(part.float())[0] for part in parts])
        tensors[f"{GROUP_PREFIX}{index}"] = embeddings.cpu()
    (folder / METRIC_FILE).write_bytes(save(tensors))
