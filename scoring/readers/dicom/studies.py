"""Which DICOM files belong to one study."""

from collections import defaultdict

from scoring.errors import InputError
from scoring.readers.dicom.completeness import may_have_siblings
from scoring.readers.dicom.header import LostSliceError, read_header
from scoring.readers.dicom.parsing import parse
from scoring.readers.files import File

STUDY_UID_TAG = 0x0020000D


def study_of(file: File) -> str | None:
    """From the first tags alone, which is several times quicker than the whole header."""
    try:
        tags, _ = parse(file, until=STUDY_UID_TAG + 1)
        return f"{tags.get('PatientID')} {tags.StudyInstanceUID}"
    except Exception:  # the reader will say what is wrong with it
        return None


def by_study(files: list[File]) -> list[list[File]]:
    studies: dict[str, list[File]] = defaultdict(list)
    spread, lost, others = set(), [], []
    for file in files:
        try:
            header = read_header(file)
        except LostSliceError:
            lost.append(file)
        except InputError:
            others.append([file])
        else:
            studies[header.study_uid].append(file)
            if may_have_siblings(header):
                spread.add(header.study_uid)
    # A damaged file may be a slice of any series that is spread over files.
    for study in spread:
        studies[study] += lost
    return [*studies.values(), *others, *([lost] if lost and not spread else [])]
