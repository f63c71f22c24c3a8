"""Telling a temporary fault of the installation from a fault of one scan or request."""

import errno
import logging
import sqlite3
from typing import NamedTuple

from django.db import Error, InterfaceError, OperationalError

from scoring.errors import InputError
from triage.errors import StoreUnavailable

FULL = "The server's disk is full."
NO_DATABASE = "The database is not available."
NO_FILES = "The store of scans is not available."
RETRY_SOON = {"Retry-After": "5"}

FILE_FAULTS = {errno.ENOSPC: FULL, errno.EDQUOT: FULL, errno.EROFS: NO_FILES}
SQLITE_FAULTS = {
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_BUSY: NO_DATABASE,
    sqlite3.SQLITE_CANTOPEN: NO_DATABASE,
    sqlite3.SQLITE_IOERR: NO_DATABASE,
    sqlite3.SQLITE_READONLY: NO_DATABASE,
}
POSTGRES_DISK_FULL = "53100"
POSTGRES_FAULTS = (
    "08",  # the connection
    "25006",  # a standby, after a failover
    "25P03",  # ended for holding its locks too long
    "40",  # a deadlock
    "53",  # out of resources
    "57",  # shut down, or starting
    "58",  # its own files
)

logger = logging.getLogger(__name__)


class OutageError(InputError):
    """Work was handed back, to be done once the outage is over."""


class Refusal(NamedTuple):
    status: int
    detail: str


def refusal(error: BaseException | None) -> Refusal | None:
    """The answer to a request that met an outage."""
    if not (cause := outage(error)):
        return None
    logger.error("A request was refused. %s", cause)
    if cause == FULL:
        return Refusal(507, f"{cause} Nothing was stored.")
    # A connection can break just after a commit.
    return Refusal(503, f"{cause} Try again in a moment, and check whether this was recorded.")


def outage(error: BaseException | None) -> str | None:
    """A sentence that names it, or None if this error is no sign of one."""
    if isinstance(error, OutageError | StoreUnavailable):
        return str(error)
    if isinstance(error, OSError):
        return FILE_FAULTS.get(error.errno or 0)
    if not isinstance(error, Error):
        return None
    if code := getattr(error.__cause__, "sqlite_errorcode", None):
        return SQLITE_FAULTS.get(code & 0xFF)
    if state := getattr(error.__cause__, "sqlstate", None):
        if state == POSTGRES_DISK_FULL:
            return FULL
        return NO_DATABASE if state.startswith(POSTGRES_FAULTS) else None
    # With no code, the server never answered.
    return NO_DATABASE if isinstance(error, OperationalError | InterfaceError) else None
