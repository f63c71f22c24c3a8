"""Labelled folders, ROOT/CLASS/..., as `fit` and `evaluate` take them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scoring.errors import InputError
from scoring.readers import Refusal, Series, image_stack, read
from scoring.readers.files import disk_file, is_clutter, join, natural_key, printable
from scoring.readers.heidelberg.heyex_xml import is_export
from scoring.readers.numbering import patient_in_name, stem
from scoring.volume import Volume

NORMAL_LABELS = ("normal", "healthy")
ADVICE = "Give each whole volume a subfolder, and put single B-scans in the class folder itself."


def is_normal(label: str) -> bool:
    return label.casefold() in NORMAL_LABELS


@dataclass(frozen=True)
class Source:
    """An entry of a class folder: an image, an export, a zip or a subfolder."""

    path: Path
    label: str
    name: str
    """Its path relative to the root, such as DME/eye-3."""

    @property
    def normal(self) -> bool:
        return is_normal(self.label)


@dataclass(frozen=True)
class Example:
    source: Source
    name: str
    """Its path relative to the root."""
    patient: str
    """Equal for the scans of one patient. It may hold patient data: group by it, never show it."""
    volume: Volume


def list_sources(root: Path) -> list[Source]:
    """In a fixed order, without decoding anything. Files beside the class folders are ignored."""
    sources = []
    try:
        for folder in filter(Path.is_dir, _entries(root)):
            label, entries = printable(folder.name), _entries(folder)
            if any(is_export(disk_file(path, "")) for path in entries):
                sources.append(Source(folder, label, label))  # its loose images are the export's
            else:
                sources += [Source(path, label, join(label, path.name)) for path in entries]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}.") from error
    if not sources:
        raise InputError(f"{root} has no scans in class folders, such as NORMAL/ and DME/.")
    return sources


def read_source(source: Source) -> Iterator[Example | Refusal]:
    """A loose image is a scan of one B-scan; subfolders, zips and exports hold volumes."""
    for result in read(source.path):
        name = join(source.name, result.name) if result.name else source.name
        if isinstance(result, Refusal):
            yield Refusal(name, result.error.replace(image_stack.ADVICE, ADVICE))
        elif isinstance(result, Series):
            yield Example(source, name, _patient(source, name, result.volume), result.volume)


def _entries(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if not is_clutter(path.name))
    return sorted(paths, key=lambda path: (natural_key(path.name), path.name))


def _patient(source: Source, name: str, volume: Volume) -> str:
    # The whole identity, since different people can share an id.
    if volume.identity.patient_id or volume.identity.name:
        return repr(volume.identity)
    pattern = rf"{re.escape(source.label)}-(.+)-[0-9]+"
    for part in name.split("/")[1:]:
        match = re.fullmatch(pattern, stem(part), re.IGNORECASE)
        if patient := match[1] if match else patient_in_name(part):
            return f"patient {patient}"
    return f"scan {name}"
