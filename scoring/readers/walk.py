"""Go through folders and zips, and offer each folder's files to the formats."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from scoring.errors import InputError
from scoring.readers import dicom, heyex_xml, image_stack, unsupported
from scoring.readers.archive import Allowance, is_zip, open_zip
from scoring.readers.files import File, Folder, disk_file, is_litter, join, natural_key
from scoring.readers.results import Refusal, Result

Results = Iterator[Result]

# Each takes its own files out of the folder. Formats that refer to images come before the images.
FORMATS: tuple[Callable[[Folder], Results], ...] = (
    heyex_xml.read,
    dicom.read,
    unsupported.refuse_known,
    image_stack.read,
    unsupported.account_for_rest,
)


def read(path: Path, *, each_image: bool = False) -> Results:
    """Every series in a file or folder, one at a time. Yields at least one item."""
    walk = _Walk(each_image)
    results = walk.directory(path) if _is_directory(path) else walk.single_file(path)
    return _or_refusal(results, "")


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
    visited: set[Path] = field(default_factory=set)

    def single_file(self, path: Path) -> Results:
        def neighbours() -> list[File]:
            try:
                return [disk_file(other, other.name) for other in path.parent.iterdir()]
            except OSError:
                return []

        return self.files("", [disk_file(path, "")], None, neighbours)

    def directory(self, root: Path) -> Results:
        pending = [(root, "")]
        while pending:
            directory, place = pending.pop()
            try:
                if (real := directory.resolve()) in self.visited:  # a link that loops
                    continue
                self.visited.add(real)
                paths = [path for path in directory.iterdir() if not is_litter(path.name)]
            except OSError as error:
                yield Refusal(place, f"The folder cannot be read: {error.strerror}.")
                continue
            files, folders = [], []
            for path in sorted(paths, key=lambda path: natural_key(path.name), reverse=True):
                if _is_directory(path):
                    folders.append((path, join(place, path.name)))
                else:
                    files.append(disk_file(path, join(place, path.name)))
            pending += folders
            yield from self.files(place, files, None)

    def files(
        self,
        place: str,
        files: list[File],
        allowance: Allowance | None,
        list_all: Callable[[], list[File]] | None = None,
    ) -> Results:
        unread = {file.name: file for file in sorted(files, key=lambda f: natural_key(f.name))}
        folder = Folder(place, unread, list_all or files.copy, self.each_image)
        archives = folder.take(is_zip)
        for read_format in FORMATS:
            yield from read_format(folder)
        for file in archives:
            yield from _or_refusal(self.archive(file, allowance or Allowance()), file.place)

    def archive(self, file: File, allowance: Allowance) -> Results:
        try:
            with open_zip(file, allowance) as folders:
                for place in sorted(folders, key=natural_key):
                    yield from self.files(place, folders[place], allowance)
        except InputError as error:
            yield Refusal(file.place, str(error))
