import csv
import io
import json
from datetime import UTC, datetime

import pytest

from tests.support.factories import MANIFEST, make_scan, make_user, with_token
from triage.models import AuditEntry
from triage.reports import audit_search

URL = "/api/v1/audit/export.csv"


def export(user, **filters):
    response = with_token(user).get(URL, filters, headers={"Accept": "text/csv"})
    assert response.streaming
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def test_the_export_is_whole_and_ends_with_itself(admin, monkeypatch):
    monkeypatch.setattr(audit_search, "BATCH_ROWS", 2)
    rows = export(admin)
    assert [row["action"] for row in rows] == ["user.add", "token.issue", "audit.export"]
    assert (rows[-1]["actor"], rows[-1]["address"]) == ("admin", "127.0.0.1")


def test_a_decision_names_its_model_and_threshold_but_not_its_patient(site, admin):
    scan = make_scan(site, 9, patient_id="Secret", name="Secret")
    fields = {"decision": "abnormal", "note": "Secret"}
    with_token(admin).post(f"/api/v1/scans/{scan.pk}/reviews/", fields)
    (row,) = export(admin, action="review")
    assert (row["model"], row["threshold"]) == (MANIFEST.digest, str(scan.threshold_id))
    assert (row["scan"], row["patient_ref"]) == (str(scan.pk), str(scan.patient_id))
    assert json.loads(row["details"])["decision"] == "abnormal"
    assert "Secret" not in str(export(admin))


def test_formulas_stay_text(site):
    site.name = '=SUM(A1),"Ö"'
    site.save()
    rows = export(make_user("-2+3", "auditor", site))
    assert (rows[0]["site"], rows[-1]["actor"]) == ("'" + site.name, "'-2+3")


def test_dates_are_whole_days_in_the_installations_zone(site, admin, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    for day, hour in [(1, 14), (1, 15), (2, 14), (2, 15)]:
        AuditEntry.objects.create(site=site, created_at=datetime(2020, 1, day, hour, tzinfo=UTC))
    times = [row["time"] for row in export(admin, since="2020-01-02", until="2020-01-02")]
    assert times == ["2020-01-02T00:00:00.000+09:00", "2020-01-02T23:00:00.000+09:00"]
    assert export(admin, since="0001-01-01", until="9999-12-31")


def test_another_sites_entries_and_people_are_left_out(admin, stranger):
    export(stranger)
    assert "stranger" not in str(export(admin))


@pytest.mark.parametrize(
    "query", ["since=1/2/2020", "action=x", "since=2021-01-01&until=2020-01-01"]
)
def test_a_bad_filter_is_refused_rather_than_ignored(admin, query):
    assert with_token(admin).get(f"{URL}?{query}").status_code == 400
