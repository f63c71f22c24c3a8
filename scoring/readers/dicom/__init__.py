"""DICOM Ophthalmic Tomography, and the other objects that arrive with it."""

import re
from collections.abc import Hashable, Iterator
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
    """Holds a study back while the folders go on with it: exports give each series a folder."""

    each_image: bool
    _held: "Survey | None" = None
    _studies: set[Hashable] = field(default_factory=set)

    def read(self, folder: Folder) -> Iterator[Result]:
        if not (files := folder.take(is_dicom)):
            return
        from scoring.readers.dicom.survey import Survey  # pydicom is slow to import

        # A slice damaged past recognition must take its volume with it, not shorten it.
        files += folder.take(_is_blank_dicom)
        survey = Survey.of(files)
        if self._held and self._studies & survey.studies() and len(self._held.headers) < MOST_HELD:
            self._held.extend(survey)
        else:
            yield from self.finish()
            self._held = survey
        self._studies |= survey.studies()

    def finish(self) -> Iterator[Result]:
        held, self._held, self._studies = self._held, None, set()
        if held:
            from scoring.readers.dicom.series import read_scans

            yield from read_scans(held, self.each_image)


def is_dicom(file: File) -> bool:
    return SIGNATURE.match(file.head) is not None


def _is_blank_dicom(file: File) -> bool:
    return file.name.lower().endswith(".dcm") and not any(file.head[:128])
