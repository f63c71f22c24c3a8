import errno
import threading
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.db.models import F
from django.utils import timezone

from triage.core import heartbeats
from triage.core.background import PeriodicTask
from triage.core.heartbeats import Pulse, is_served
from triage.models import Heartbeat


def silence(**time):
    Heartbeat.objects.update(seen_at=F("seen_at") - timedelta(**time))


def test_a_worker_serves_its_own_queues_until_it_falls_silent_or_leaves(db):
    pulse = Pulse(["scoring", "exports", "learning-old"])
    pulse.beat()
    assert [is_served(queue) for queue in heartbeats.QUEUES] == [True, False, True]
    silence(seconds=16)
    assert not is_served("scoring")
    pulse.beat()
    assert is_served("scoring")
    pulse.end()
    assert not Heartbeat.objects.exists()


@pytest.mark.parametrize("hours", [-3, 3])
def test_a_hosts_own_clock_does_not_count(db, monkeypatch, hours):
    wrong = timezone.now() + timedelta(hours=hours)
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: wrong)
        Pulse(["scoring"]).beat()
        assert is_served("scoring")
    assert is_served("scoring")
    silence(seconds=16)
    assert not is_served("scoring")


def test_a_dead_worker_is_listed_until_it_is_replaced_or_a_day_has_passed(pulses):
    silence(minutes=1)
    Pulse(["scoring"]).beat()
    assert not Heartbeat.objects.filter(key=pulses["scoring"].key).exists()
    assert Heartbeat.objects.count() == 4
    silence(days=1)
    pulses["exports"].beat()
    assert Heartbeat.objects.get().duties == "exports"


def test_another_hosts_worker_does_not_make_this_one_healthy(pulses):
    Heartbeat.objects.filter(duties="scoring").update(host="elsewhere")
    assert is_served("scoring")
    assert not heartbeats.is_served_here("scoring")
    assert heartbeats.is_served_here("scheduler")


def test_a_chore_outlives_its_failures_and_logs_a_run_of_them_once(caplog):
    faults = [OperationalError(), OSError(errno.ENOSPC, "full")]
    recovered, ended = threading.Event(), threading.Event()

    def step():
        if faults:
            raise faults.pop()
        recovered.set()

    chore = PeriodicTask("the test", 0.01, step, ended.set)
    assert recovered.wait(60)
    chore.stop()
    assert ended.wait(60)
    assert len(caplog.records) == 1
