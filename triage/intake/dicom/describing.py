"""What the spool needs to know of an object. Runs in the sandbox."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scoring.errors import InputError
from scoring.readers.dicom.completeness import may_have_siblings
from scoring.readers.dicom.header import LostSliceError, read_header
from scoring.readers.dicom.kinds import Kind
from scoring.readers.files import disk_file
from triage.core.text import storable


def describe(path: Path) -> Iterator[dict[str, Any]]:
    """Fields of a ReceivedObject; nothing at all if it may be a damaged slice of some series."""
    try:
        header = read_header(disk_file(path, ""))
    except LostSliceError:
        return
    except InputError:
        yield {}
        return
    is_scan = header.kind is Kind.SCAN
    places = [(frame.number, frame.eye_marks) for frame in header.frames]
    slot = repr((header.uid, header.series_uid, header.instance_number, places, header.identity))
    yield {
        "patient_identifier": storable(header.identity.patient_id),
        "study_uid": storable(header.study_uid)[:64],
        "series_uid": storable(header.series_uid)[:64] if is_scan else "",
        "slot": hashlib.sha256(slot.encode()).hexdigest(),
        "is_slice": may_have_siblings(header),
        "is_counted": (header.declared_slices or 0) > len(places) or bool(header.declared_files),
    }
