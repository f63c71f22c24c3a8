from triage.models.accounts import ApiToken, Role, Site, User
from triage.models.audit import Action, AuditEntry, Erasure
from triage.models.corrections import Correction, Resolution, Withdrawal
from triage.models.dicom import ReceivedObject
from triage.models.examinations import Examination, MeasurementEdit, RefittedHeads
from triage.models.exports import Export, ExportedEye
from triage.models.health import Heartbeat, Measurement
from triage.models.jobs import Job, JobKind, Priority
from triage.models.learning import Activation, Assignment, LearningRun, RunState, Split
from triage.models.marks import Draft, Finding, Mark, Tool
from triage.models.patients import Patient
from triage.models.results import Result
from triage.models.reviews import Decision, Outcome, Reason, Review, SecondReading, Stage
from triage.models.scans import IN_USE, Completeness, ExaminationState, Scan, Tier
from triage.models.scores import ScanKind, Score, ScoringModel, Threshold
from triage.models.sightings import Sighting
from triage.models.streams import Day, Proposal, Stream
from triage.models.uploads import ItemResult, Upload, UploadItem, UploadState
from triage.models.workflow import FollowUp, Need, ProgrammeDay, Workflow

__all__ = [
    "IN_USE",
    "Action",
    "Activation",
    "ApiToken",
    "Assignment",
    "AuditEntry",
    "Completeness",
    "Correction",
    "Day",
    "Decision",
    "Draft",
    "Erasure",
    "Examination",
    "ExaminationState",
    "Export",
    "ExportedEye",
    "Finding",
    "FollowUp",
    "Heartbeat",
    "ItemResult",
    "Job",
    "JobKind",
    "LearningRun",
    "Mark",
    "Measurement",
    "MeasurementEdit",
    "Need",
    "Outcome",
    "Patient",
    "Priority",
    "ProgrammeDay",
    "Proposal",
    "Reason",
    "ReceivedObject",
    "RefittedHeads",
    "Resolution",
    "Result",
    "Review",
    "Role",
    "RunState",
    "Scan",
    "ScanKind",
    "Score",
    "ScoringModel",
    "SecondReading",
    "Sighting",
    "Site",
    "Split",
    "Stage",
    "Stream",
    "Threshold",
    "Tier",
    "Tool",
    "Upload",
    "UploadItem",
    "UploadState",
    "User",
    "Withdrawal",
    "Workflow",
]
