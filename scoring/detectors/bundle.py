"""A model on disk: a folder with weights, a manifest and, by default, the weights in int8."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors.torch import load_file, save

from scoring.detectors.findings import Method
from scoring.detectors.flattened import FlattenedMethod
from scoring.detectors.manifest import MANIFEST_FILE, Manifest, read_manifest
from scoring.detectors.paper import PaperMethod
from scoring.errors import InputError

if TYPE_CHECKING:
    from scoring.detectors.network import Distillation

WEIGHTS_FILE = "weights.safetensors"
INT8_FILE = "int8.onnx"
DEFAULT, PAPER = "default", "paper"


def open_bundle(bundle: Path) -> Manifest:
    """The manifest, once the digest shows that the bundle is whole."""
    manifest = read_manifest(bundle)
    if _digest(bundle) != manifest.digest:
        raise InputError(f"The model in {bundle} is damaged or was edited: its digest differs.")
    return manifest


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
    weights = {
        name: tensor.contiguous().cpu()
        for name, tensor in network.state_dict().items()
        if preset != PAPER or not name.startswith("teacher.")
    }
    # Kernels are nearly all of the size, and lose nothing that matters in half precision.
    halved = {name: w.half() if w.ndim == 4 else w for name, w in weights.items()}
    (bundle / WEIGHTS_FILE).write_bytes(save(halved))


def seal(bundle: Path, manifest: Manifest) -> Manifest:
    """Writes the manifest, with the digest of all that the bundle now holds."""
    (bundle / MANIFEST_FILE).write_text(manifest.to_json())
    sealed = replace(manifest, digest=_digest(bundle))
    (bundle / MANIFEST_FILE).write_text(sealed.to_json())
    return sealed


def _digest(bundle: Path) -> str:
    fields = json.loads((bundle / MANIFEST_FILE).read_bytes()) | {"digest": ""}
    digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode())
    for path in sorted([*bundle.glob("[!.]*.safetensors"), *bundle.glob("[!.]*.onnx")]):
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
