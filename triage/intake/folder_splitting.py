"""Cutting a folder into uploads so that each scan's files stay together. Runs in the sandbox."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from scoring.errors import InputError
from scoring.readers import cirrus, image_stack, metadata, metaimage
from scoring.readers.archive import is_zip
from scoring.readers.dicom import is_dicom
from scoring.readers.files import File, Folder, disk_file, join, natural_key
from scoring.readers.heidelberg.heyex_xml import is_export
from scoring.readers.tiff_pages import has_pages

DICOM_TOGETHER_BYTES = 256 * 2**20
STUDY_UID_TAG = 0x0020000D


@dataclass(frozen=True)
class Part:
    paths: dict[str, Path]
    """By place in the folder."""
    may_grow: bool = False
    """Nothing in its files need say that a slice is still to come."""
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

    for header in folder.take(lambda file: metaimage.SIGNATURE.match(file.head) is not None):
        yield part([header, *filter(None, [folder.companion(_data_name(header))])])
    yield from map(part, cirrus.take_acquisitions(folder))
    yield from (part([file]) for file in folder.take(is_zip))
    exports = folder.take(is_export)
    if dicoms := folder.take(lambda file: is_dicom(file) or file.name.lower().endswith(".dcm")):
        for study in _by_study(directory, dicoms):
            yield part(study, may_grow=True, studies=filter(None, map(_study_of, study)))
    # An export may refer to any image beside it.
    images = folder.take(
        lambda file: image_stack.belongs(file) and (bool(exports) or not has_pages(file))
    )
    if exports:
        yield part(exports + images)
    elif each_image:
        for start in range(0, len(images), images_a_part):
            yield part(images[start : start + images_a_part])
    elif images:
        yield part(images, may_grow=True)
    yield from (part([file]) for file in folder.unread.values())


def _data_name(header: File) -> str:
    with header.open() as stream:
        line = metaimage.LAST_LINE.search(stream.read(metaimage.HEADER_BYTES))
    return (
        PureWindowsPath(metadata.undeclared_text(line[0].partition(b"=")[2])).name if line else ""
    )


def _study_of(file: File) -> str | None:
    """From the first tags alone, which is several times quicker than the whole header."""
    from scoring.readers.dicom.parsing import parse

    try:
        tags, _ = parse(file, until=STUDY_UID_TAG + 1)
        return f"{tags.get('PatientID')} {tags.StudyInstanceUID}"
    except Exception:  # the reader will say what is wrong with it
        return None


def _by_study(directory: Path, files: list[File]) -> list[list[File]]:
    paths = [directory / file.name for file in files]
    if sum(path.stat().st_size for path in paths if path.is_file()) <= DICOM_TOGETHER_BYTES:
        return [files]
    from scoring.readers.dicom.completeness import may_have_siblings
    from scoring.readers.dicom.header import LostSliceError, read_header

    studies: dict[str, list[File]] = defaultdict(list)
    spread, lost, others = set(), [], []
    for file in files:
        try:
            header = read_header(file)
        except LostSliceError:
            lost.append(file)
        except InputError:
            others.append([file])
        else:
            studies[header.study_uid].append(file)
            if may_have_siblings(header):
                spread.add(header.study_uid)
    # A damaged file may be a slice of any series that is spread over files.
    for study in spread:
        studies[study] += lost
    return [*studies.values(), *others, *([lost] if lost and not spread else [])]
