"""Models and eyes that are slow to make, shared by the scoring tests."""

from dataclasses import replace
from functools import cache

from PIL import Image

from scoring.phantom import generate_eye_and_mask
from scoring.readers import read
from scoring.scorer import Scorer
from scoring.volume import Volume


@cache
def starter():
    return Scorer(device="cpu")


@cache
def phantom(seed, finding=None, slices=25):
    """The eye and its lesion mask."""
    return generate_eye_and_mask(seed, finding, slices=slices)


@cache
def real_eye(data, name):
    (folder,) = data.glob(f"heyex-xml/*/{name}")
    return next(read(folder)).volume


def worst_bscan(seed, finding):
    eye, mask = phantom(seed, finding, 9)
    return Volume(eye.pixels[[mask.sum((1, 2)).argmax()]])


def with_pixels(volume, pixels, **spacing):
    return replace(volume, pixels=pixels, spacing=replace(volume.spacing, **spacing))


def write_bscans(root, label, bscans):
    """One patient for each."""
    (root / label).mkdir(parents=True)
    for number, pixels in enumerate(bscans):
        Image.fromarray(pixels).save(root / label / f"{label}-{label}{number}-1.png")
