"""Heidelberg's E2E export, which may hold many patients, visits and series."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from scoring.errors import InputError
from scoring.readers import geometry, limits, metadata
from scoring.readers.binary import Binary, open_binary
from scoring.readers.companions import CompanionError, attempt_or_skip
from scoring.readers.concurrency import in_threads
from scoring.readers.files import Folder
from scoring.readers.heidelberg import e2e_alignment, raw
from scoring.readers.heidelberg.e2e_records import (
    MULTI_VOLUME,
    Record,
    content_at,
    list_records,
    unpack,
)
from scoring.readers.numbering import require_unbroken
from scoring.readers.results import Refusal, Result
from scoring.volume import Identity, Localizer, Pixels, Volume

PATIENT, STUDY, SLICE, IMAGE, STRUCTURE, PATTERN = 9, 10, 10004, 2**30, 9005, 9006
ALIGNMENT, FLOW = 10012, 2**30 + 10077
SLICE_FIELDS = "<12x 4f 8x f 24x I 4x I 12x Q"
CIRCLE = 2
EYE_MARKS = {3: "4x c", 11: "14x c"}
IMAGE_HEADER = "<4x I 4x 2I"
FUNDUS, BSCAN = 0x02010201, 0x02200201
ADVICE = "Export the scan again."

Key = tuple[int, int, int]


class Slice(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    row_mm: float
    declared: int
    """How many the series has; some files leave it at 0."""
    shape: int
    ticks: int


class Picture(NamedTuple):
    slice_id: int
    start: int
    kind: int
    rows: int
    columns: int


def read(folder: Folder) -> Iterator[Result]:
    for file in folder.take(lambda file: file.head.startswith((b"CMDb", MULTI_VOLUME))):
        try:
            with open_binary(file) as binary:
                yield from _all_series(binary, file.place)
        except InputError as error:
            yield Refusal(file.place, str(error))


def _all_series(binary: Binary, place: str) -> Iterator[Result]:
    records: dict[Key, list[Record]] = defaultdict(list)
    for record in list_records(binary):
        records[record.patient, record.study, record.series].append(record)
    keys = sorted(key for key in records if key[2] != -1)
    if not keys:
        raise InputError("The export holds no series.")
    for count, key in enumerate(keys, 1):
        name = place if len(keys) == 1 else f"{place}#{count}"
        own = records[key[0], -1, -1] + records[key[0], key[1], -1], records[key]
        yield attempt_or_skip(name, _Series(binary, *own).volume)


@dataclass
class _Series:
    binary: Binary
    visit_records: list[Record]
    records: list[Record]

    def volume(self) -> Volume:
        pictures = self._pictures()
        bscans = sorted(picture for picture in pictures if picture.kind == BSCAN)
        if self._has_only_companions(pictures):
            raise CompanionError("This series holds fundus or angiography images, and no scan.")
        details = {key: Slice(*row) for key, row in self._by_slice(SLICE, SLICE_FIELDS).items()}
        if not bscans or not details:
            raise InputError(f"This series holds no OCT B-scans that can be read. {ADVICE}")
        first = details[min(details)]
        numbers = [picture.slice_id // 2 + 1 for picture in bscans]
        # Numbers start at 1 or 2, so a later start shows a loss even where no count is given.
        is_late = not first.declared and len(numbers) > 1 and numbers[0] > 2
        declared = max(first.declared, len(details))
        require_unbroken(numbers, ADVICE, first=1 if is_late else None, declared=declared)
        if all(picture.slice_id in details for picture in bscans):
            order, _ = geometry.arrange([details[picture.slice_id][:4] for picture in bscans])
            bscans = [bscans[index] for index in order]
        [visit_days] = next(self._unpacked(STUDY, "<6x d", self.visit_records), (0,))
        return Volume(
            self._pixels(bscans),
            # Positions are in degrees, and the eye's length that would convert them is not known.
            spacing=geometry.spacing(round(first.row_mm, 7), None, None),
            identity=self._identity(),
            eye=metadata.eye(self._eye_marks()),
            acquired_at=raw.wall_clock(visit_days, first.ticks),
            device=raw.DEVICE,
            localizer=self._localizer(pictures),
            non_macular=any(each.shape == CIRCLE for each in details.values())
            or self._names_other_than_macula(),
        )

    def _has_only_companions(self, pictures: list[Picture]) -> bool:
        kinds = {record.kind for record in self.records}
        if any(picture.kind != FUNDUS for picture in pictures):
            return False
        return FLOW in kinds or (SLICE not in kinds and max(kinds) >= IMAGE)

    def _by_slice(self, kind: int, layout: str) -> dict[int, tuple[Any, ...]]:
        """Of a slice's several records, the B-scan's own and then the latest holds."""
        records = [record for record in self.records if record.kind == kind]
        records.sort(key=lambda record: (record.channel == 1, record.start))
        return {record.slice_id: unpack(self.binary, record, layout) for record in records}

    def _unpacked(self, kind: int, layout: str, records: list[Record]) -> Iterator[tuple[Any, ...]]:
        return (unpack(self.binary, record, layout) for record in records if record.kind == kind)

    def _pictures(self) -> list[Picture]:
        return [
            Picture(
                record.slice_id,
                content_at(self.binary, record) + struct.calcsize(IMAGE_HEADER),
                *unpack(self.binary, record, IMAGE_HEADER),
            )
            for record in self.records
            if record.kind == IMAGE
        ]

    def _pixels(self, bscans: list[Picture]) -> Pixels:
        shape = bscans[0].rows, bscans[0].columns
        limits.check_volume(len(bscans), *shape)
        if any((picture.rows, picture.columns) != shape for picture in bscans):
            raise InputError(f"The B-scans of this series differ in size. {ADVICE}")
        self.binary.require(0, len(bscans) * shape[0] * shape[1] * 2)
        pixels = np.empty((len(bscans), *shape), np.uint8)
        alignments = self._by_slice(ALIGNMENT, e2e_alignment.LAYOUT)
        for place, picture in enumerate(bscans):
            codes = self.binary.array(picture.start, "<u2", *shape)
            _grey_levels().take(codes, out=pixels[place], mode="wrap")

        def align(place: int) -> None:
            if alignment := alignments.get(bscans[place].slice_id):
                pixels[place] = e2e_alignment.align(pixels[place], *alignment)

        in_threads(align, range(len(bscans)) if alignments else ())
        return pixels

    def _localizer(self, pictures: list[Picture]) -> Localizer | None:
        try:
            fundus = min(picture for picture in pictures if picture.kind == FUNDUS)
            limits.check_volume(1, fundus.rows, fundus.columns)
            return Localizer(self.binary.array(fundus.start, np.uint8, fundus.rows, fundus.columns))
        except (ValueError, InputError):
            return None

    def _identity(self) -> Identity:
        records = self.visit_records + self.records
        for first, last, days, patient_id in self._unpacked(
            PATIENT, "<31s 51s 11x d x 25s", records
        ):
            born = raw.from_days(days)
            patient_id, last, first = map(metadata.undeclared_text, (patient_id, last, first))
            return metadata.identity(patient_id, last, first, born.date() if born else None)
        return Identity()

    def _eye_marks(self) -> Iterator[str]:
        for kind, layout in EYE_MARKS.items():
            for [mark] in self._unpacked(kind, layout, self.records):
                yield metadata.undeclared_text(mark)

    def _names_other_than_macula(self) -> bool:
        return any(
            metadata.names_other_than_macula(text.decode("utf-16-le", "replace").partition("\0")[0])
            for kind in (STRUCTURE, PATTERN)
            for [text] in self._unpacked(kind, "8x 256s", self.records)
        )


@cache
def _grey_levels() -> Pixels:
    """For each of the unsigned floats of 6 exponent bits and 10 mantissa bits."""
    codes = np.arange(2**16)
    intensities = np.ldexp(1 + codes % 2**10 / 2**10, (codes >> 10) - 63).astype(np.float32)
    intensities[intensities > 1.99] = 0  # the largest marks a margin with no data
    return raw.to_grey(intensities)
