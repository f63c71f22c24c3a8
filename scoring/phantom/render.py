"""Turn layers into B-scans with the device's blur, shadows and speckle."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from scoring.phantom.findings import Pocket
from scoring.phantom.grid import COLUMNS, ROWS, Field, bell, texture
from scoring.phantom.layers import Retina
from scoring.volume import Pixels

ROW = np.arange(ROWS, dtype=np.float32)[:, None]
VITREOUS, FLUID, CAPILLARIES = 14, 24, 140
SOFT_EDGES = {
    "ganglion": 1.0,
    "inner_plexiform": 2.2,
    "inner_nuclear": 1.8,
    "outer_plexiform": 1.6,
    "outer_nuclear": 2.0,
}
"""Rows over which a layer's top fades in, to either side."""


def render(
    rng: np.random.Generator, retina: Retina, pockets: list[Pocket], vessels: Field
) -> Iterator[Pixels]:
    tops = retina.tops()
    choroid_depth = rng.uniform(45, 68)
    gain = rng.uniform(0.94, 1.04)
    # Each slice takes its own window of these, which is far cheaper than filtering anew.
    fine, coarse, speckle, mottle = (
        texture(rng, (2 * ROWS, 2 * COLUMNS), grain)
        for grain in ((2.0, 1.7), (5.5, 4.5), (0.75, 0.4), (1.4, 0.9))
    )

    def window(noise: Field) -> Field:
        row, column = rng.integers(ROWS), rng.integers(COLUMNS)
        return noise[row : row + ROWS, column : column + COLUMNS]

    for index, bruch in enumerate(retina.bruch.astype(np.float32)):
        edges = [
            (tops[name][index], layer.grey[index], SOFT_EDGES.get(name, 0))
            for name, layer in retina.layers.items()
        ]
        grey = _stack_layers([*edges, (bruch, np.full(COLUMNS, CAPILLARIES), 0.8)])
        for pocket in pockets:
            if pocket.hollow:
                _hollow_out(grey, pocket.top[index], pocket.bottom[index])
        first = int(bruch.min())
        depth = np.maximum(ROW[first:] - bruch, 0)
        grey[first:] *= _choroid(depth, choroid_depth, window(fine)[first:], window(coarse)[first:])
        surface = tops["nerve_fibre"][index]
        _add_vessels(grey, vessels[index], (surface + 2 * tops["ganglion"][index]) / 3 + 3)
        grey = ndimage.gaussian_filter(grey, (1.05, 0.55), truncate=3) * gain
        # The inner layers are dotted with capillaries; the noise floor falls with depth.
        inner = (surface < ROW) & (tops["outer_nuclear"][index] > ROW)
        grey += window(mottle) * grey * np.where(inner, np.float32(0.05), np.float32(0.025))
        grey += window(speckle) * np.minimum(12.5 - ROW / 55 + grey / 22, 9.5 + (grey < 30) * 2)
        yield np.asarray(np.clip(grey, 0, 255), np.uint8)


def _stack_layers(edges: list[tuple[Field, Field, float]]) -> Field:
    """Each edge is a step in grey, shared between the two rows that it falls between."""
    steps = np.zeros((ROWS, COLUMNS), np.float32)
    columns = np.arange(COLUMNS)
    above = np.full(COLUMNS, float(VITREOUS))
    steps[0] = above
    for row, grey, softness in edges:
        for offset in (-softness, 0, softness):
            fraction, whole = np.modf(np.clip(row + offset, 1, ROWS - 2))
            steps[whole.astype(int), columns] += (grey - above) / 3 * (1 - fraction)
            steps[whole.astype(int) + 1, columns] += (grey - above) / 3 * fraction
        above = grey
    return np.cumsum(steps, axis=0)


def _hollow_out(grey: Field, top: Field, bottom: Field) -> None:
    columns = np.flatnonzero(bottom > top)
    inside = np.clip(np.minimum(ROW + 1, bottom[columns]) - np.maximum(ROW, top[columns]), 0, 1)
    grey[:, columns] += inside * (FLUID - grey[:, columns])


def _choroid(depth: Field, thickness: float, fine: Field, coarse: Field) -> Field:
    """Brightness relative to the capillaries: small vessels above large ones, then the sclera."""
    fading = 0.3 * np.exp(-depth / 6) + 0.7 * bell(depth, 1.05 * thickness, 1.7)
    small = np.minimum(depth / 6, 1) * bell(depth - 10, 20)
    large = np.minimum(depth / 20, 1) * bell(depth - 0.55 * thickness, 0.5 * thickness, 4)
    return np.asarray(
        fading * (1 + 0.2 * small * np.tanh(fine)) * (1 + 0.36 * large * (np.tanh(coarse) - 0.4))
    )


def _add_vessels(grey: Field, calibre: Field, row: Field) -> None:
    columns = np.flatnonzero(calibre > 0.02)
    calibre, below = calibre[columns], ROW - row[columns]
    radius = 2 + 12 * calibre
    lumen = bell(below - radius / 3, radius, 4) * np.minimum(3 * calibre, 0.8)
    shadow = 0.5 * calibre * np.clip((below - radius) / 10, 0, 1)
    grey[:, columns] += lumen * (185 - grey[:, columns]) * (grey[:, columns] > 2 * VITREOUS)
    grey[:, columns] *= 1 - shadow
