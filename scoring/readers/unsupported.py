"""Refusals for files that no format reads, saying what each is where its content shows it."""

import re
from collections.abc import Iterator

from scoring.errors import InputError
from scoring.readers.files import File, Folder
from scoring.readers.images import has_several_pages
from scoring.readers.results import Refusal

ADVICE = "Export the scan as HEYEX XML, or as one PNG, JPEG, BMP or TIFF image for each B-scan."
SIGNATURES = {
    rb".{128}DICM": "a DICOM file",
    rb"HSF-OCT": "a Heidelberg .vol file",
    rb"CMDb|E2EMultipleVolumeFile": "a Heidelberg E2E file",
    rb"FOCT": "a Topcon .fda or .fds file",
    rb".{344}n[+i]1\0": "a NIfTI file",
    rb"ObjectType *=": "a MetaImage file",
    rb"%PDF": "a PDF document",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|.{257}ustar": "an archive other than a zip",
}


def refuse_known(folder: Folder) -> Iterator[Refusal]:
    for file in list(folder.unread.values()):
        if kind := _kind(file):
            del folder.unread[file.name]
            yield Refusal(file.place, f"{file.label} is {kind}, which cannot be read. {ADVICE}")


def refuse_rest(folder: Folder) -> Iterator[Refusal]:
    for file in folder.take(lambda _: True):
        try:
            with file.open() as stream:
                fault = f"is not in a known format. {ADVICE}" if stream.read(1) else "is empty."
            yield Refusal(file.place, f"{file.label} {fault}")
        except InputError as error:
            yield Refusal(file.place, str(error))


def _kind(file: File) -> str | None:
    for signature, kind in SIGNATURES.items():
        if re.match(signature, file.head, re.DOTALL):
            return kind
    return "a multi-page image" if has_several_pages(file) else None
