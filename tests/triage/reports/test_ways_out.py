"""The page and the command give what the API does."""

import pytest
from django.core.management import call_command

from scoring.errors import InputError
from tests.support.factories import make_scan, make_user, signed_in
from tests.support.feedback import read_scan
from tests.support.reports import report, words
from triage import storage
from triage.accounts.permissions import may
from triage.models import AuditEntry
from triage.reports import export_worker, research
from triage.reports.catalogue import REPORTS


@pytest.fixture
def scan(site, reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return read_scan(reader, site, 9, "abnormal", images=True)


def exports(actor):
    return AuditEntry.objects.filter(action__endswith=".export", actor=actor)


def press(client, site, **fields):
    return client.post(f"/programme/{site.pk}/exports/", fields, follow=True)


@pytest.mark.parametrize("name", REPORTS)
def test_each_report_is_audited_by_page_and_command(site, scan, admin, name, tmp_path):
    client = signed_in(admin)
    press(client, site, report=name)
    response = client.get(f"/exports/{export_worker.run_next().pk}/")
    call_command("report", name)
    assert response.getvalue()[:4] == (tmp_path / name).read_bytes()[:4] != b""
    for actor in ("admin", "(command line)"):
        assert exports(actor).filter(site=site).exists()


@pytest.mark.parametrize("role", ["senior", "auditor", "admin"])
def test_the_page_offers_and_gives_only_what_the_role_may_have(site, role):
    user = make_user("someone", role, site)
    client = signed_in(user)
    page = client.get(f"/programme/{site.pk}/reports/").content.decode()
    for name, offered in REPORTS.items():
        press(client, site, report=name)
        is_given = export_worker.run_next() is not None
        assert is_given == (f'value="{name}"' in page) == may(user, offered.permission)


def test_the_page_says_what_is_wrong_with_its_days(site, admin):
    fields = {"report": "audit.csv", "since": "2021-01-02", "until": "2021-01-01"}
    page = press(signed_in(admin), site, **fields).content.decode()
    assert "The first day is after the last." in page
    assert 'value="2021-01-02"' in page
    assert not site.exports.exists()


def test_the_command_writes_one_result_and_never_over_a_file(scan, tmp_path):
    call_command("report", "result.pdf", scan=scan.pk)
    with pytest.raises(InputError, match="exists"):
        call_command("report", "audit.csv", "--out=result.pdf")
    assert "abnormal" in words((tmp_path / "result.pdf").read_bytes())


def test_the_command_names_the_cause_and_leaves_nothing(site, scan, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(research, "write_export", fail)
    for arguments, cause in [
        (["result.pdf"], "--scan"),
        (["result.pdf", f"--scan={make_scan(site, 9).pk}"], "still being read"),
        (["result.pdf", f"--scan={scan.pk}", "--number=2"], "no result 2"),
        (["audit.csv", f"--scan={scan.pk}"], "does not apply"),
        (["audit.csv", "--site=Nowhere"], "Name the site"),
        (["audit.csv", "--out=absent/audit.csv"], "No such file"),
        (["research.tar"], "No space"),
    ]:
        with pytest.raises(InputError, match=cause):
            call_command("report", *arguments)
    assert list(tmp_path.iterdir()) == []


def test_a_download_that_breaks_off_is_logged(site, scan, admin, caplog):
    storage.delete(storage.pixels_name(scan.pixels_checksum))
    with pytest.raises(FileNotFoundError):
        report(admin, site, "research.tar")
    assert "The download of research.tar broke off." in caplog.text
