"""Give each scan the fundus image that it names, and never another patient's or eye's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from scoring.errors import InputError
from scoring.readers import metadata
from scoring.readers.dicom import pixels
from scoring.readers.dicom.header import Header
from scoring.readers.dicom.order import Slice
from scoring.readers.results import Skipped
from scoring.volume import Eye, Identity, Localizer


class Localizers:
    def __init__(self, photographs: list[Header]) -> None:
        self._unused = dict.fromkeys(photographs)
        self._by_uid: dict[tuple[Identity, str], list[Header]] = defaultdict(list)
        for header in photographs:
            for uid in {header.uid, header.frame_of_reference} - {""}:
                self._by_uid[header.identity, uid].append(header)

    def of(self, slices: Sequence[Slice], eye: Eye | None) -> Localizer | None:
        """The scan is still worth scoring if this is missing or damaged."""
        scan, frame = slices[0]
        named = self._by_uid.get(
            (scan.identity, frame.localizer_uid or scan.frame_of_reference), []
        )
        fitting = [each for each in named if metadata.eye(each.frames[0].eye_marks) in (eye, None)]
        if len(fitting) != 1:
            return None
        [header] = fitting
        try:
            image = pixels.decode([(header.file, header.layout, 0)])[0]
        except InputError:
            return None
        self._unused.pop(header, None)
        lines = tuple(each.line for _, each in slices if each.line)
        return Localizer(image, lines if len(lines) == len(slices) else ())

    def unused(self) -> Iterator[Skipped]:
        for header in self._unused:
            reason = f"{header.file.label} is a localizer or fundus photograph, not an OCT scan."
            yield Skipped(header.file.place, reason)
