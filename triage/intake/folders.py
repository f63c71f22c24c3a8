"""Taking in a folder on this machine's disk, part by part."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.conf import settings

from scoring.errors import InputError
from scoring.readers import Refusal, dicom, limits
from scoring.readers.files import open_regular, printable
from scoring.readers.walk import Directory, directories
from triage.audit import Actor
from triage.errors import cause_of
from triage.intake import decoding, folder_splitting, sandbox, uploads
from triage.intake.folder_splitting import Part
from triage.intake.manifests import Entry
from triage.models import Site, Upload

IMAGES_A_PART = 50
Stamp = tuple[int, int, int]


class UnreadableError(InputError):
    """A part's files cannot be read. Other parts can still be imported."""


def listing(root: Path) -> list[Directory | Refusal]:
    """`root` may also be one file."""
    if settings.HOME.is_relative_to(root.resolve()):
        raise InputError(f"{root} holds this installation's own data. Name the scans' folder.")
    if root.is_dir():
        return list(directories(root))
    if not root.exists():
        raise InputError(f"There is no folder or file {root}.")
    return [Directory(root.parent, "", [root.name])]


def split(
    listed: Iterable[Directory | Refusal], each_image: bool, images_a_part: int = IMAGES_A_PART
) -> Iterator[Part | Refusal]:
    """DICOM parts are held back, since any later directory may have more of their study."""
    held: list[Part] = []
    held_files = 0
    for directory in listed:
        for part in _split(directory, each_image, images_a_part):
            if isinstance(part, Refusal) or not part.studies:
                yield part
                continue
            while held_files >= dicom.MOST_HELD:
                held_files -= len(held[0].paths)
                yield held.pop(0)
            held_files += len(part.paths)
            for earlier in [one for one in held if not one.studies.isdisjoint(part.studies)]:
                if _fit_together(earlier, part):
                    held.remove(earlier)
                    part = Part(earlier.paths | part.paths, True, earlier.studies | part.studies)
            held.append(part)
    yield from held


def _split(directory: Directory | Refusal, *options: object) -> Sequence[Part | Refusal]:
    if isinstance(directory, Refusal):
        return [directory]
    if not directory.names:
        return []
    try:
        return list(sandbox.run(decoding.limits(), folder_splitting.split, *directory, *options))
    except InputError as error:
        return [Refusal(directory.place, f"Its files cannot be sorted: {cause_of(error)}.")]


def _fit_together(one: Part, other: Part) -> bool:
    paths = [*one.paths.values(), *other.paths.values()]
    size = sum(stamp(path)[0] for path in paths)
    return len(paths) < dicom.MOST_HELD and size < limits.ZIP_BYTES


def stamp(path: Path) -> Stamp:
    """Changes whenever the file does."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return 0, 0, 0


def take(
    actor: Actor,
    site: Site,
    part: Part,
    top_name: str,
    *,
    each_image: bool,
    manifest: Sequence[Entry] = (),
    missing_from_manifest: bool = False,
    **options: Any,
) -> tuple[Upload, bool]:
    """The part's upload, and whether it is new. Files that are unchanged are not read again."""
    paths = part.paths
    stamps = {str(path): stamp(path) for path in paths.values()}
    if sum(size for size, *_ in stamps.values()) > limits.ZIP_BYTES:
        raise UnreadableError(f"It is over the limit of {limits.ZIP_BYTES // 2**20:,} MB.")
    rows = [{**entry, "line": 0} for entry in manifest]
    description = json.dumps([site.pk, each_image, stamps, None if missing_from_manifest else rows])
    fingerprint = hashlib.sha256(description.encode()).hexdigest()
    if earlier := Upload.objects.filter(fingerprint=fingerprint).first():
        return earlier, False
    receive = partial(
        uploads.receive,
        actor,
        site,
        name="/".join(filter(None, [printable(top_name), part.label])) or "Loose files",
        each_image=each_image,
        manifest=manifest,
        missing_from_manifest=missing_from_manifest,
        fingerprint=fingerprint,
        **options,
    )
    openers = {place: partial(_open, path) for place, path in paths.items()}
    if len(openers) > 1:
        return receive(file=openers), True
    with openers[part.label]() as file:
        return receive(file=file, place=part.label), True


def _open(path: Path) -> IO[bytes]:
    try:
        return open_regular(path)
    except OSError as error:
        name = printable(path.name)
        raise UnreadableError(f"{name} cannot be read: {cause_of(error)}.") from error
