"""Slices and maps as images."""

import io
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scoring.volume import Pixels

# Violet through red to yellow. Lightness rises all the way, so the order needs no colour vision.
HEAT_STOPS = np.array(
    [
        (110, 40, 190, 70),
        (185, 50, 150, 190),
        (235, 95, 80, 255),
        (252, 165, 45, 255),
        (252, 240, 90, 255),
    ]
)
LEVELS = 255


def _palette() -> bytes:
    """RGBA: one clear entry for what is under the scale, then its levels."""
    steps, stops = np.linspace(0, 1, LEVELS), np.linspace(0, 1, len(HEAT_STOPS))
    channels = [np.interp(steps, stops, channel) for channel in HEAT_STOPS.T]
    return bytes(4) + np.stack(channels, axis=1).round().astype(np.uint8).tobytes()


PALETTE = _palette()


def grey_png(pixels: Pixels) -> bytes:
    return _png(Image.fromarray(pixels))


def heat_png(values: NDArray[np.float16], scale: tuple[float, float]) -> bytes:
    colours = np.frombuffer(PALETTE, np.uint8).reshape(-1, 4)
    return _png(Image.fromarray(colours[heat_levels(values, scale)]))


def heat_levels(values: NDArray[np.float16], scale: tuple[float, float]) -> Pixels:
    """Indexes into PALETTE. The scale is the model's, so a healthy eye stays transparent."""
    return _levels(*scale).take(values.view(np.uint16))


@cache
def _levels(cold: float, hot: float) -> Pixels:
    """A lookup table over all float16 values, which is quicker than computing each pixel."""
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    # NaN is shown as hottest, so that it cannot look healthy.
    warmth = (np.where(np.isnan(values), np.inf, values).astype(np.float32) - cold) / (hot - cold)
    return np.where(warmth < 0, 0, 1 + warmth.clip(0, 1) * (LEVELS - 1)).astype(np.uint8)


def legend_colours() -> str:
    """The scale as the stops of a CSS gradient."""
    return ", ".join("#" + bytes(stop.tolist()).hex() for stop in HEAT_STOPS)


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    # Speckle hardly compresses, so more effort only costs time.
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
