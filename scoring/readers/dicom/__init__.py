"""DICOM Ophthalmic Tomography, and the other objects that arrive with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scoring.readers.files import File, Folder
from scoring.readers.results import Result

if TYPE_CHECKING:
    from scoring.readers.dicom.survey import Survey

MOST_HELD = 5000
# Some archives drop the preamble, and start at the first element of group 2 or group 8.
SIGNATURE = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x16]\0([A-Z]{2}|.\0\0\0)", re.DOTALL)


@dataclass
class Reader:
    """Holds studies back for later folders, since an export may spread one over several."""

    each_image: bool
    _held: "list[Survey]" = field(default_factory=list)

    def read(self, folder: Folder) -> Iterator[Result]:
        if not (files := take(folder)):
            return
        from scoring.readers.dicom.survey import Survey  # pydicom is slow to import

        survey, merged = Survey.of(files), Survey()
        while sum(len(held.headers) for held in self._held) >= MOST_HELD:
            yield from self._release(self._held[0])
        for held in self._held.copy():
            if held.studies & survey.studies:
                self._held.remove(held)
                merged.extend(held)
            elif self.each_image or not held.may_continue:
                yield from self._release(held)
        merged.extend(survey)
        self._held.append(merged)

    def finish(self) -> Iterator[Result]:
        while self._held:
            yield from self._release(self._held[0])

    def _release(self, survey: "Survey") -> Iterator[Result]:
        from scoring.readers.dicom.series import read_scans

        self._held.remove(survey)
        return read_scans(survey, self.each_image)


def take(folder: Folder) -> list[File]:
    files = folder.take(is_dicom)
    # A slice damaged past recognition must take its volume with it, not shorten it.
    return files and files + folder.take(_is_blank_dicom)


def is_dicom(file: File) -> bool:
    return SIGNATURE.match(file.head) is not None


def _is_blank_dicom(file: File) -> bool:
    return file.name.lower().endswith(".dcm") and not any(file.head[:128])
