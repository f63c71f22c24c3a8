"""DICOM Ophthalmic Tomography, and the other objects that arrive with it."""

import re
from collections.abc import Iterator

from scoring.readers.files import File, Folder
from scoring.readers.results import Result

# Some archives drop the preamble, and start at the first element of group 2 or group 8.
SIGNATURE = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x16]\0([A-Z]{2}|.\0\0\0)", re.DOTALL)


def read(folder: Folder) -> Iterator[Result]:
    if files := folder.take(is_dicom):
        from scoring.readers.dicom.series import read_files  # pydicom is slow to import

        # A slice damaged past recognition must take its volume with it, not shorten it.
        unrecognised = folder.take(lambda file: file.name.lower().endswith(".dcm") and _blank(file))
        yield from read_files(files + unrecognised, each_image=folder.each_image)


def is_dicom(file: File) -> bool:
    return SIGNATURE.match(file.head) is not None


def _blank(file: File) -> bool:
    return not any(file.head[:128])
