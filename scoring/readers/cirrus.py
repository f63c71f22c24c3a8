"""Zeiss Cirrus's .img export: bare bytes, described only by the file's name.

An example is P007_Macular Cube 512x128_3-4-2024_9-5-7_OD_sn1234_cube_z.img.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial

import numpy as np

from scoring.errors import InputError
from scoring.readers import geometry, metadata, voxels
from scoring.readers.files import File, Folder
from scoring.readers.results import Result, Series, Skipped, attempt
from scoring.volume import Identity, Spacing, Volume

NAME = re.compile(
    r"(?P<start>.*)_(?P<time>\d+-\d+-\d+_\d+-\d+-\d+)_(?P<eye>O[DS])_sn\d+_"
    r"(?P<content>.+)\.(img|bin)",
    re.IGNORECASE,
)
CUBE = re.compile(
    r"(?:(?P<patient>.*)_)?(?P<region>Macular|Optic.?Disc|Anterior.?Segment).?Cube[ _-]?"
    r"(?P<columns>\d{1,5})x(?P<slices>\d{1,5})",
    re.IGNORECASE,
)
PATIENT = re.compile(r"P(?!atient)(.+)")
"""The export puts a P before the id. Anything else there was written by someone else."""
COMPANIONS = {
    "flow": "angiography flow data",
    "lslo": "a fundus image",
    "iris": "an image of the iris",
    "noise": "the device's noise record",
    "mocor": "the device's record of eye motion",
}
ROWS = 1024
DEPTH_MM, WIDTH_MM = 2, 6
ADVICE = "Export a Macular Cube, and keep the name that the device gives it."


def read(folder: Folder) -> Iterator[Result]:
    for files in take_acquisitions(folder):
        has_cube = False
        # The device exports each cube twice, and cube_z is the one corrected for eye motion.
        for file in sorted(files, key=lambda file: not _content(file).startswith("cube_z")):
            if kind := _companion(file):
                yield Skipped(file.place, f"{file.label} is {kind}, not a scan of its own.")
            elif has_cube and _content(file).startswith("cube_raw"):
                yield Skipped(file.place, f"{file.label} is a copy of the cube_z file beside it.")
            else:
                result = attempt(file.place, partial(_volume, file))
                has_cube |= isinstance(result, Series)
                yield result


def take_acquisitions(folder: Folder) -> list[list[File]]:
    """The files of each acquisition, whose names differ only after its serial number."""
    groups: dict[str, list[File]] = {}
    for file in folder.take(lambda file: NAME.fullmatch(file.name) is not None):
        groups.setdefault(file.name[: _name(file).start("content")], []).append(file)
    return list(groups.values())


def _name(file: File) -> re.Match[str]:
    [name] = NAME.finditer(file.name)
    return name


def _content(file: File) -> str:
    return _name(file)["content"].lower()


def _companion(file: File) -> str | None:
    content = _content(file)
    if "hidef" in content and CUBE.fullmatch(_name(file)["start"]):
        return "the two sharper B-scans that come with a cube"
    return next((kind for word, kind in COMPANIONS.items() if word in content), None)


def _volume(file: File) -> Volume:
    name = _name(file)
    cube = CUBE.fullmatch(name["start"])
    if not cube or not _content(file).startswith(("cube_z", "cube_raw")):
        raise InputError(f"{file.label} is a Zeiss scan whose name gives no size. {ADVICE}")
    columns, slices, region = int(cube["columns"]), int(cube["slices"]), cube["region"].lower()
    with file.open() as stream:
        grid = voxels.read_grid(file, stream.read, (columns, ROWS, slices), np.dtype(np.uint8))
    patient = PATIENT.fullmatch(cube["patient"] or "")
    return Volume(
        np.ascontiguousarray(grid[:, ::-1, ::-1]),  # each B-scan is stored turned by 180 degrees
        spacing=Spacing() if region.startswith("anterior") else _spacing(columns, slices),
        identity=Identity(patient[1] if patient else None),
        eye=metadata.eye([name["eye"]]),
        acquired_at=_time(name["time"]),
        device="Zeiss Cirrus",
        non_macular=region != "macular",
    )


def _spacing(columns: int, slices: int) -> Spacing:
    column_mm, slice_mm = (WIDTH_MM / max(count - 1, 1) for count in (columns, slices))
    return geometry.spacing(DEPTH_MM / (ROWS - 1), column_mm, slice_mm)


def _time(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%m-%d-%Y_%H-%M-%S")
    except ValueError:
        return None
