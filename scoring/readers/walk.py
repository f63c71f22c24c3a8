"""Go through folders and zips, and offer each folder's files to the formats."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from scoring.errors import InputError
from scoring.readers import (
    cirrus,
    dicom,
    image_stack,
    metaimage,
    nifti,
    tiff_pages,
    topcon,
    unsupported,
)
from scoring.readers.archive import Allowance, is_zip, open_zip
from scoring.readers.files import File, Folder, disk_file, is_clutter, join, natural_key
from scoring.readers.heidelberg import e2e, heyex_xml, vol
from scoring.readers.results import Refusal, Result

Results = Iterator[Result]

# Each takes its own files out of the folder. Formats that refer to images come before the images.
FORMATS: tuple[Callable[[Folder], Results], ...] = (
    vol.read,
    e2e.read,
    topcon.read,
    nifti.read,
    heyex_xml.read,
    tiff_pages.read,
    unsupported.refuse_known,
    image_stack.read,
    unsupported.account_for_rest,
)


def read(path: Path, *, each_image: bool = False) -> Results:
    """Every series in a file or folder, one at a time. Yields at least one item."""
    walk = _Walk(each_image)
    results = (
        walk.container(walk.directories(path), None)
        if _is_directory(path)
        else walk.single_file(path)
    )
    return _or_refusal(results, "")


def read_stored(path: Path, name: str, place: str, each_image: bool) -> Results:
    """As `read`, for a file that is kept under another name, among files not its own."""
    file = replace(disk_file(path, place), name=name)
    walk = _Walk(each_image)
    return _or_refusal(walk.container([walk.folder("", [file])], None), place)


class Directory(NamedTuple):
    path: Path
    place: str
    names: list[str]
    """Of its files, without system clutter."""


def directories(root: Path) -> Iterator[Directory | Refusal]:
    pending, visited = [(root, "")], set()
    while pending:
        directory, place = pending.pop()
        try:
            if (real := directory.resolve()) in visited:  # a link that loops
                continue
            visited.add(real)
            paths = [path for path in directory.iterdir() if not is_clutter(path.name)]
        except OSError as error:
            yield Refusal(place, f"The folder cannot be read: {error.strerror}.")
            continue
        names = []
        for path in sorted(paths, key=lambda path: natural_key(path.name), reverse=True):
            if _is_directory(path):
                pending.append((path, join(place, path.name)))
            else:
                names.append(path.name)
        yield Directory(directory, place, names)


class FileSet(NamedTuple):
    """Files that must be read together."""

    files: list[File]
    kind: Literal["dicom", "images", "other"] = "other"


def file_sets(folder: Folder) -> Iterator[FileSet]:
    """Reading these one by one gives the same scans as reading the whole folder."""
    yield from map(FileSet, metaimage.take_volumes(folder))
    yield from map(FileSet, cirrus.take_acquisitions(folder))
    yield from (FileSet([file]) for file in folder.take(is_zip))
    sets = (
        FileSet(dicom.take(folder), "dicom"),
        FileSet(heyex_xml.take_exports(folder)),
        FileSet(
            folder.take(lambda file: image_stack.belongs(file) and not tiff_pages.has_pages(file)),
            "images",
        ),
    )
    yield from (found for found in sets if found.files)
    yield from (FileSet([file]) for file in folder.unread.values())


def _or_refusal(results: Results, place: str) -> Results:
    empty = True
    for result in results:
        empty = False
        yield result
    if empty:
        yield Refusal(place, "It holds no scans.")


def _is_directory(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        return False


@dataclass
class _Walk:
    each_image: bool

    def single_file(self, path: Path) -> Results:
        def neighbours() -> list[File]:
            try:
                return [disk_file(other, other.name) for other in path.parent.iterdir()]
            except OSError:
                return []

        return self.container([self.folder("", [disk_file(path, "")], neighbours)], None)

    def directories(self, root: Path) -> Iterator[Folder | Refusal]:
        for found in directories(root):
            if isinstance(found, Refusal):
                yield found
            else:
                path, place, names = found
                yield self.folder(place, [disk_file(path / n, join(place, n)) for n in names])

    def folder(
        self, place: str, files: list[File], list_all: Callable[[], list[File]] | None = None
    ) -> Folder:
        unread = {file.name: file for file in sorted(files, key=lambda f: natural_key(f.name))}
        return Folder(place, unread, list_all or files.copy, self.each_image)

    def container(
        self, folders: Iterable[Folder | Refusal], allowance: Allowance | None
    ) -> Results:
        """The folders of one tree or one zip."""
        studies = dicom.Reader(self.each_image)
        for folder in folders:
            if isinstance(folder, Refusal):
                yield folder
                continue
            # These come first, as their raw data may look like anything.
            yield from metaimage.read(folder)
            yield from cirrus.read(folder)
            archives = folder.take(is_zip)
            for read_format in (studies.read, *FORMATS):
                yield from read_format(folder)
            for file in archives:
                yield from _or_refusal(self.archive(file, allowance or Allowance()), file.place)
        yield from studies.finish()

    def archive(self, file: File, allowance: Allowance) -> Results:
        try:
            with open_zip(file, allowance) as files:
                folders = (
                    self.folder(place, files[place]) for place in sorted(files, key=natural_key)
                )
                yield from self.container(folders, allowance)
        except InputError as error:
            yield Refusal(file.place, str(error))
