"""A bundle's manifest and digest. Reading and checking them does not import torch."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from scoring.assessment import Thresholds
from scoring.errors import InputError

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
STARTER = Path(__file__).parent.parent / "starter"


@dataclass(frozen=True)
class Manifest:
    name: str
    preset: str
    digest: str
    """SHA-256 over the weights and all that is written here; it identifies the model."""
    network: dict[str, Any]
    preprocessing: dict[str, Any]
    bscan_thresholds: Thresholds
    volume_thresholds: Thresholds
    map_scale: tuple[float, float]
    """The map values at which heat starts to show and at which it is full."""
    provenance: dict[str, Any]
    format_version: int = FORMAT_VERSION

    def thresholds_for(self, slices: int) -> Thresholds:
        return self.bscan_thresholds if slices == 1 else self.volume_thresholds

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, sort_keys=True) + "\n"


def read_manifest(bundle: Path = STARTER) -> Manifest:
    try:
        fields = json.loads((bundle / MANIFEST_FILE).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(f"The model in {bundle} was made by a newer OCT Triage: upgrade.")
        for key in ("bscan_thresholds", "volume_thresholds"):
            fields[key] = Thresholds(**fields[key])
        return Manifest(**{**fields, "map_scale": tuple(fields["map_scale"])})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{bundle} is not a model bundle: {error}") from error


def open_bundle(bundle: Path) -> Manifest:
    """The manifest, once the digest shows that the bundle is whole."""
    manifest = read_manifest(bundle)
    if digest_of_folder(bundle) != manifest.digest:
        raise InputError(f"The model in {bundle} is damaged or was edited: its digest differs.")
    return manifest


def digest_of_folder(bundle: Path) -> str:
    files = (path.name for path in bundle.iterdir())
    return digest_of(files, lambda file: (bundle / file).read_bytes())


def digest_of(files: Iterable[str], read: Callable[[str], bytes]) -> str:
    fields = json.loads(read(MANIFEST_FILE)) | {"digest": ""}
    digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode())
    for file in sorted(files):
        if file.endswith((".safetensors", ".onnx")) and not file.startswith("."):
            digest.update(file.encode() + hashlib.sha256(read(file)).digest())
    return digest.hexdigest()
