"""An examination's file: a stack of label maps, with the layers and evidence as further members.

Examinations of a scan that differ only in their heads share one. Save within `deletion.deriving`.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from triage.models import Examination, MeasurementEdit
from triage.storage import files

if TYPE_CHECKING:
    from scoring import examination as found

ARRAYS = ("layers", "features", "gap_mm")


def prefix(scan_id: int) -> str:
    return f"examinations/{scan_id // 1000}/{scan_id}-"


def name_for(scan_id: int, examiner: str) -> str:
    return f"{prefix(scan_id)}{examiner}.zip"


def name(examination: Examination) -> str:
    return name_for(examination.scan_id, examination.examiner)


def save(scan_id: int, result: "found.Examination") -> None:
    arrays: tuple[NDArray[Any], ...] = (
        result.layers,
        result.evidence.features,
        np.array([result.evidence.gap_mm]),
    )
    with files.writing(name_for(scan_id, result.digest)) as draft, ZipFile(draft, "w") as stack:
        for part, array in zip(ARRAYS, arrays, strict=True):
            stack.writestr(files.member_name(part), files.compressed(array))
        for index, labels in enumerate(result.labels):
            packed = files.compressed(labels) if labels.any() else _compressed_empty(labels.shape)
            stack.writestr(files.member_name(index), packed)


def is_whole(file: str, slices: int) -> bool:
    with files.open_zip(file) as stack:
        expected = [files.member_name(part) for part in _parts(slices)]
        return stack.namelist() == expected and stack.testzip() is None


def load_layers(
    examination: Examination, edit: MeasurementEdit | None = None
) -> NDArray[np.float32]:
    """Slices x 3 x columns, NaN where not traced. An edit's lines replace the model's."""
    (layers,) = _load(examination, ["layers"])
    for index, lines in edit.lines.items() if edit else ():
        layers[int(index)] = np.array(lines, np.float32)
    return layers


def load_labels(examination: Examination, slices: Sequence[int] | None = None) -> NDArray[np.uint8]:
    """Slices x rows x columns of `Outline` values, for these slices or for all."""
    return np.stack(
        _load(examination, range(examination.scan.slices) if slices is None else slices)
    )


def load_evidence(examination: Examination) -> "found.Evidence":
    # Imported here so that the web server starts without SciPy.
    from scoring.examination import Evidence

    features, gap_mm = _load(examination, ["features", "gap_mm"])
    return Evidence(features, gap_mm.item())


def _parts(slices: int) -> list[int | str]:
    return [*ARRAYS, *range(slices)]


def _load(examination: Examination, parts: Sequence[int | str]) -> list[NDArray[Any]]:
    members = [files.member_name(part) for part in parts]
    with files.open_zip(name(examination), members) as stack:
        return [files.decompressed(stack.read(member)) for member in members]


@lru_cache(maxsize=16)
def _compressed_empty(shape: tuple[int, ...]) -> bytes:
    """Cached, since most slices have nothing outlined."""
    return files.compressed(np.zeros(shape, np.uint8))
