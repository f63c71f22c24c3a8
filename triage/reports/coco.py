"""Marks as a COCO file, built in temporary files to keep memory flat."""

import json
import shutil
from collections.abc import Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from triage.grading import marks
from triage.models import Finding, Mark, Scan

CATEGORIES = {name: number for number, name in enumerate(Finding.values, 1)}


class _List:
    def __init__(self, file: IO[bytes], start: str) -> None:
        self.file, self.count = file, 0
        file.write(start.encode())

    def add(self, **item: object) -> int:
        """Returns the id that the item was given."""
        self.count += 1
        separator = ",\n" if self.count > 1 else "\n"
        self.file.write(f"{separator}{json.dumps({'id': self.count, **item})}".encode())
        return self.count


class Coco:
    def __init__(self, images: IO[bytes], annotations: IO[bytes]) -> None:
        categories = json.dumps([{"id": pk, "name": name} for name, pk in CATEGORIES.items()])
        self.images = _List(images, f'{{"info": {{}}, "categories": {categories}, "images": [')
        self.annotations = _List(annotations, '], "annotations": [')

    def add(self, scan: Scan, slices: Sequence[str], drawn: Sequence[Mark]) -> None:
        ids = [
            self.images.add(file_name=name, width=scan.columns, height=scan.rows, slice=index)
            for index, name in enumerate(slices)
        ]
        for mark in drawn:
            mask = marks.rasterise([mark], scan.rows, scan.columns)
            self.annotations.add(
                image_id=ids[mark.slice],
                category_id=CATEGORIES[mark.finding],
                bbox=mark.box,
                area=int(mask.sum()),
                segmentation={"size": mask.shape, "counts": run_lengths(mask)},
                iscrowd=0,
                tool=mark.tool,
            )

    def finish(self) -> IO[bytes]:
        self.annotations.file.seek(0)
        shutil.copyfileobj(self.annotations.file, self.images.file)
        self.images.file.write(b"]}\n")
        return self.images.file


def run_lengths(mask: NDArray[np.bool_]) -> list[int]:
    """Down the columns, starting with a run of background."""
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return [int(length) for length in np.diff([0, *changes, mask.size])]
