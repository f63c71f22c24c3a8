"""The Django app: intake, scoring jobs, the worklist, decisions and the audit trail."""

__version__ = "0.1.0"
