"""The vessel tree, which shades the B-scans, and the infrared picture that shows it."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from scoring.phantom.grid import FUNDUS_SIDE, Field, bell, texture, to_fundus
from scoring.volume import Pixels

DISC_MM = 4.3
WIDEST_VESSEL = 10
"""In columns."""


def vessel_tree(rng: np.random.Generator) -> Field:
    """Calibre from 0 to 1 over a right eye's fundus."""
    canvas = Image.new("F", (FUNDUS_SIDE, FUNDUS_SIDE))
    draw = ImageDraw.Draw(canvas)
    along = np.linspace(0, 1, 60)

    def trace(x: Field, y: Field, calibre: Field) -> None:
        x, y = (to_fundus(axis + 0.035 * texture(rng, (60,), (2.5,))) for axis in (x, y))
        for i in range(len(along) - 1):
            width = max(round(calibre[i] * WIDEST_VESSEL), 2)
            draw.line((x[i], y[i], x[i + 1], y[i + 1]), float(calibre[i]), width)

    for side in (-1, 1):
        for height in (rng.uniform(3.5, 3.8), rng.uniform(4.1, 4.5)):
            x = DISC_MM - 9 * along**1.5
            y = side * height * np.sin(2.1 * along**0.85)
            for start in rng.permutation(np.arange(14, 58, 7))[:5]:
                # Branches run towards the fovea and stop short of it.
                shrink = 1 - along * (1 - rng.uniform(0.7, 1.5) / np.hypot(x[start], y[start]))
                bend = rng.normal(0, 0.25) * np.sin(np.pi * along)
                trace(x[start] * shrink + bend, y[start] * shrink, 0.5 - 0.38 * along)
            trace(x, y, 1 - 0.45 * along)
    return np.asarray(ndimage.gaussian_filter(np.asarray(canvas), 1.0))


def infrared_picture(rng: np.random.Generator, vessels: Field) -> Pixels:
    x, y = np.meshgrid(
        *[(np.arange(FUNDUS_SIDE) - to_fundus(0)) / (to_fundus(1) - to_fundus(0))] * 2
    )
    radius = np.hypot(x, y)
    grey = 70 + 85 * bell(radius, 5.5) - 40 * bell(radius, 0.7)
    grey -= 45 * bell(np.hypot(x - DISC_MM, y), 0.85, 6)
    grey += 4 * texture(rng, grey.shape, (5, 5)) + 4 * texture(rng, grey.shape, (0.7, 0.7))
    return np.asarray(np.clip(grey * (1 - 0.5 * np.sqrt(vessels)), 0, 255), np.uint8)
