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
# A model's `map_scale` comes from healthy eyes, and lesions run to about four times its span.
# So the colours cover five spans, on a logarithmic curve that keeps faint heat visible.
HEAT_SPANS = 5
HEAT_CURVE = 2
# Blue, green, yellow, red and white, as OCT devices show thickness. Healthy retina is green.
THICKNESS_STOPS = np.array(
    [
        (45, 50, 160, 255),
        (40, 130, 215, 255),
        (45, 180, 130, 255),
        (150, 205, 70, 255),
        (245, 205, 60, 255),
        (240, 120, 50, 255),
        (215, 50, 60, 255),
        (230, 130, 170, 255),
        (255, 235, 245, 255),
    ]
)
THICKNESS_SCALE_UM = (150, 650)
LEVELS = 255
WHITE = 215
"""The least that a white wedge is, after JPEG compression."""
SMALLEST_WEDGE_PIXELS = 6
RIM_ROWS = 2


def _palette(colours: NDArray[np.int_]) -> bytes:
    """RGBA: one clear entry for what has no colour, then the scale's levels."""
    steps, stops = np.linspace(0, 1, LEVELS), np.linspace(0, 1, len(colours))
    channels = [np.interp(steps, stops, channel) for channel in colours.T]
    return bytes(4) + np.stack(channels, axis=1).round().astype(np.uint8).tobytes()


PALETTE = _palette(HEAT_STOPS)
THICKNESS_PALETTE = _palette(THICKNESS_STOPS)


def without_wedges(pixels: Pixels) -> Pixels:
    """A slice for display, with black for the white wedges that a device's alignment leaves."""
    if pixels[[0, 0, -1, -1], [0, -1, 0, -1]].max() < WHITE:
        return pixels
    shown = pixels.copy()
    for source, target in ((pixels, shown), (pixels[::-1], shown[::-1])):
        depths = _wedge_depths(source)
        top = target[: depths.max()]
        top *= np.arange(len(top), dtype=depths.dtype)[:, None] >= depths
    return shown


def _wedge_depths(pixels: Pixels) -> NDArray[np.int16]:
    """The rows of wedge at the top of each column.

    A wedge runs along the edge from a corner, and straight down from there. Saturated retina that
    touches an edge does not do both.
    """
    run = np.logical_and.accumulate
    white = pixels >= WHITE
    white &= run(white[0]) | run(white[0, ::-1])[::-1]
    white = white[: run(white.any(1)).sum() + 1]
    depths = np.where(white.all(0), len(white), white.argmin(0)).astype(np.int16)
    if depths.sum() < SMALLEST_WEDGE_PIXELS:
        return np.zeros_like(depths)
    # Its blurred rim is no longer white.
    depths[depths > 0] += RIM_ROWS
    beside = np.pad(depths, 1)
    return np.asarray(np.max([beside[:-2], depths, beside[2:]], 0))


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
    spans = (np.where(np.isnan(values), np.inf, values).astype(np.float32) - cold) / (hot - cold)
    warmth = np.log1p(HEAT_CURVE * spans.clip(0, HEAT_SPANS)) / np.log1p(HEAT_CURVE * HEAT_SPANS)
    return np.where(spans < 0, 0, 1 + warmth * (LEVELS - 1)).astype(np.uint8)


def heat_range(scale: tuple[float, float]) -> tuple[float, float]:
    """The values that get the first colour and the last."""
    cold, hot = scale
    return cold, cold + HEAT_SPANS * (hot - cold)


def thickness_levels(micrometres: NDArray[np.float32]) -> Pixels:
    """Indexes into THICKNESS_PALETTE. What was not measured stays transparent."""
    levels = np.interp(micrometres, THICKNESS_SCALE_UM, (1, LEVELS))
    return np.nan_to_num(levels).astype(np.uint8)


def legend_colours(colours: NDArray[np.int_]) -> str:
    """A scale as the stops of a CSS gradient."""
    return ", ".join("#" + bytes(stop.tolist()).hex() for stop in colours)


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    # Speckle hardly compresses, so more effort only costs time.
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
