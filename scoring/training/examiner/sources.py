"""The real scans that the examiner learns from, and which patients are held back from it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from scoring.training.fitting import is_held_out
from scoring.volume import Pixels


class Drawn(IntEnum):
    """The classes of the polygon files."""

    CYST = 0
    LAMELLAR_HOLE = 1
    SUBRETINAL_FLUID = 2
    DRUSEN = 3
    MATERIAL = 4
    MEMBRANE = 5
    """Called traction there, but nearly all of its outlines follow a membrane on the surface."""
    DETACHED_VITREOUS = 6


@dataclass(frozen=True)
class Scan:
    path: Path
    diagnosis: str
    """NORMAL, CNV, DME or DRUSEN."""
    patient: str
    polygons: Path | None = None

    @property
    def held_out(self) -> bool:
        return is_held_out(self.patient)

    @property
    def has_fluid(self) -> bool:
        """Whether any is outlined."""
        lines = self.polygons.read_text().splitlines() if self.polygons else []
        return any(int(line.split()[0]) in (Drawn.CYST, Drawn.SUBRETINAL_FLUID) for line in lines)

    def pixels(self) -> Pixels:
        with Image.open(self.path) as image:
            return np.array(image.convert("L"))

    def masks(self, rows: int, columns: int) -> NDArray[np.bool_]:
        """(len(Drawn), rows, columns)."""
        # Filled at a finer scale, since PIL's fill includes the whole rim.
        fine = 3
        masks = [Image.new("L", (columns * fine, rows * fine)) for _ in Drawn]
        for line in self.polygons.read_text().splitlines() if self.polygons else []:
            kind, *numbers = line.split()
            points = np.array(numbers, float).reshape(-1, 2) * masks[0].size - 0.5
            ImageDraw.Draw(masks[int(kind)]).polygon(points.ravel().tolist(), fill=255)
        return np.stack([np.array(mask.reduce(fine)) > 127 for mask in masks])


def labelled_scans(data: Path) -> list[Scan]:
    return list(_scans(sorted(data.glob("kermany/fit/*/*")), None))


def outlined_scans(data: Path) -> list[Scan]:
    return list(_scans(sorted(data.glob("polygons/images/*")), data / "polygons/labels"))


def _scans(paths: list[Path], polygons: Path | None) -> Iterator[Scan]:
    for path in paths:
        named = re.search(r"(NORMAL|CNV|DME|DRUSEN)-(\d+)", path.name)
        diagnosis = named[1] if named and polygons else path.parent.name
        patient = named[2] if named else path.stem
        yield Scan(path, diagnosis, patient, polygons and polygons / f"{path.stem}.txt")
