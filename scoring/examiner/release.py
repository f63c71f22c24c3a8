"""The examiner's files, which ship with the release. Reading them does not import torch."""

import json
from functools import cache
from pathlib import Path

from scoring.detectors.manifest import MANIFEST_FILE

WEIGHTS = Path(__file__).parent / "weights"
NETWORK_FILE = "network.safetensors"
INT8_FILE = "int8.onnx"
HEADS_FILE = "heads.safetensors"


@cache
def examiner_digest() -> str:
    """A scan whose examination has another digest was examined by another release."""
    return str(json.loads((WEIGHTS / MANIFEST_FILE).read_bytes())["digest"])
