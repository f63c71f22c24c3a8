from django.db import models

from triage.models.base import Record, Row


class Action(models.TextChoices):
    SIGN_IN = "user.sign_in"
    SIGN_IN_FAILED = "user.sign_in_failed"
    SIGN_OUT = "user.sign_out"
    USER_ADD = "user.add"
    USER_CHANGE = "user.change"
    USER_PASSWORD = "user.password"
    TOTP_ADD = "user.totp_add"
    TOTP_REMOVE = "user.totp_remove"
    TOKEN_ISSUE = "token.issue"
    TOKEN_REFUSE = "token.refuse"
    TOKEN_REVOKE = "token.revoke"
    SITE_ADD = "site.add"
    SITE_CHANGE = "site.change"
    PATIENT_SEARCH = "patient.search"
    PATIENT_ERASE = "patient.erase"
    UPLOAD = "upload.receive"
    UPLOAD_DUPLICATE = "upload.duplicate"
    UPLOAD_REFUSE = "upload.refuse"
    UPLOAD_FAIL = "upload.fail"
    UPLOAD_DISMISS = "upload.dismiss"
    UPLOAD_VIEW = "upload.view"
    PATIENT_HOLD = "patient.hold"
    PATIENT_MERGE = "patient.merge"
    PATIENT_SEPARATE = "patient.separate"
    PATIENT_VIEW = "patient.view"
    UPLOAD_RETRY = "upload.retry"
    SCAN_COMPLETE = "scan.complete"
    SCAN_CORRECT = "scan.correct"
    SCAN_WITHDRAW = "scan.withdraw"
    SCAN_RETRY = "scan.retry"
    SCAN_SUPERSEDE = "scan.supersede"
    SCAN_IMPORT = "scan.import"
    SCAN_SCORE = "scan.score"
    SCAN_EXAMINE = "scan.examine"
    SCAN_EDIT = "scan.edit_measurements"
    SCAN_FAIL = "scan.fail"
    SCAN_RESERVE = "scan.reserve"
    SCAN_VIEW = "scan.view"
    LIST_VIEW = "list.view"
    WORKLIST_VIEW = "worklist.view"
    REVIEW = "review.record"
    REVIEW_AMEND = "review.amend"
    SCAN_CLOSE_UNREAD = "scan.close_unread"
    SCAN_REOPEN = "scan.reopen"
    WORKFLOW_CHANGE = "workflow.change"
    CLOSING_ALLOW = "closing.allow"
    CLOSING_STOP = "closing.stop"
    CLOSING_SUSPEND = "closing.suspend"
    CLOSING_VIEW = "closing.view"
    FAILSAFE_VIEW = "failsafe.view"
    FOLLOW_UP = "failsafe.act"
    THRESHOLD_PROPOSE = "threshold.propose"
    THRESHOLD_ACTIVATE = "threshold.activate"
    THRESHOLD_ROLL_BACK = "threshold.roll_back"
    LEARNING_START = "learning.start"
    LEARNING_END = "learning.end"
    MODEL_ACTIVATE = "model.activate"
    DRIFT_DETECT = "drift.detect"
    DRIFT_ACCEPT = "drift.accept"
    AUDIT_VIEW = "audit.view"
    AUDIT_EXPORT = "audit.export"
    REPORT_EXPORT = "report.export"
    RESULT_EXPORT = "result.export"
    RESEARCH_EXPORT = "research.export"
    BACKUP = "backup.take"
    RESTORE = "backup.restore"
    EXPORT_ORDER = "export.order"
    EXPORT_DOWNLOAD = "export.download"
    EXPORT_REMOVE = "export.remove"


class AuditEntry(Record):
    """Patients, scans and uploads appear as bare row numbers, so an entry can outlive them."""

    site = models.ForeignKey("Site", models.PROTECT, null=True, related_name="+", db_index=False)
    user = models.ForeignKey("User", models.PROTECT, null=True, related_name="+", db_index=False)
    actor = models.CharField(max_length=150)
    address = models.CharField(max_length=64, blank=True)
    # No choices: the trail keeps actions that a later release no longer takes.
    action = models.CharField(max_length=40)
    patient_ref = models.BigIntegerField(null=True)
    scan_ref = models.BigIntegerField(null=True)
    upload_ref = models.BigIntegerField(null=True)
    model_digest = models.CharField(max_length=64, blank=True)
    threshold_ref = models.BigIntegerField(null=True)
    details = models.JSONField(default=dict)
    position = models.BigIntegerField(null=True, unique=True)
    """Its place in the hash chain, from 1. Null until `hash_chain` has linked it."""
    digest = models.CharField(max_length=64, blank=True)

    class Meta:
        verbose_name_plural = "audit entries"
        indexes = (
            models.Index(
                fields=["user", "action", "scan_ref", "created_at"], name="audit_recent_views"
            ),
            models.Index(fields=["patient_ref"], name="audit_by_patient"),
            models.Index(fields=["scan_ref"], name="audit_by_scan"),
            models.Index(fields=["upload_ref", "action"], name="audit_by_upload"),
            models.Index(fields=["site", "created_at", "id"], name="audit_of_site"),
            models.Index(fields=["action", "site", "created_at", "id"], name="audit_of_action"),
            models.Index(fields=["actor", "created_at", "id"], name="audit_of_actor"),
            models.Index(fields=["created_at"], name="audit_by_time"),
        )


class Erasure(Row):
    """Why a patient was erased. The audit trail refers to it by number."""

    reason = models.TextField()
    files = models.JSONField(default=dict)
    """What is still to be removed from disk, so that a crash leaves nothing behind."""
