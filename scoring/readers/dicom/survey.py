"""The headers of DICOM files, and a result for each file that cannot be part of a scan."""

import hashlib
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from scoring.errors import InputError
from scoring.readers import limits
from scoring.readers.dicom.completeness import may_have_siblings
from scoring.readers.dicom.header import Header, LostSliceError, NotAScanError, read_header
from scoring.readers.dicom.kinds import FLOW_REASON, Kind
from scoring.readers.files import File
from scoring.readers.results import Refusal, Skipped


@dataclass(eq=False)
class Survey:
    headers: list[Header] = field(default_factory=list)
    others: list[Refusal | Skipped] = field(default_factory=list)
    lost: dict[str, File] = field(default_factory=dict)
    """By its folder, a file too damaged to tell which series it belongs to."""
    studies: set[Hashable] = field(default_factory=set)
    may_continue: bool = False
    """Another folder may hold more of one of its scans."""

    @classmethod
    def of(cls, files: list[File]) -> "Survey":
        survey = cls()
        for file in files:
            try:
                survey.headers.append(read_header(file))
            except NotAScanError as error:
                survey.others.append(Skipped(file.place, str(error)))
            except InputError as error:
                survey.others.append(Refusal(file.place, str(error)))
                if isinstance(error, LostSliceError):
                    survey.lost[file.folder] = file
        survey.studies = {(header.identity, header.study_uid) for header in survey.headers}
        survey.may_continue = any(map(may_have_siblings, survey.headers))
        return survey

    def of_kind(self, kind: Kind) -> list[Header]:
        return [header for header in self.headers if header.kind is kind]

    def extend(self, other: "Survey") -> None:
        self.headers += other.headers
        self.others += other.others
        self.lost |= other.lost
        self.studies |= other.studies
        self.may_continue |= other.may_continue

    def drop_copies(self) -> None:
        """Anonymisers can give every file one UID, so that alone does not make a copy."""
        sizes = Counter((header.series_uid, header.file.folder) for header in self.headers)
        originals: dict[Hashable, Header] = {}
        copies = set()
        # The fullest folder keeps its files, so that a partial copy leaves no holes in it.
        for header in sorted(self.headers, key=lambda one: -sizes[one.series_uid, one.file.folder]):
            frame = header.frames[0]
            place = header.series_uid, header.instance_number or frame.number, frame.eye_marks
            original = originals.setdefault((header.uid, header.identity, place), header)
            if original is not header and _have_same_pixels(original, header):
                reason = f"{header.file.label} is a copy of {original.file.place}."
                self.others.append(Skipped(header.file.place, reason))
                copies.add(header)
        self.headers = [header for header in self.headers if header not in copies]

    def drop_flow(self) -> None:
        """A volume labelled as angiography is the flow only if its structural twin is here."""
        scans = sorted(self.of_kind(Kind.SCAN), key=lambda header: header.angiography_signs)
        plainest: dict[Hashable, int] = {}
        for header in scans:
            form = header.layout.shape, len(header.frames), header.frames[0].eye_marks
            twins = header.identity, header.study_uid, header.acquired_at, form
            if header.angiography_signs > plainest.setdefault(twins, header.angiography_signs):
                self.others.append(Skipped(header.file.place, f"{header.file.label} {FLOW_REASON}"))
                self.headers.remove(header)


def _have_same_pixels(*headers: Header) -> bool:
    try:
        return len(set(map(_digest, headers))) == 1
    except InputError:
        return False


def _digest(header: Header) -> bytes:
    digest = hashlib.sha256()
    with header.file.open() as stream:
        stream.seek(header.layout.offset)
        while part := stream.read(limits.MEGABYTE):
            digest.update(part)
    return digest.digest()
