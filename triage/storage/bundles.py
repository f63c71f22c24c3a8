"""Model bundles, stored by digest so that they outlive the package that brought them."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from scoring.detectors.manifest import (
    MANIFEST_FILE,
    Manifest,
    digest_of,
    open_bundle,
    read_manifest,
)
from scoring.errors import InputError
from triage import storage
from triage.storage import backends

if TYPE_CHECKING:
    from scoring.scorer import Scorer


def name(digest: str, file: str = "") -> str:
    return f"models/{digest}/{file}"


def files(digest: str) -> list[str]:
    return [one.rpartition("/")[2] for one in storage.names(name(digest))]


def keep(bundle: Path) -> Manifest:
    manifest = read_manifest(bundle)
    if not storage.exists(name(manifest.digest, MANIFEST_FILE)):
        # The manifest goes last, so a folder that has one is whole.
        for path in sorted(bundle.iterdir(), key=lambda path: path.name == MANIFEST_FILE):
            with path.open("rb") as file:
                storage.save(name(manifest.digest, path.name), file)
    return manifest


def is_whole(digest: str) -> bool:
    """In the store, whatever this host's copy is like."""

    def read(file: str) -> bytes:
        with storage.open(name(digest, file)) as stored:
            return stored.read()

    return json.loads(read(MANIFEST_FILE))["digest"] == digest == digest_of(files(digest), read)


def path(digest: str) -> Path:
    """On this host. A copy from S3 that is missing or damaged is fetched again."""
    local = Path(settings.HOME, name(digest))
    if backends.current() is not backends.home():
        with suppress(InputError):
            if open_bundle(local).digest == digest:
                return local
        for file in files(digest):
            with storage.open(name(digest, file)) as stored:
                backends.home().save(name(digest, file), stored)
    return local


@lru_cache(maxsize=4)
def scorer(digest: str) -> "Scorer":
    # Imported here so that only workers load torch.
    from scoring.scorer import Scorer

    return Scorer(path(digest))
