import csv
import io
import json
import tracemalloc
from datetime import UTC, datetime

import openpyxl
import pytest
from fhir.resources.R4B.auditevent import AuditEvent
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from tests.support.factories import make_scan, make_user, with_token
from tests.support.feedback import decide
from tests.support.programme import configure
from tests.support.reports import fetch, report
from triage import audit
from triage.models import Action, AuditEntry
from triage.reports import audit_search, tables, xlsx


def sheets(content):
    return [list(sheet.values) for sheet in openpyxl.load_workbook(io.BytesIO(content))]


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_three_formats_hold_the_same_entries(site, reader):
    site.name = "=SUM(A1) 王"
    site.save()
    auditor = make_user("auditor", "auditor", site)
    decide(reader, make_scan(site, 9), "abnormal")
    heading, *rows = csv_rows(report(auditor, site, "audit.csv"))
    book = openpyxl.load_workbook(io.BytesIO(report(auditor, site, "audit.xlsx")))
    events = [json.loads(line) for line in report(auditor, site, "audit.ndjson").splitlines()]
    first, *cells = book.active.values
    assert list(first) == heading
    assert (book.active["C2"].data_type, book.active["C2"].value) == ("s", site.name)
    for row, cell, event in zip(rows, cells, events, strict=False):
        assert row[2] == f"'{site.name}"
        assert row[3:] == ["" if value is None else str(value) for value in cell[3:]]
        assert row[:2] == [event["id"], event["recorded"]]
        assert row[3:5] == [event["agent"][0]["who"]["display"], event["subtype"][0]["code"]]
    assert len(rows) < len(cells) < len(events)
    exports = AuditEntry.objects.filter(action=Action.AUDIT_EXPORT, actor="auditor").order_by("pk")
    assert [entry.details["format"] for entry in exports] == ["csv", "xlsx", "ndjson"]


def test_every_action_is_a_valid_audit_event(site, admin):
    scan = make_scan(site, 9)
    for action in Action:
        audit.record(audit.WORKER, action, scan=scan, score=1.5, outcome="", absent=None)
    events = map(AuditEvent.model_validate_json, fetch(admin, "audit/export.ndjson").splitlines())
    by_action = {event.subtype[0].code: event for event in events}
    assert set(by_action) == set(Action.values)
    assert by_action[Action.SIGN_IN_FAILED].outcome == "4"
    assert by_action[Action.RESULT_EXPORT].type.code == "110106"
    assert by_action[Action.PATIENT_ERASE].action == "D"


def test_days_are_the_sites_own_across_a_clock_change(site, other_site, admin):
    configure(site, time_zone="Europe/London")
    admin.sites.add(other_site)
    for day, hour in [(24, 22), (24, 23), (25, 23), (26, 0)]:
        for one in (site, other_site):
            moment = datetime(2020, 10, day, hour, tzinfo=UTC)
            AuditEntry.objects.create(site=one, created_at=moment)
    rows = csv_rows(report(admin, site, "audit.csv", since="2020-10-25", until="2020-10-25"))[1:]
    times = ["2020-10-25T00:00:00.000+01:00", "2020-10-25T23:00:00.000+00:00"]
    assert [row[1] for row in rows] == times


@pytest.mark.parametrize("form", ["csv", "xlsx", "ndjson"])
def test_no_format_tells_a_blind_reader_the_decision(site, reader, admin, form):
    configure(site, double_reading=True)
    decide(reader, make_scan(site, 9), "abnormal")
    auditor = make_user("auditor", "auditor", site)
    for user, is_told in ((admin, False), (auditor, True)):
        for content in (report(user, site, f"audit.{form}"), fetch(user, f"audit/export.{form}")):
            assert ("abnormal" in str(sheets(content) if form == "xlsx" else content)) == is_told


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.text(min_size=1) | st.sampled_from(["=1", " @a", "_x0041_", "\r"]), min_size=1))
def test_any_text_comes_back_as_text(cells):
    ((_, row),) = sheets(b"".join(tables.as_xlsx(["a"], [[cells]])))
    assert [unescape(cell) for cell in row] == cells
    (_, row) = csv_rows(b"".join(tables.as_csv(["a"], [[cells]])))
    for written, cell in zip(row, cells, strict=True):
        assert written in (cell, f"'{cell}")
        assert not written.lstrip().startswith(("=", "+", "-", "@"))


def test_a_workbook_is_sent_as_it_is_written_and_holds_no_formula_or_error():
    def batches():
        yield [["=1+1", "#N/A", 3, "007"]]
        assert sent

    sent = bytearray()
    for chunk in tables.as_xlsx(["a"], batches()):
        sent += chunk
    row = openpyxl.load_workbook(io.BytesIO(sent)).active[2]
    assert [cell.data_type for cell in row] == ["s", "s", "n", "s"]


@pytest.mark.parametrize(("count", "sizes"), [(0, [0]), (3, [3]), (7, [3, 3, 1])])
def test_rows_past_a_sheets_limit_go_on_the_next(monkeypatch, count, sizes):
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 3)
    found = sheets(b"".join(tables.as_xlsx(["n"], [[[n] for n in range(count)]])))
    assert [len(sheet) - 1 for sheet in found] == sizes
    assert [row[0] for sheet in found for row in sheet[1:]] == list(range(count))


@pytest.mark.parametrize("form", ["csv", "xlsx", "ndjson"])
def test_memory_does_not_grow_with_the_trail(site, admin, monkeypatch, form):
    monkeypatch.setattr(audit_search, "BATCH_ROWS", 50)
    monkeypatch.setattr(xlsx, "FLUSH_ROWS", 50)

    def peak(more):
        AuditEntry.objects.bulk_create(AuditEntry(site=site, action="x") for _ in range(more))
        response = with_token(admin).get(f"/api/v1/audit/export.{form}")
        tracemalloc.start()
        try:
            assert sum(map(len, response.streaming_content)) > more
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    small = peak(300)
    # A row that was kept would take several hundred bytes.
    assert peak(3000) - small < 3000 * 80
