"""Lesion masks, in a folder laid out like the scans', and how well heat lies on them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring import metrics
from scoring.errors import InputError
from scoring.findings import Outline
from scoring.readers import Refusal, read, without_skipped
from scoring.readers.images import SUFFIXES

Mask = NDArray[np.bool_]
UNNAMED = len(Outline) + 1


class MaskFolder:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder of masks.")
        self.root = root
        self._by_stem = cache(_by_stem)

    def find(self, name: str, shape: tuple[int, ...]) -> NDArray[np.uint8] | None:
        """The mask at the scan's own place, under any extension. Non-zero pixels are lesion.

        Values that are an `Outline` are kept, and all others become `UNNAMED`.
        """
        place = self.root / name
        # An export that has a folder to itself goes by that folder's name.
        in_own_folder = place.suffix.lower() == ".xml" and len(Path(name).parts) > 2
        for candidate in (place, place.parent)[: 1 + in_own_folder]:
            paths = self._by_stem(candidate.parent).get(_stem(candidate.name), [])
            if len(paths) > 1:
                raise InputError(f"Both {paths[0].name} and {paths[1].name} could be its mask.")
            if paths:
                return _load(paths[0], shape)
        return None


def _stem(name: str) -> str:
    """The folders eye.left and eye.right have no extension, and must not share a mask."""
    path = Path(name)
    return path.stem if path.suffix.lower() in (*SUFFIXES, ".npy", ".xml", ".zip") else name


def _by_stem(folder: Path) -> dict[str, list[Path]]:
    paths: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("*")):
        paths.setdefault(_stem(path.name), []).append(path)
    return paths


def _load(path: Path, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    if any(file.suffix.lower() in (".jpg", ".jpeg") for file in (path, *path.glob("*"))):
        raise InputError("JPEG blurs a mask's zeros. Save it as PNG.")
    values = _array(path) if path.suffix == ".npy" else _images(path)
    if values.shape != shape and (1, *values.shape) != shape:
        raise InputError(f"The mask is shaped {values.shape}, but the scan is {shape}.")
    named = np.isin(values, (0, *Outline))
    return np.where(named, values, UNNAMED).astype(np.uint8).reshape(shape)


def _array(path: Path) -> NDArray[Any]:
    try:
        return np.asarray(np.load(path, mmap_mode="r"), np.float32)
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise InputError(f"{path.name} is not an array of numbers.") from error


def _images(path: Path) -> NDArray[Any]:
    results = without_skipped(read(path))
    result = next(results)
    if isinstance(result, Refusal):
        raise InputError(result.error)
    if next(results, None):
        raise InputError(f"{path.name} holds more than one mask.")
    return result.volume.pixels


def confusion(mask: NDArray[np.uint8], labels: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Pixels with each value in the mask (rows) and in the model's label map (columns)."""
    side = UNNAMED + 1
    pairs = (np.ravel(drawn * side + found) for drawn, found in zip(mask, labels, strict=True))
    return np.reshape(sum(np.bincount(each, minlength=side**2) for each in pairs), (side, side))


@dataclass(frozen=True)
class HeatFit:
    """Of one B-scan with a lesion. Heat is what shows on the model's fixed scale."""

    peak_on_lesion: bool
    lesion_covered: float
    heat_on_lesion: float
    dice: float
    pixel_auc: float


def heat_fit(heatmap: NDArray[np.float16], mask: Mask, visible_from: float) -> HeatFit | None:
    if mask.all() or not mask.any():
        return None
    values = heatmap.astype(np.float32)
    hot = values >= visible_from
    overlap, lesion, heat = int((hot & mask).sum()), int(mask.sum()), int(hot.sum())
    return HeatFit(
        peak_on_lesion=bool(values[mask].max() >= values.max() > values.min()),
        lesion_covered=overlap / lesion,
        heat_on_lesion=overlap / max(heat, 1),
        dice=2 * overlap / (lesion + heat),
        pixel_auc=metrics.curve(values.ravel(), mask.ravel()).auc,
    )
