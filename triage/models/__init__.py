from triage.models.accounts import ApiToken, Role, Site, User
from triage.models.audit import Action, AuditEntry
from triage.models.jobs import Job
from triage.models.patients import Patient
from triage.models.reviews import Decision, Outcome, Review
from triage.models.scans import Scan, Tier
from triage.models.scores import ScanKind, Score, ScoringModel, Threshold
from triage.models.uploads import ItemResult, Upload, UploadItem, UploadState

__all__ = [
    "Action",
    "ApiToken",
    "AuditEntry",
    "Decision",
    "ItemResult",
    "Job",
    "Outcome",
    "Patient",
    "Review",
    "Role",
    "Scan",
    "ScanKind",
    "Score",
    "ScoringModel",
    "Site",
    "Threshold",
    "Tier",
    "Upload",
    "UploadItem",
    "UploadState",
    "User",
]
