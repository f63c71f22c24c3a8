"""Fits a model on normal scans and writes its bundle."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scoring import flatten
from scoring.assessment import Thresholds
from scoring.detectors import bundle
from scoring.detectors.flattened import FlattenedMethod
from scoring.detectors.int8 import compile_int8
from scoring.detectors.manifest import STARTER, Manifest, open_bundle
from scoring.detectors.network import Distillation, RetinaNetwork
from scoring.detectors.paper import PaperMethod
from scoring.errors import InputError
from scoring.framing import frame_of
from scoring.scorer import Scorer, choose_device
from scoring.training import loops
from scoring.training.starting_thresholds import with_starting_thresholds
from scoring.training.synthesis.lesions import LESIONS
from scoring.training.synthesis.normals import Normals, prepare_normals
from scoring.volume import Volume

Stage = Callable[[str, int], loops.Advance]
"""From a stage's name and length to what is called after each step. Either may raise to stop."""

MIN_SLICES = 8
SLICES_PER_EYE = 16
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Recipe:
    """The defaults adapt the starter model to a site in a few minutes on two cores."""

    preset: str = bundle.DEFAULT
    start_from: Path | None = STARTER
    """A bundle to go on from. With None, fitting starts from `teacher`."""
    teacher: str = "resnet18.a1_in1k"
    head_steps: int = 150
    student_steps: int = 200
    batch_size: int = 16
    leave_out: tuple[str, ...] = ()
    """Kinds of lesion not to draw."""
    seed: int = 0
    about: str = ""
    """Where the scans are from."""


def no_progress(name: str, steps: int) -> loops.Advance:
    return lambda: None


def spread_slices(slices: Sequence[int]) -> list[int]:
    """Some of an eye's slices, so that no dense scan outweighs the rest."""
    places = np.linspace(0, len(slices) - 1, min(len(slices), SLICES_PER_EYE))
    return [slices[round(place)] for place in places]


def is_held_out(patient: str) -> bool:
    """Whether a patient's scans set the thresholds instead of being fitted on."""
    digest = hashlib.sha256(patient.encode(errors="surrogateescape")).digest()
    return int.from_bytes(digest[:4]) / 2**32 < HELD_OUT_SHARE


def fit(
    normal: Iterable[Volume],
    held_out: Iterable[Volume],
    destination: Path,
    recipe: Recipe | None = None,
    *,
    device: str | None = None,
    stage: Stage = no_progress,
) -> Manifest:
    """`held_out` are healthy scans of other patients. Each iterable is read once, in turn.

    The bundle appears at `destination` whole or not at all.
    """
    recipe = recipe or Recipe()
    chosen = choose_device(device)
    with bundle.building(destination, recipe.seed, chosen) as folder:
        network, settings, history = _starting_network(recipe)
        network.to(chosen, memory_format=torch.channels_last)  # type: ignore[call-overload]
        scans = _training_slices(normal, chosen)
        if isinstance(network, RetinaNetwork):
            method, count = _fit_flattened(network, scans, recipe, stage, folder)
        else:
            method, count = _fit_paper(network, scans, recipe, stage)
        bundle.write_weights(folder, network, recipe.preset)

        record = asdict(recipe) | {"normal_bscans": count, "device": chosen.type}
        del record["start_from"], record["teacher"]  # These may be paths on this machine.
        unset = Thresholds(0, 0)
        manifest = Manifest(
            name=destination.name,
            preset=recipe.preset,
            digest="",
            network=settings,
            preprocessing=method,
            bscan_thresholds=unset,
            volume_thresholds=unset,
            map_scale=(0, 1),
            provenance={"fits": [*history, record]},
        )
        bundle.seal(folder, manifest)
        return bundle.seal(folder, with_starting_thresholds(Scorer(folder, device), held_out))


def _starting_network(recipe: Recipe) -> tuple[Distillation, dict[str, Any], list[Any]]:
    """The network, what a manifest needs to build it again, and its earlier fits."""
    if recipe.start_from is not None:
        earlier = open_bundle(recipe.start_from)
        if earlier.preset != recipe.preset:
            raise InputError(f"{recipe.start_from} is not a model of the {recipe.preset} preset.")
        network = bundle.load_network(recipe.start_from, earlier)
        # A metric detector is not carried over.
        return network, {"teacher": earlier.network["teacher"]}, earlier.provenance["fits"]

    network = bundle.build_network(recipe.preset, {"teacher": recipe.teacher}, pretrained=True)
    # A default bundle holds its trunk and needs only the shape; the paper's needs the weights.
    teacher = bundle.architecture(recipe.teacher)
    if recipe.preset == bundle.PAPER and Path(recipe.teacher).is_dir():
        teacher = str(Path(recipe.teacher).resolve())
    return network.eval(), {"teacher": teacher}, []


def _training_slices(
    volumes: Iterable[Volume], device: torch.device
) -> Iterator[tuple[Tensor, tuple[int, int]]]:
    """Some slices of each volume, and their standard size."""
    count = 0
    for volume in volumes:
        frame = frame_of(volume.pixels, volume.spacing)
        chosen = spread_slices(range(len(frame.pixels)))
        count += len(chosen)
        yield torch.from_numpy(frame.pixels[chosen]).to(device), frame.size
    if count < MIN_SLICES:
        raise InputError(f"Fitting needs {MIN_SLICES} normal B-scans or more, and has {count}.")


def _fit_flattened(
    network: RetinaNetwork,
    scans: Iterable[tuple[Tensor, tuple[int, int]]],
    recipe: Recipe,
    stage: Stage,
    folder: Path,
) -> tuple[dict[str, Any], int]:
    normals = Normals.join([prepare_normals(pixels, size[0]) for pixels, size in scans])
    kinds = [kind for kind in LESIONS if kind not in recipe.leave_out]
    fresh = recipe.start_from is None
    if fresh:
        # Only from a teacher: at a new site, what the starter suspects is what it must learn.
        scout, steps = deepcopy(network), recipe.head_steps // 8
        batches = loops.drawn_batches(normals, recipe.batch_size, kinds)
        loops.train_heads(scout, batches, steps, stage("Checking normals", steps), fresh=True)
        normals = loops.without_suspects(scout, normals)
    lessons = partial(loops.drawn_batches, normals, recipe.batch_size)
    if recipe.head_steps:
        advance = stage("Teaching lesions", recipe.head_steps)
        loops.train_heads(network, lessons(kinds), recipe.head_steps, advance, fresh=fresh)
    healthy = (bands for bands, *_ in lessons(()))
    if recipe.student_steps:
        advance = stage("Fitting the student", recipe.student_steps)
        loops.train_student(network, healthy, recipe.student_steps, advance, fresh=fresh)
    if recipe.head_steps or recipe.student_steps:
        loops.standardise_novelty(network, islice(healthy, 12))

    advance = stage("Compiling", 1)
    examples = [batch[:1] for batch in islice(loops.drawn_batches(normals, 8, LESIONS), 12)]
    network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    compile_int8(network, examples, folder / bundle.INT8_FILE)
    advance()
    return asdict(FlattenedMethod()), len(normals)


def _fit_paper(
    network: Distillation,
    scans: Iterable[tuple[Tensor, tuple[int, int]]],
    recipe: Recipe,
    stage: Stage,
) -> tuple[dict[str, Any], int]:
    method = PaperMethod()
    side = (method.side, method.side)
    squares = torch.cat([flatten.resize(pixels, side).round().byte() for pixels, _ in scans])

    def batches() -> Iterator[Tensor]:
        while True:
            yield method.prepare(squares[torch.randint(len(squares), (recipe.batch_size,))].float())

    advance = stage("Fitting the student", recipe.student_steps)
    fresh = recipe.start_from is None
    loops.train_student(network, batches(), recipe.student_steps, advance, fresh=fresh)
    with torch.no_grad():
        means = [method.anomaly_map(network(images)).mean() for images in islice(batches(), 8)]
    return asdict(replace(method, severity_floor=float(torch.stack(means).mean()))), len(squares)
