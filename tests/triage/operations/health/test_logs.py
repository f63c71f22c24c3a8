import json
import logging
import re
import signal
import socket
import sqlite3
import subprocess
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.factories import eye, zipped
from tests.support.health_checks import call
from tests.support.server import COMMAND, eventually
from triage.config import log_redaction, logs
from triage.errors import WrongStore
from triage.storage.backends import ownership

SECRET = "Zanzibar"
NOT_LOGS = "OCT Triage is at|Its data is in|Add the first user"
# With this, the web server fails on a search and the worker on a scan, each quoting a patient.
SABOTAGE = f"""
import warnings
from django.db.backends.signals import connection_created

def fail(execute, sql, values, *rest):
    if 'INTO "triage_score" ' in sql or "{SECRET.lower()}?" in str(values).lower():
        warnings.warn(secret)
        raise KeyError(secret)
    return execute(sql, values, *rest)

def sabotage(connection, **_):
    connection.execute_wrappers[:] = [fail]

secret = "{SECRET}"
connection_created.connect(sabotage)
"""


def line(formatter, logger, text, *arguments, error=None):
    info = error and (type(error), error, error.__traceback__)
    return formatter.format(
        logging.LogRecord(logger, logging.ERROR, "a.py", 1, text, arguments, info)
    )


@pytest.mark.parametrize("formatter", [logs.Json(), logs.Text()])
@given(st.text(), st.sampled_from([KeyError, ValueError, OSError, sqlite3.IntegrityError]))
def test_no_error_and_no_library_is_quoted(formatter, text, kind):
    text = SECRET + text
    error = kind(text)
    error.__cause__ = FileNotFoundError(2, text, text)
    error.add_note(text)
    own = line(formatter, "triage.core.jobs", "Failed: %s", error, error=error)
    assert f"{kind.__name__}, from FileNotFoundError: No such file or directory" in own
    others = ("pydicom", "py.warnings", "django.request", "gunicorn.error", "botocore.endpoint")
    task = line(formatter, "celery.app.trace", "%(id)s %(exc)s", {"id": 1, "exc": repr(error)})
    for logged in (own, task, *(line(formatter, one, text, error=error) for one in others)):
        assert SECRET not in logged


def test_the_wrong_store_is_explained():
    assert "another database" in log_redaction.describe(WrongStore(ownership.WRONG_BUCKET))


def test_a_mistyped_setting_is_named(installation):
    environment = installation.environment | {"OCT_TRIAGE_LOG_LEVEL": "loud"}
    done = subprocess.run([*COMMAND, "status"], env=environment, capture_output=True, text=True)
    assert "OCT_TRIAGE_LOG_LEVEL must be one of debug, info" in done.stderr


def test_real_processes_log_json_lines_that_name_nobody(installation, tmp_path):
    server = installation
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    server.environment |= {"OCT_TRIAGE_LOG_LEVEL": "debug", "PYTHONPATH": str(tmp_path)}
    server.start()
    server.token = server.add_token()
    own = {"headers": {"Authorization": f"Bearer {server.token}"}}
    for content in (SECRET.encode(), zipped(eye(), extra={f"{SECRET}.dcm": b"x"})):
        files = {"file": (f"{SECRET}.zip", content)}
        call(server, "api/v1/uploads/", "post", files=files, data={"patient_id": SECRET}, **own)
    failed = call(server, "api/v1/worklist/search/", "post", json={"text": f"{SECRET}?"}, **own)
    call(server, f"{SECRET}/?name={SECRET}")
    call(server, f"api/v1/worklist/?tier={SECRET}", SECRET, **own)
    call(server, "api/v1/worklist/", headers={"Authorization": f"Bearer {SECRET}"})
    call(server, "sign-in/", headers={"Host": SECRET})
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as broken:
        broken.sendall(f"GET /?name={SECRET}\r\n\r\n".encode())
        assert b" 400 " in broken.recv(1000)
    eventually(lambda: "Attempt 1" in server.log.read_text())
    server.signal_all(signal.SIGTERM)

    logged = server.log.read_text()
    assert SECRET.lower() not in logged.lower()
    assert server.token not in logged
    # Standard output, with the address to open, is in the same file.
    lines = [json.loads(one) for one in logged.splitlines() if not re.match(NOT_LOGS, one)]
    assert {one["role"] for one in lines} >= {"web", "scoring", "learning", "exports", "scheduler"}
    assert {one["logger"].split(".")[0] for one in lines} >= {"gunicorn", "celery", "py"}
    assert "Booting worker with pid" in logged
    fault, answer = (
        one
        for one in lines
        if one.get("request_id") == failed.headers["X-Request-ID"] and one["level"] == "error"
    )
    assert "filters.py" in fault["exception"]
    assert fault["exception"].endswith("KeyError")
    assert (answer["route"], answer["method"], answer["status"]) == ("api:search", "POST", 500)
    attempt = next(one for one in lines if one["message"].startswith("Attempt 1"))
    assert (attempt["role"], attempt["scan"], attempt["attempt"]) == ("scoring", 1, 1)
    assert {one.get("upload") for one in lines if one["message"] == "Read an upload."} == {1, 2}
