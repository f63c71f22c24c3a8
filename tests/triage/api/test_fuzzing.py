"""Schemathesis against every operation of the schema, seeded and bounded."""

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from drf_spectacular.generators import SchemaGenerator
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support.factories import make_scan, receive
from tests.support.measured import save_file
from triage.accounts import users
from triage.audit import COMMAND_LINE

SCHEMA = schemathesis.openapi.from_dict(SchemaGenerator().get_schema(public=True))
OPERATIONS = [found.ok() for found in SCHEMA.get_all_operations()]


@pytest.fixture
def application():
    # Or each request would close the connection that holds the test's transaction.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_request_is_a_server_error(operation, application, site, admin):
    scan = make_scan(site, 9, patient_id="P-1", images=True, found={})
    save_file(scan.examination)
    upload, run = receive(site, b"x"), site.runs.create(started_by=admin, state="done")
    rows = {"site_id": site, "stream_id": scan.stream, "record_id": scan.patient, "run_id": run}
    rows |= {"upload_id": upload, "id": upload if "uploads" in operation.path else scan}
    rows["export_id"] = site.exports.create(user=admin, report="audit.csv")
    headers = {"Authorization": f"Bearer {users.issue_token(COMMAND_LINE, admin)}"}
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
    statuses = set()

    @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases)
    def call(case):
        # Made-up row numbers would seldom get past a 404.
        real = {name: rows.get(name, scan).pk for name in case.path_parameters or ()}
        for parameters in (case.path_parameters, real):
            case.path_parameters = parameters
            # Not `atomic()`, inside which receiving an upload refuses to run.
            before = transaction.savepoint()
            response = case.call(app=application, headers=headers)
            transaction.savepoint_rollback(before)
            statuses.add(response.status_code)
            assert response.status_code < 500, (case.path_parameters, case.query, case.body)

    call()
    assert statuses - {401, 403, 404}
