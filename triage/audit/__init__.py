"""Writing the audit trail."""

from triage.audit.log import (
    COMMAND_LINE,
    WORKER,
    Actor,
    actor_of,
    claimed_actor,
    listening,
    record,
    record_at_sites,
    record_search,
    record_view_once,
)

__all__ = [
    "COMMAND_LINE",
    "WORKER",
    "Actor",
    "actor_of",
    "claimed_actor",
    "listening",
    "record",
    "record_at_sites",
    "record_search",
    "record_view_once",
]
