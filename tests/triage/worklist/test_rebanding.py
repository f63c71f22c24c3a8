import pytest

from tests.support.factories import MANIFEST, make_scan
from tests.support.feedback import OTHER, use_model
from triage import tasks
from triage.audit import COMMAND_LINE
from triage.feedback import model_activation, thresholds
from triage.inference import registry
from triage.models import AuditEntry, Scan
from triage.worklist import rebanding


@pytest.fixture
def stream(site, monkeypatch):
    """Five borderline scans, which are more than a batch."""
    monkeypatch.setattr(rebanding, "BATCH_SCANS", 2)
    use_model(site, OTHER)
    use_model(site)
    return next(iter([make_scan(site, 6) for _ in range(5)])).stream


def lower(stream):
    proposal = stream.proposals.create(
        present=registry.threshold_in_force(stream),
        flagged=5,
        borderline=2,
        **dict.fromkeys(("target_ppv", "target_sensitivity"), 0.9),
        **dict.fromkeys(("reviews", "abnormal", "patients", "last_scan_ref"), 0),
        report={},
    )
    return thresholds.activate(COMMAND_LINE, stream, proposal.pk)


def each(field):
    return list(Scan.objects.order_by("pk").values_list(field, flat=True))


def finish():
    while rebanding.carry_on():
        pass


def test_a_worker_finishes_what_activation_began(stream):
    threshold = lower(stream)
    assert each("band") == ["flagged"] * 2 + ["borderline"] * 3
    tasks.work()
    assert (each("band"), each("threshold")) == (["flagged"] * 5, [threshold.pk] * 5)
    assert AuditEntry.objects.get(action="threshold.activate").details["rebanded"] == 5
    assert not rebanding.carry_on()


def test_rolling_back_halfway_leaves_no_scan_behind(stream):
    threshold = lower(stream)
    rebanding.carry_on()
    restored = thresholds.roll_back(COMMAND_LINE, stream, threshold.pk)
    finish()
    assert (each("band"), each("threshold")) == (["borderline"] * 5, [restored.pk] * 5)


def test_a_change_of_model_halfway_reaches_every_scan_and_so_does_going_back(site, stream):
    lower(stream)
    model_activation.activate(COMMAND_LINE, site, OTHER.digest)
    finish()
    assert each("is_outdated") == [True] * 5
    model_activation.activate(COMMAND_LINE, site, MANIFEST.digest)
    finish()
    assert (each("is_outdated"), each("band")) == ([False] * 5, ["flagged"] * 5)
