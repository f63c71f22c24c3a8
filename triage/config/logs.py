"""One format for every process and library: JSON lines, or text for a person at a terminal."""

import json
import logging
import logging.config
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from triage.config import log_redaction

FORMATS = ("json", "text")
LEVELS = ("debug", "info", "warning", "error")
# Only these pass from `extra`, where libraries put whole requests.
FIELDS = (
    *("request_id", "route", "method", "status", "duration_ms"),
    *("job", "scan", "scans", "upload", "attempt"),
)
# In the environment, so that a pool's children have it.
ROLE = "_OCT_TRIAGE_ROLE"

_context: ContextVar[Mapping[str, object]] = ContextVar("fields", default=MappingProxyType({}))


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_entry(record), default=str)


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        fields = "".join(f" {name}={entry[name]}" for name in FIELDS if name in entry)
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {entry['message']}"
        return f"{line}{fields}\n{entry.get('exception', '')}".strip()


def configure(chosen: Mapping[str, str]) -> None:
    """Django's LOGGING_CONFIG."""
    form = _choice("FORMAT", chosen["format"], FORMATS, "text" if os.isatty(2) else "json")
    level = _choice("LEVEL", chosen["level"], LEVELS, "warning").upper()
    quiet = "ERROR" if level == "ERROR" else "WARNING"
    logging.config.dictConfig(
        {
            "version": 1,
            "disable_existing_loggers": False,
            "formatters": {"ours": {"()": Json if form == "json" else Text}},
            "filters": {"deduplicate": {"()": lambda: _is_not_duplicate}},
            "handlers": {
                "stderr": {
                    "class": "logging.StreamHandler",
                    "formatter": "ours",
                    "filters": ["deduplicate"],
                }
            },
            "root": {"handlers": ["stderr"], "level": quiet},
            "loggers": {
                "triage": {"level": level},
                "frontend": {"level": level},
                "django": {"level": "ERROR"},
                "celery": {"level": "INFO" if level == "DEBUG" else quiet},
                "gunicorn.error": {
                    "level": "INFO" if level == "DEBUG" else level,
                    "propagate": True,
                },
            },
        }
    )
    logging.captureWarnings(True)
    # A line that cannot be written would otherwise be printed with its arguments.
    logging.raiseExceptions = False


def name_process(role: str) -> None:
    """Set the `role` in this process's log lines, and log its uncaught exceptions."""
    os.environ[ROLE] = role
    sys.excepthook = lambda _, error, __: _crashed(error)
    threading.excepthook = lambda failure: _crashed(failure.exc_value)


@contextmanager
def adding(**fields: object) -> Iterator[None]:
    """Every line that this thread logs meanwhile has these fields."""
    before = _context.set({**_context.get(), **fields})
    try:
        yield
    finally:
        _context.reset(before)


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    known = {**_context.get(), **vars(record)}
    entry = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": log_redaction.message(record),
        "role": os.environ.get(ROLE, "command"),
        "pid": record.process,
        **{name: known[name] for name in FIELDS if known.get(name) is not None},
    }
    if record.exc_info and record.exc_info[1]:
        entry["exception"] = log_redaction.trace(record.exc_info[1])
    return entry


def _is_not_duplicate(record: logging.LogRecord) -> bool:
    """Django logs an error status again, which the request's own line already gives."""
    return record.name != "django.request" or bool(record.exc_info)


def _crashed(error: BaseException | None) -> None:
    logging.getLogger(__name__).critical("Stopped by an error.", exc_info=error)


def _choice(name: str, given: str, choices: tuple[str, ...], default: str) -> str:
    if given.lower() not in ("", *choices):
        raise ImproperlyConfigured(f"OCT_TRIAGE_LOG_{name} must be one of {', '.join(choices)}.")
    return given.lower() or default
