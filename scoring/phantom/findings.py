"""Disease, drawn in three dimensions so that it spans neighbouring slices."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from scoring.phantom.grid import Field, bell
from scoring.phantom.layers import Retina


class Finding(StrEnum):
    DRUSEN = "drusen"
    CYSTS = "cysts"
    SUBRETINAL_FLUID = "subretinal_fluid"


@dataclass(frozen=True)
class Pocket:
    """The rows that a lesion fills, over slices x columns."""

    top: Field
    bottom: Field
    hollow: bool = False
    """Dark fluid within a layer, as opposed to a layer of its own."""


def add_finding(rng: np.random.Generator, retina: Retina, finding: Finding) -> list[Pocket]:
    add = {
        Finding.DRUSEN: _drusen,
        Finding.CYSTS: _cysts,
        Finding.SUBRETINAL_FLUID: _subretinal_fluid,
    }
    return add[finding](rng, retina)


def _distance(retina: Retina, x: float, y: float) -> Field:
    return np.asarray(np.hypot(retina.x - x, retina.y - y))


def _drusen(rng: np.random.Generator, retina: Retina) -> list[Pocket]:
    height = np.zeros_like(retina.bruch)
    for spread in np.linspace(0.1, 1.0, rng.integers(14, 24)):
        width = rng.uniform(0.1, 0.24)
        dome = bell(_distance(retina, *rng.normal(0, spread, 2)), width, 2.6)
        height = np.maximum(height, width * rng.uniform(65, 95) * dome)
    layers = retina.layers
    layers["drusen"].thickness = height
    # The outer nuclear layer gives way, so the inner retina hardly moves.
    outer = layers["outer_nuclear"]
    outer.thickness = outer.thickness * np.exp(-height / outer.thickness)
    for name in ("outer_segments", "myoid", "interdigitation"):
        layers[name].thickness = layers[name].thickness * np.exp(-height / 14)
    layers["ellipsoid"].grey = layers["ellipsoid"].grey - 3 * height
    lifted = np.where(height > 2, height + layers["pigment_epithelium"].thickness, 0)
    return [Pocket(retina.bruch - lifted, retina.bruch)]


def _subretinal_fluid(rng: np.random.Generator, retina: Retina) -> list[Pocket]:
    reach = _distance(retina, *rng.normal(0, 0.2, 2)) / rng.uniform(0.9, 1.5)
    height = rng.uniform(28, 55) * np.clip(1 - reach**2, 0, 1) ** 1.8
    detached = np.tanh(height / 6)
    layers = retina.layers
    layers["subretinal_fluid"].thickness = height
    layers["outer_segments"].thickness = layers["outer_segments"].thickness + 4 * detached
    layers["outer_nuclear"].thickness = layers["outer_nuclear"].thickness * np.exp(-height / 90)
    layers["ellipsoid"].grey = layers["ellipsoid"].grey - 55 * detached
    layers["interdigitation"].thickness = layers["interdigitation"].thickness * (1 - detached)
    top = retina.tops()["subretinal_fluid"]
    return [Pocket(top, top + height)]


def _cysts(rng: np.random.Generator, retina: Retina) -> list[Pocket]:
    centre = rng.normal(0, 0.15, 2)
    swelling = rng.uniform(38, 60) * bell(_distance(retina, *centre), rng.uniform(0.9, 1.2))
    for name, share in (("outer_nuclear", 0.72), ("inner_nuclear", 0.28)):
        retina.layers[name].thickness = retina.layers[name].thickness + share * swelling
        retina.layers[name].grey = retina.layers[name].grey + 0.4 * swelling
    tops = retina.tops()
    pockets = []
    for name, pitch in (("outer_nuclear", 0.36), ("inner_nuclear", 0.22)):
        thickness = retina.layers[name].thickness
        # One cyst to each cell of a jittered lattice leaves walls between them.
        for across, down in np.ndindex(7, 7):
            offset = pitch * (np.array([across + down % 2 / 2, down]) - 3 + rng.normal(0, 0.08, 2))
            if np.hypot(*offset) > 0.85:
                continue
            reach = _distance(retina, *centre + offset) / (pitch * rng.uniform(0.36, 0.5))
            half = thickness * rng.uniform(0.3, 0.44) * np.sqrt(np.clip(1 - reach**2, 0, 1))
            middle = tops[name] + thickness * rng.uniform(0.42, 0.52)
            pockets.append(Pocket(middle - half, middle + half, hollow=True))
    return pockets
