"""An archive goes on without a scan that is erased while it is being written."""

import pytest

from tests.support.factories import make_scan
from tests.support.feedback import decide
from tests.support.reports import unpack
from triage.audit import COMMAND_LINE
from triage.patients import erasure
from triage.reports import research, result_files, results
from triage.reports.period import Period


@pytest.fixture
def scans(home, site, reader):
    found = [make_scan(site, 1, patient_id=f"P{number}", images=True) for number in (1, 2)]
    for scan in found:
        decide(reader, scan, "normal")
    return found


def erase_before(monkeypatch, module, name, scan):
    step = getattr(module, name)

    def erasing(*arguments):
        monkeypatch.setattr(module, name, step)
        erasure.erase(COMMAND_LINE, scan.patient, "Asked")
        return step(*arguments)

    monkeypatch.setattr(module, name, erasing)


def names(download, folder):
    return [member.name for member in unpack(b"".join(download.chunks), folder / "out")]


@pytest.mark.parametrize(
    ("module", "step"),
    [(results, "history"), (results, "export"), (result_files.result_pdf, "write")],
)
def test_results(site, scans, monkeypatch, tmp_path, module, step):
    erase_before(monkeypatch, module, step, scans[0])
    found = names(result_files.for_period(COMMAND_LINE, Period(site), "pdf"), tmp_path)
    assert found == [f"scan-{scans[1].pk}-result-1.pdf", "results.csv", "no-result.csv"]


@pytest.mark.parametrize("step", ["_export", "_label"])
def test_research(site, scans, monkeypatch, tmp_path, step):
    erase_before(monkeypatch, research, step, scans[0])
    found = names(research.for_period(COMMAND_LINE, Period(site)), tmp_path)
    assert sum(name.endswith(".xml") for name in found) == 1
    assert len((tmp_path / "out/research/labels.csv").read_text().splitlines()) == 2


def test_any_other_failure_still_breaks_it_off(site, scans, monkeypatch, tmp_path):
    monkeypatch.setattr(research, "_export", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        names(research.for_period(COMMAND_LINE, Period(site)), tmp_path)
