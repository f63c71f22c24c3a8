"""A healthy retina's layers, as thicknesses in rows and grey levels over slices x columns."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scoring.phantom.grid import Field, bell, texture


@dataclass
class Layer:
    thickness: Field
    grey: Field


@dataclass
class Retina:
    x: Field
    y: Field
    """Millimetres from the fovea, x towards the nose."""
    layers: dict[str, Layer]
    """From the vitreous down to Bruch's membrane."""
    bruch: Field
    """The row of Bruch's membrane."""

    def tops(self) -> dict[str, Field]:
        """The row at which each layer starts."""
        tops: dict[str, Field] = {}
        row = self.bruch
        for name, layer in reversed(self.layers.items()):
            tops[name] = row = row - layer.thickness
        return tops


def healthy_retina(rng: np.random.Generator, x: Field, y: Field) -> Retina:
    radius = np.hypot(x, y)
    size = rng.uniform(0.95, 1.05)
    pit_width = rng.uniform(0.48, 0.58)
    beyond_pit = 1 - bell(radius, pit_width, 1.9)
    ring = bell(radius - 1.05, 1.25)
    centre = bell(radius, 0.3)
    # Nerve fibres thicken towards the disc and along the arcades; the temporal raphe has few.
    nasal = 1 / (1 + np.exp(-(x - 1.2) / 1.1))
    fibres = 4.4 + 9 * nasal * (1 - bell(radius, 1.7)) + (1 + 15 * nasal) * (np.abs(y) / 3) ** 1.6
    plan: dict[str, tuple[Field | float, Field | float]] = {
        "nerve_fibre": (2.4 + (fibres - 2.4) * (1 - bell(radius, 0.8)), 220 - 50 * centre),
        "ganglion": ((5.5 + 8.5 * ring) * beyond_pit**1.5, 130),
        "inner_plexiform": ((7 + 4 * ring) * beyond_pit, 146),
        "inner_nuclear": ((7 + 3.5 * ring) * beyond_pit, 96),
        "outer_plexiform": ((6 + 2 * ring) * (1 - 0.7 * bell(radius, 0.25)), 128 - 30 * centre),
        "outer_nuclear": (12.5 + 4.5 * bell(radius, 2.2) + 9 * bell(radius, 0.5), 66),
        "limiting_membrane": (2.0, 118),
        "myoid": (4.2 + 1.2 * centre, 74),
        "ellipsoid": (3.8, 220 - 30 * centre),
        "outer_segments": (3.0 + 0.6 * ring + 3 * centre, 128),
        "subretinal_fluid": (0.0, 26),
        "interdigitation": (3.4, 196 + 14 * ring),
        "apical_gap": (1.6, 168),
        "pigment_epithelium": (5.0, 218),
        "drusen": (0.0, 138),
    }
    layers = {}
    for name, (thickness, grey) in plan.items():
        layers[name] = Layer(
            size * thickness * (1 + 0.015 * texture(rng, radius.shape, (1, 30))),
            grey * rng.uniform(0.97, 1.03) * (1 + 0.025 * texture(rng, radius.shape, (0, 4))),
        )
    # Edges within the retina wander, while its surface stays smooth.
    for upper, lower in pairwise(list(layers.values())[:6]):
        room = np.minimum(upper.thickness, lower.thickness)
        shift = 0.08 * room * texture(rng, radius.shape, (0, 3))
        upper.thickness, lower.thickness = upper.thickness + shift, lower.thickness - shift
    bowl = rng.uniform(0.8, 2.8) * (x**2 + 0.5 * y**2)
    tilt = rng.uniform(-4, 2) * x + rng.uniform(-3, 3) * y
    return Retina(x, y, layers, rng.uniform(225, 275) - bowl + tilt)
