"""What a grey picture shows, judged by its coarse shapes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scoring.volume import Pixels

Levels = NDArray[np.float32]

SMALLEST_SIDE = 64
"""A smaller picture is not judged."""
EVEN = 0.45
LAYERED = 1.5


def is_black_on_white(grey: Pixels) -> bool:
    """Most of a B-scan is background, and the retina's levels trail away from it."""
    sample = grey[::4, ::4]
    levels = sample[(sample > 3) & (sample < 250)].astype(np.float32)  # without the padding
    return levels.size > sample.size / 20 and bool(np.median(levels) > 128) and _skew(levels) < 0


def is_layered(grey: Pixels) -> bool:
    """Its brightness changes far more with depth than from side to side."""
    coarse = shrink(grey, 24)
    down, across = (np.abs(np.diff(coarse, axis=axis)).mean() for axis in (0, 1))
    return bool(down > LAYERED * across)


def evenness(grey: Pixels) -> float:
    """Near 1 for a fundus. Each column of a B-scan runs from its background to the retina."""
    coarse = shrink(_centre(grey), 16)
    darkest, brightest = coarse.min(axis=0), coarse.max(axis=0)
    ratios = (darkest + 1) / (brightest + 1), (256 - brightest) / (256 - darkest)
    return float(min(map(np.median, ratios)))


def has_vessels(grey: Pixels) -> bool:
    """Thin dark lines that run every way. Layers run one way, and noise runs no way at all."""
    detail = _blur(shrink(_centre(grey), 128), 3)
    down, across = np.asarray(np.gradient(detail))
    # The structure tensor, with each gradient's angle doubled so that opposites add up.
    doubled = (_blur(across**2 - down**2, 9), _blur(2 * across * down, 9))
    energy = (across**2 + down**2).sum() + 1
    locally = np.hypot(*doubled).sum() / energy
    overall = np.hypot(doubled[0].sum(), doubled[1].sum()) / energy
    return bool(locally > 0.4 and overall < 0.35) and _skew(detail - _blur(detail, 9)) < -0.1


def shrink(grey: Pixels, side: int) -> Levels:
    return np.asarray(Image.fromarray(grey).resize((side, side), Image.Resampling.BOX), np.float32)


def _centre(grey: Pixels) -> Pixels:
    """Inside the round field of a fundus camera."""
    rows, columns = (side // 6 for side in grey.shape)
    return grey[rows:-rows, columns:-columns]


def _blur(levels: Levels, width: int) -> Levels:
    for _ in range(2):
        sums = np.pad(levels, ((width // 2 + 1, width // 2), (0, 0)), "edge").cumsum(axis=0)
        levels = ((sums[width:] - sums[:-width]) / width).T
    return levels


def _skew(levels: Levels) -> float:
    centred = levels - levels.mean()
    return float((centred * centred * centred).mean() / (centred.std() ** 3 + 1e-6))
