"""Refusals for files that no format reads, saying what each is where its content shows it."""

import re
from collections.abc import Iterator

from scoring.errors import InputError
from scoring.readers.archive import is_office_document
from scoring.readers.files import File, Folder
from scoring.readers.results import Refusal, Skipped

ADVICE = (
    "Export the scan as DICOM, HEYEX XML, .vol, E2E, .fda, .fds, a Cirrus .img cube, "
    "or an image for each B-scan."
)
RENAMED_CUBE = (
    "may be a Zeiss Cirrus cube, but only the name that the device gave it says its size and "
    "what it shows. Send it under that name."
)
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".md", ".json", ".yaml", ".yml", ".log", ".htm", ".html")
UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
SIGNATURES = {
    rb".{344}ni1\0": "the header of a NIfTI pair",
    rb"\x89PNG.*acTL.*IDAT": "an animated PNG",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|.{257}ustar": "an archive other than a zip",
}


def refuse_known(folder: Folder) -> Iterator[Refusal]:
    for file in list(folder.unread.values()):
        if kind := _kind(file):
            del folder.unread[file.name]
            yield Refusal(file.place, f"{file.label} is {kind}, which cannot be read. {ADVICE}")


def account_for_rest(folder: Folder) -> Iterator[Refusal | Skipped]:
    for file in folder.take(lambda _: True):
        if kind := _document(file):
            yield Skipped(file.place, f"{file.label} is {kind}, not a scan.")
            continue
        try:
            with file.open() as stream:
                fault = _unknown(file) if stream.read(1) else "is empty."
            yield Refusal(file.place, f"{file.label} {fault}")
        except InputError as error:
            yield Refusal(file.place, str(error))


def _unknown(file: File) -> str:
    is_cube = file.name.lower().endswith(".img")
    return RENAMED_CUBE if is_cube else f"is not in a known format. {ADVICE}"


def _document(file: File) -> str | None:
    if file.head.startswith(b"%PDF"):
        return "a PDF document"
    if is_office_document(file):
        return "an office document"
    # Text under any other name may be a damaged scan, or another maker's export.
    is_text = file.head.startswith(UTF_16_MARKS) or not re.search(rb"[\0-\x08]", file.head)
    return "text" if is_text and file.name.lower().endswith(TEXT_SUFFIXES) else None


def _kind(file: File) -> str | None:
    for signature, kind in SIGNATURES.items():
        if re.match(signature, file.head, re.DOTALL):
            return kind
    return None
