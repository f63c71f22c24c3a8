"""Cutting a folder into uploads so that each scan's files stay together. Runs in the sandbox."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from scoring.readers.files import File, Folder, disk_file, join, natural_key
from scoring.readers.walk import file_sets

DICOM_TOGETHER_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Part:
    paths: dict[str, Path]
    """By relative path in the imported folder."""
    may_grow: bool = False
    """More slices may still arrive, and its files would not show that."""
    studies: frozenset[str] = frozenset()

    @property
    def label(self) -> str:
        """The place of its one file, or else of the directory that holds them all."""
        return posixpath.commonpath(list(self.paths))


def split(
    directory: Path, place: str, names: list[str], each_image: bool, images_a_part: int
) -> Iterator[Part]:
    """Reading the parts one by one gives the scans that reading the directory would."""
    files = {name: disk_file(directory / name, name) for name in sorted(names, key=natural_key)}
    folder = Folder(place, files, list(files.values()).copy, each_image)

    def part(members: list[File], may_grow: bool = False, studies: Iterable[str] = ()) -> Part:
        paths = {join(place, file.name): directory / file.name for file in members}
        return Part(paths, may_grow, frozenset(studies))

    for members, kind in file_sets(folder):
        if kind == "dicom":
            from scoring.readers.dicom.studies import by_study, study_of  # slow to import

            paths = (directory / file.name for file in members)
            size = sum(path.stat().st_size for path in paths if path.is_file())
            for study in by_study(members) if size > DICOM_TOGETHER_BYTES else [members]:
                yield part(study, may_grow=True, studies=filter(None, map(study_of, study)))
        elif kind == "images" and each_image:
            for start in range(0, len(members), images_a_part):
                yield part(members[start : start + images_a_part])
        else:
            yield part(members, may_grow=kind == "images")
