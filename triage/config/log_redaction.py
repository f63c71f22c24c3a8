"""Keeping patient data out of logs. Libraries' messages may quote URLs, files and values."""

import logging
import os
import re
import traceback
from collections.abc import Mapping

# These never see a request or a file, and broker messages carry no data.
TRUSTED_LOGGERS = {"triage", "frontend", "celery", "kombu", "multiprocessing"}
REPLACEMENTS = {
    "django.request": "A request failed.",
    "django.security.DisallowedHost": "A request named a host that is not in OCT_TRIAGE_HOSTS.",
}
# Celery's report of a task has these as text.
TASK_FIELDS = dict.fromkeys(("exc", "traceback", "args", "kwargs", "return_value"), "...")
# Errors whose messages mention only code, settings, processes or a connection.
SAFE_ERRORS = {
    "builtins.AttributeError",
    "builtins.ImportError",
    "builtins.ModuleNotFoundError",
    "builtins.NameError",
    "billiard.exceptions.TimeLimitExceeded",
    "billiard.exceptions.WorkerLostError",
    "django.core.exceptions.ImproperlyConfigured",
    "kombu.exceptions.OperationalError",
    "psycopg.OperationalError",
    "redis.exceptions.AuthenticationError",
    "redis.exceptions.ConnectionError",
    "triage.errors.StoreUnavailable",
    "triage.storage.backends.bucket.Withheld",
    "triage.errors.WrongStore",
}


def message(record: logging.LogRecord) -> str:
    package, place = record.name.partition(".")[0], f"{record.pathname}:{record.lineno}"
    if package == "gunicorn":
        place = _gunicorn_place()
    if package in TRUSTED_LOGGERS or "/gunicorn/arbiter.py:" in place:
        return _filled(record)
    if record.name in REPLACEMENTS:
        return REPLACEMENTS[record.name]
    if record.name == "py.warnings" and (start := re.match(r".+?:\d+: \w+", record.getMessage())):
        place = start[0]
        if "/celery/" in place:
            return " ".join(record.getMessage().split())
    return f"A library's message is withheld, as it may name a patient: {place}"


def describe(error: BaseException) -> str:
    """A one-line summary, with the nearest cause that has a safe message."""
    own, *_ = summaries = [_summary(one) for one in _chain(error)]
    detailed = next((one for one in summaries if ": " in one), own)
    return own if detailed is own else f"{own}, from {detailed}"


def trace(error: BaseException) -> str:
    parts = (
        "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(one.__traceback__))
        + _summary(one)
        for one in reversed(_chain(error))
    )
    return "\nThat led to:\n".join(parts)


def _filled(record: logging.LogRecord) -> str:
    text, arguments = str(_safe(record.msg)), record.args
    if isinstance(arguments, Mapping):
        text %= {name: _safe(value) for name, value in arguments.items()} | TASK_FIELDS
    elif arguments:
        text %= tuple(map(_safe, arguments))
    return text.strip()


def _gunicorn_place() -> str:
    """Where gunicorn logged from. Its records all name its logging wrapper instead."""
    places = (f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_stack(None))
    return next((one for one in places if re.search("/gunicorn/(?!glogging)", one)), "gunicorn")


def _safe(value: object) -> object:
    return describe(value) if isinstance(value, BaseException) else value


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain


def _summary(error: BaseException) -> str:
    kind = type(error)
    if f"{kind.__module__}.{kind.__name__}" in SAFE_ERRORS:
        detail = str(error).partition("\n")[0]
    elif isinstance(error, OSError) and isinstance(error.errno, int):
        detail = os.strerror(error.errno)
    else:
        detail = getattr(error, "sqlite_errorname", "")
    return f"{kind.__name__}: {detail}" if detail else kind.__name__
