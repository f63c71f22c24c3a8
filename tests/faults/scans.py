"""Small scans, each of which spells its own name in its first row of pixels."""

import io
from functools import cache
from zipfile import ZipFile

import numpy as np
from PIL import Image

from scoring.phantom import generate_eye


@cache
def _slices():
    return generate_eye(1, slices=5).pixels


def png(name):
    pixels = _slices()[sum(name.encode()) % 5].copy()
    pixels[0, :32] = np.frombuffer(name.encode().ljust(32), np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def study(names):
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        for index, name in enumerate(names):
            archive.writestr(f"{index:04}.png", png(name))
    return file.getvalue()
