import pytest

from tests.support.health_checks import METRICS_TOKEN, SCRAPER, samples
from triage.core import heartbeats, metrics
from triage.operations.health import probes


@pytest.fixture(autouse=True)
def afresh(monkeypatch, settings):
    metrics.unsaved.forget()
    settings.METRICS_TOKEN = METRICS_TOKEN
    monkeypatch.setattr(probes, "FRESH_SECONDS", 0)
    monkeypatch.setattr(probes, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(heartbeats, "free_bytes", lambda: 10**12)


@pytest.fixture
def pulses(db):
    """One of each process has just beaten."""
    duties = (*heartbeats.QUEUES, heartbeats.SCHEDULER)
    started = {duty: heartbeats.Pulse([duty]) for duty in duties}
    for pulse in started.values():
        pulse.beat()
    return started


@pytest.fixture
def scrape(client, db):
    def scrape():
        metrics.unsaved.save()
        return samples(client.get("/metrics", headers=SCRAPER).text)

    return scrape
