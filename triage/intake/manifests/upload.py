"""Matching a manifest to the file that it was uploaded with."""

from datetime import date
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from scoring.errors import InputError
from triage.core.text import storable, summary
from triage.intake import manifests


def manifest_options(
    manifest_file: IO[bytes], file: IO[bytes], name: str, today: date
) -> dict[str, Any]:
    """What to give `receive` for a file that comes with a manifest."""
    manifest = manifests.read(manifest_file, today)
    try:
        with ZipFile(file) as archive:
            names = [member.replace("\\", "/") for member in archive.namelist()]
        place, files = "", [member for member in names if not member.endswith("/")]
    except (BadZipFile, NotImplementedError, ValueError):
        place, files = name, [name]
    file.seek(0)
    matches = manifests.match(manifest, files, name.removesuffix(".zip"), name)
    if not matches.by_place:
        raise InputError(f"No row of the manifest names anything in {name}. {matches.unmatched[0]}")
    problems = manifest.problems + matches.unmatched
    return {
        "place": place,
        "manifest": matches.for_files(files),
        "warning": storable(summary(manifest.notes + problems)),
        "needs_attention": bool(problems),
    }
