"""Audit entries and results as FHIR R4 resources."""

import json
from base64 import b64encode
from datetime import tzinfo
from typing import Any

from triage.models import Action, AuditEntry, Result
from triage.reports.results import Issued

Resource = dict[str, Any]

DCM = "http://dicom.nema.org/resources/ontology/DCM"
SNOMED = "http://snomed.info/sct"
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
    finding = _non_empty(
        resourceType="Observation",
        id="decision",
        status=_status(issued),
        code={"text": "OCT screening decision"},
        subject={"reference": "#patient"},
        valueCodeableConcept={"text": issued.decision},
        bodySite=eye and {"coding": [{"system": SNOMED, "code": eye[0], "display": eye[1]}]},
        note=review and review.note.strip() and [{"text": review.note}],
    )
    decision = review.decision if review else "closed_unread"
    replaces = result.replaces and {
        "url": f"{OWN}:replaces",
        "valueReference": {"type": "DiagnosticReport", "identifier": _identifier(result.replaces)},
    }
    return _non_empty(
        resourceType="DiagnosticReport",
        id=str(result.uuid),
        contained=[patient, study, finding],
        extension=replaces and [replaces],
        identifier=[_identifier(result)],
        status=_status(issued),
        code={"text": "Retinal OCT screening result"},
        subject={"reference": "#patient"},
        effectiveDateTime=result.acquired_date and result.acquired_date.isoformat(),
        issued=result.created_at.astimezone(scan.site.zone).isoformat(timespec="milliseconds"),
        performer=[{"display": scan.site.name}],
        resultsInterpreter=review and [{"display": review.reader.username}],
        result=[{"reference": "#decision"}],
        imagingStudy=[{"reference": "#study"}],
        conclusion=" ".join(filter(None, (issued.notice, issued.conclusion))),
        conclusionCode=[{"coding": [{"system": f"{OWN}:decision", "code": decision}]}],
        presentedForm=[{"contentType": "application/pdf", "data": b64encode(pdf).decode()}],
    )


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
