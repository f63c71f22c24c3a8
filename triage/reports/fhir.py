"""Audit entries and results as FHIR R4 resources."""

import json
from base64 import b64encode
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from triage.models import Action, AuditEntry, Result
from triage.reports.figures import Figures, loinc
from triage.reports.results import Issued

Resource = dict[str, Any]

DCM = "http://dicom.nema.org/resources/ontology/DCM"
SNOMED = "http://snomed.info/sct"
LOINC = "http://loinc.org"
UCUM = "http://unitsofmeasure.org"
UNKNOWN = ("http://terminology.hl7.org/CodeSystem/data-absent-reason", "unknown", "Unknown")
OWN = "urn:oct-triage"
EYES = {"R": ("18944008", "Right eye structure"), "L": ("8966001", "Left eye structure")}
AUTHENTICATION = ("110114", "User Authentication")
# DICOM's event type and FHIR's action code, by the action, its verb or its subject, in that order.
EVENTS = {
    Action.SIGN_IN.value: (*AUTHENTICATION, "E"),
    Action.SIGN_IN_FAILED.value: (*AUTHENTICATION, "E"),
    Action.SIGN_OUT.value: (*AUTHENTICATION, "E"),
    Action.AUDIT_VIEW.value: ("110101", "Audit Log Used", "R"),
    Action.PATIENT_ERASE.value: ("110110", "Patient Record", "D"),
    Action.BACKUP.value: ("110106", "Export", "R"),
    Action.RESTORE.value: ("110107", "Import", "C"),
    "export": ("110106", "Export", "R"),
    "search": ("110112", "Query", "E"),
    "view": ("110110", "Patient Record", "R"),
    "import": ("110107", "Import", "C"),
    "upload": ("110107", "Import", "C"),
    "review": ("110110", "Patient Record", "C"),
    **dict.fromkeys(("patient", "scan", "failsafe"), ("110110", "Patient Record", "U")),
    **dict.fromkeys(("user", "token"), ("110113", "Security Alert", "U")),
}
OTHER_EVENT = ("110100", "Application Activity", "E")
FAILURES = ("fail", "failed", "refuse")


def audit_event(entry: AuditEntry, site: str | None, zone: tzinfo) -> Resource:
    subject, _, verb = entry.action.partition(".")
    kinds = (EVENTS[key] for key in (entry.action, verb, subject) if key in EVENTS)
    code, display, action = next(kinds, OTHER_EVENT)
    agent: Resource = {"who": {"display": entry.actor}, "requestor": True}
    if entry.address:
        agent["network"] = {"address": entry.address}
    references = {
        "patient-record": entry.patient_ref,
        "scan": entry.scan_ref,
        "upload": entry.upload_ref,
        "model": entry.model_digest,
        "threshold": entry.threshold_ref,
        "chain": entry.position and f"{entry.position}:{entry.digest}",
    }
    entities: list[Resource] = [
        {"what": {"identifier": {"system": f"{OWN}:{kind}", "value": str(value)}}}
        for kind, value in references.items()
        if value
    ]
    if details := [
        {"type": key, "valueString": value if isinstance(value, str) else json.dumps(value)}
        for key, value in entry.details.items()
        if value not in (None, "")
    ]:
        entities.append({"description": "Details", "detail": details})
    return {
        "resourceType": "AuditEvent",
        "id": str(entry.pk),
        "type": {"system": DCM, "code": code, "display": display},
        "subtype": [{"system": f"{OWN}:action", "code": entry.action}],
        "action": action,
        "recorded": entry.created_at.astimezone(zone).isoformat(timespec="milliseconds"),
        "outcome": "4" if verb.endswith(FAILURES) else "0",
        "agent": [agent],
        "source": _non_empty(site=site, observer={"display": "OCT Triage"}),
    } | _non_empty(entity=entities)


def diagnostic_report(issued: Issued, pdf: bytes) -> Resource:
    result, scan, review = issued.result, issued.result.scan, issued.result.review
    identifier = {"system": f"{OWN}:site:{scan.site_id}:patient", "value": result.identifier}
    patient = _non_empty(
        resourceType="Patient",
        id="patient",
        identifier=result.identifier and [identifier],
        name=result.name and [{"text": result.name}],
        birthDate=result.birth_date and result.birth_date.isoformat(),
    )
    study = {
        "resourceType": "ImagingStudy",
        "id": "study",
        "identifier": [{"system": "urn:dicom:uid", "value": f"urn:oid:{result.study_uid}"}],
        "status": "available",
        "subject": {"reference": "#patient"},
    }
    eye = EYES.get(result.eye)
    common = _non_empty(
        resourceType="Observation",
        status=_status(issued),
        subject={"reference": "#patient"},
        bodySite=eye and _concept(SNOMED, *eye),
    )
    decided = _non_empty(
        id="decision",
        code={"text": "OCT screening decision"},
        valueCodeableConcept={"text": issued.decision},
        note=review and review.note.strip() and [{"text": review.note}],
    )
    observed = [decided, *(_observations(issued.figures) if issued.figures else ())]
    decision = review.decision if review else "closed_unread"
    replaces = result.replaces and {
        "url": f"{OWN}:replaces",
        "valueReference": {"type": "DiagnosticReport", "identifier": _identifier(result.replaces)},
    }
    return _non_empty(
        resourceType="DiagnosticReport",
        id=str(result.uuid),
        contained=[patient, study, *(common | one for one in observed)],
        extension=replaces and [replaces],
        identifier=[_identifier(result)],
        status=_status(issued),
        code={"text": "Retinal OCT screening result"},
        subject={"reference": "#patient"},
        effectiveDateTime=result.acquired_date and result.acquired_date.isoformat(),
        issued=result.created_at.astimezone(scan.site.zone).isoformat(timespec="milliseconds"),
        performer=[{"display": scan.site.name}],
        resultsInterpreter=review and [{"display": review.reader.username}],
        result=[{"reference": f"#{one['id']}"} for one in observed],
        imagingStudy=[{"reference": "#study"}],
        conclusion=" ".join(filter(None, (issued.notice, issued.conclusion))),
        conclusionCode=[{"coding": [{"system": f"{OWN}:decision", "code": decision}]}],
        presentedForm=[{"contentType": "application/pdf", "data": b64encode(pdf).decode()}],
    )


def _observations(figures: Figures) -> Iterator[Resource]:
    """Each one's `method` says whether it is the model's or a grader's."""
    model = {"method": _concept(f"{OWN}:source", "model", "The model")}
    missing = {"dataAbsentReason": _concept(*UNKNOWN)}
    yield model | {
        "id": "urgent",
        "code": _concept(f"{OWN}:observation", "urgent", "Sight-threatening disease suspected"),
        **(missing if figures.urgent is None else {"valueBoolean": figures.urgent}),
    }
    suspected = {"valueCodeableConcept": {"text": figures.suspected_in_words}}
    yield model | _non_empty(
        id="suspected",
        code=_concept(f"{OWN}:observation", "suspected", "Suspected findings"),
        **(missing if figures.suspected is None else suspected),
        component=[
            {"code": _concept(f"{OWN}:finding", finding, finding.label), "valueBoolean": True}
            for finding in figures.suspected or ()
        ],
    )
    source = _concept(f"{OWN}:source", figures.measured_by, "A grader's edit")
    measurer = (
        {"method": source, "performer": [{"display": figures.edit.grader.username}]}
        if figures.edit
        else model
    )

    def measurement(name: str, code: Resource, value: float | None, unit: str) -> Resource:
        quantity = {"valueQuantity": {"value": value, "unit": unit, "system": UCUM, "code": unit}}
        return {"id": name, "code": code} | measurer | (missing if value is None else quantity)

    for zone, micrometres in figures.thickness.items():
        yield measurement(f"thickness-{zone}", _concept(LOINC, *loinc(zone)), micrometres, "um")
    for finding, nanolitres in figures.volumes_nl.items():
        code = _concept(f"{OWN}:volume", finding, f"{finding.label} volume")
        yield measurement(f"volume-{finding.replace('_', '-')}", code, nanolitres, "nL")


def _concept(system: str, code: str, display: str) -> Resource:
    return {"coding": [{"system": system, "code": code, "display": display}]}


def _status(issued: Issued) -> str:
    """R4 has no `superseded`, and this is the one that tells a receiver to stop showing it."""
    if issued.superseded:
        return "entered-in-error"
    if issued.result.is_preliminary:
        return "preliminary"
    return "corrected" if issued.result.number > 1 else "final"


def _identifier(result: Result) -> Resource:
    return {"system": "urn:ietf:rfc:3986", "value": result.uuid.urn}


def _non_empty(**elements: object) -> Resource:
    """FHIR allows no empty element."""
    return {name: value for name, value in elements.items() if value}
