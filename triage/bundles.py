"""Model bundles, kept by digest in the home so that they outlive the package that brought them."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from scoring.detectors.manifest import MANIFEST_FILE, Manifest, read_manifest
from triage import storage

if TYPE_CHECKING:
    from scoring.scorer import Scorer


def path(digest: str) -> Path:
    return Path(settings.HOME, "models", digest)


def keep(bundle: Path) -> Manifest:
    manifest = read_manifest(bundle)
    kept = path(manifest.digest)
    if not (kept / MANIFEST_FILE).exists():
        # The manifest goes last, so a folder that has one is whole.
        for file in sorted(bundle.iterdir(), key=lambda file: file.name == MANIFEST_FILE):
            storage.save_copy(file, kept / file.name)
    return manifest


@lru_cache(maxsize=4)
def scorer(digest: str) -> "Scorer":
    # Imported here so that only workers load torch.
    from scoring.scorer import Scorer

    return Scorer(path(digest))
