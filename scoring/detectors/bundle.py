"""A model on disk: a folder with weights, a manifest and, by default, the weights in int8."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from scoring.detectors.flattened import FlattenedMethod
from scoring.detectors.manifest import MANIFEST_FILE, Manifest, digest_of_folder
from scoring.detectors.outputs import Method
from scoring.detectors.paper import PaperMethod
from scoring.errors import InputError

if TYPE_CHECKING:
    from scoring.detectors.network import Distillation

WEIGHTS_FILE = "weights.safetensors"
INT8_FILE = "int8.onnx"
DEFAULT, PAPER = "default", "paper"


def method_of(manifest: Manifest) -> Method:
    method = PaperMethod if manifest.preset == PAPER else FlattenedMethod
    return method(**manifest.preprocessing)


def build_network(preset: str, settings: dict[str, Any], *, pretrained: bool) -> "Distillation":
    # Imported late: timm takes seconds to load, and the int8 path does without it.
    from scoring.detectors.network import Distillation, RetinaNetwork, load_teacher

    if preset == PAPER:
        teacher = load_teacher(settings["teacher"], (1, 2, 3), pretrained=pretrained)
        return Distillation(teacher, widths=(64, 128, 256), squared_error=True)
    return RetinaNetwork(
        load_teacher(settings["teacher"], RetinaNetwork.LEVELS, pretrained=pretrained)
    )


def load_network(bundle: Path, manifest: Manifest) -> "Distillation":
    # The paper's teacher is unchanged third-party weights, so it is fetched, not stored.
    fetched = manifest.preset == PAPER
    network = build_network(manifest.preset, manifest.network, pretrained=fetched)
    weights = load_file(bundle / WEIGHTS_FILE)
    if fetched:
        weights |= network.teacher.state_dict(prefix="teacher.")
    network.load_state_dict(weights)
    return network.eval()


def write_weights(bundle: Path, network: "Distillation", preset: str) -> None:
    weights = storable(network.state_dict())
    own = {k: v for k, v in weights.items() if preset != PAPER or not k.startswith("teacher.")}
    (bundle / WEIGHTS_FILE).write_bytes(save(own))


def storable(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Kernels are nearly all of the size, and lose nothing that matters in half precision."""
    return {k: (v.half() if v.ndim == 4 else v).contiguous().cpu() for k, v in weights.items()}


def architecture(name: str) -> str:
    """The timm name of a model, given that or its folder."""
    if not Path(name).is_dir():
        return name
    return str(json.loads(Path(name, "config.json").read_bytes())["architecture"])


@contextmanager
def building(destination: Path, seed: int, device: torch.device) -> Iterator[Path]:
    """A folder to fit into, with torch seeded. It becomes `destination` whole or not at all."""
    if destination.exists():
        raise InputError(f"{destination} exists already, and a model is never overwritten.")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        workspace = TemporaryDirectory(dir=destination.parent, prefix=".fitting-")
    except OSError as error:
        raise InputError(f"A model cannot be saved in {destination}: {error.strerror}.") from error
    with workspace, torch.random.fork_rng([] if device.type == "cpu" else [device]):
        torch.manual_seed(seed)
        folder = Path(workspace.name, "bundle")
        folder.mkdir()
        yield folder
        folder.rename(destination)


def seal(bundle: Path, manifest: Manifest) -> Manifest:
    """Writes the manifest, with the digest of all that the bundle now holds."""
    (bundle / MANIFEST_FILE).write_text(manifest.to_json())
    sealed = replace(manifest, digest=digest_of_folder(bundle))
    (bundle / MANIFEST_FILE).write_text(sealed.to_json())
    return sealed
