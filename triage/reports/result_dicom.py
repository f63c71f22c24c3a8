"""A result as a DICOM Encapsulated PDF, in its scan's study."""

import io
import re
from collections.abc import Iterator
from uuid import uuid5

from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import UID, EncapsulatedPDFStorage, ExplicitVRLittleEndian

from triage import __version__
from triage.models import Result
from triage.reports.figures import Figures, loinc
from triage.reports.results import Issued

SERIES_NUMBER = 9000
TEXT_BYTES = 64
SHORT_CODE = 16
OWN_SCHEME = "99OCTTRIAGE"
NOT_MEASURED = ("114006", "DCM", "Measurement failure")


def write(issued: Issued, pdf: bytes) -> bytes:
    result, scan = issued.result, issued.result.scan
    title = f"OCT screening result {result.number}"
    title = f"{issued.stamp} {title}".lstrip()
    issued_at = result.created_at.astimezone(scan.site.zone)
    day = result.acquired_date.isoformat().replace("-", "") if result.acquired_date else ""
    time = f"{scan.acquired_time:%H%M%S}" if day and scan.acquired_time else ""
    document = _dataset(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=EncapsulatedPDFStorage,
        # An archive keeps the first object with a UID, so the stamped copy needs its own.
        SOPInstanceUID=_uid(result, issued.stamp.lower() or "document"),
        PatientID=_text(result.identifier),
        PatientName=_person(result.name),
        PatientBirthDate=result.birth_date.isoformat().replace("-", "")
        if result.birth_date
        else "",
        PatientSex="",
        StudyInstanceUID=result.study_uid,
        StudyDate=day,
        StudyTime=time,
        StudyID="",
        AccessionNumber="",
        ReferringPhysicianName="",
        Modality="DOC",
        SeriesInstanceUID=_uid(result, "series"),
        SeriesNumber=SERIES_NUMBER + result.number,
        SeriesDescription=f"OCT screening result {result.number}",
        Manufacturer="OCT Triage",
        InstitutionName=_text(scan.site.name),
        SoftwareVersions=__version__,
        ConversionType="WSD",
        InstanceNumber=2 if issued.superseded else 1,
        ContentDate=f"{issued_at:%Y%m%d}",
        ContentTime=f"{issued_at:%H%M%S}",
        AcquisitionDateTime=day and day + time,
        BurnedInAnnotation="YES",
        DocumentTitle=title,
        ConceptNameCodeSequence=[],
        VerificationFlag="VERIFIED"
        if result.review and not result.is_preliminary
        else "UNVERIFIED",
        MIMETypeOfEncapsulatedDocument="application/pdf",
        EncapsulatedDocument=pdf + bytes(len(pdf) % 2),
        EncapsulatedDocumentLength=len(pdf),
    )
    if result.eye:
        document.ImageLaterality = result.eye
    if issued.figures:
        document.ValueType, document.ContinuityOfContent = "CONTAINER", "SEPARATE"
        document.ConceptNameCodeSequence = _code("result", OWN_SCHEME, "OCT screening result")
        document.ContentSequence = list(_content(issued.figures))
    if former := result if issued.superseded else result.replaces:
        document.PredecessorDocumentsSequence = [_reference(former)]
    document.file_meta = FileMetaDataset()
    document.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file = io.BytesIO()
    document.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _content(figures: Figures) -> Iterator[Dataset]:
    """The PDF's findings and measurements, for programs to read."""
    for code, meaning, words in (
        ("model_urgent", "Model's urgency", figures.urgency_in_words),
        ("model_suspected", "Model's suspected findings", figures.suspected_in_words),
        ("measured_by", "Measured by", figures.measured_by_in_words),
    ):
        yield _item("TEXT", _code(code, OWN_SCHEME, meaning), TextValue=words)
    for zone, micrometres in figures.thickness.items():
        code, meaning = loinc(zone)
        yield _number(_code(code, "LN", meaning), micrometres, _code("um", "UCUM", "micrometer"))
    for finding, nanolitres in figures.volumes_nl.items():
        name = _code(f"{finding}_nl", OWN_SCHEME, f"{finding.label} volume")
        yield _number(name, nanolitres, _code("nL", "UCUM", "nanoliter"))


def _number(name: list[Dataset], value: float | None, unit: list[Dataset]) -> Dataset:
    if value is None:
        missing = _code(*NOT_MEASURED)
        return _item(
            "NUM", name, MeasuredValueSequence=[], NumericValueQualifierCodeSequence=missing
        )
    measured = _dataset(NumericValue=f"{value:g}", MeasurementUnitsCodeSequence=unit)
    return _item("NUM", name, MeasuredValueSequence=[measured])


def _item(kind: str, name: list[Dataset], **value: object) -> Dataset:
    return _dataset(
        RelationshipType="CONTAINS", ValueType=kind, ConceptNameCodeSequence=name, **value
    )


def _code(value: str, scheme: str, meaning: str) -> list[Dataset]:
    keyword = "CodeValue" if len(value) <= SHORT_CODE else "LongCodeValue"
    return [_dataset(**{keyword: value}, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def _reference(result: Result) -> Dataset:
    instance = _dataset(
        ReferencedSOPClassUID=EncapsulatedPDFStorage,
        ReferencedSOPInstanceUID=_uid(result, "document"),
    )
    series = _dataset(SeriesInstanceUID=_uid(result, "series"), ReferencedSOPSequence=[instance])
    return _dataset(StudyInstanceUID=result.study_uid, ReferencedSeriesSequence=[series])


def _uid(result: Result, part: str) -> UID:
    return UID(f"2.25.{uuid5(result.uuid, part).int}")


def _dataset(**values: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def _person(name: str) -> str:
    """File parsers give a name as "last, first", and DICOM wants "last^first"."""
    last, _, first = re.sub(r"[\^=]", " ", name).partition(", ")
    return _text(f"{last}^{first}") if name else ""


def _text(value: str) -> str:
    """A backslash would split the value in two."""
    plain = re.sub(r"[\\\x00-\x1f\x7f]", " ", value)
    return plain.encode()[:TEXT_BYTES].decode(errors="ignore")
