"""Real processes, really killed."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.faults import invariants, scans
from tests.support.server import eventually
from triage.core import jobs


@pytest.mark.parametrize("victim", ["spawn_main", "--queues=scoring"])
def test_a_worker_killed_in_mid_score_is_replaced(rig, victim):
    name = f"killed{victim}"
    with rig.in_mid_score(name) as scorer:
        rig.send(f"behind{victim}")
        rig.kill(victim)
        eventually(lambda: scorer not in rig.processes())
    assert not invariants.check(rig)
    assert [len(rig.events(kind, name)) for kind in ("began", "assessed")] == [2, 1]


def test_everything_is_killed_just_after_uploads_are_accepted(rig):
    with rig.in_mid_score("crash"):
        for index in range(5):
            rig.send(f"crash-{index}")
        rig.signal_all(signal.SIGKILL)
    assert rig.count("triage_job") == 6
    rig.start()
    assert not invariants.check(rig)


def test_a_message_that_is_delivered_twice_scores_once(rig):
    # Past the cap on waiting messages, as a broker's own repeat would be.
    twice = "from triage.config.celery import Celery, app\n"
    twice += "for _ in 'ab': Celery.send_task(app, 'triage.tasks.work', task_id='the-same')"
    with rig.second_worker():
        with rig.in_mid_score("twice"):
            rig.decide_on_new("second-is-up")
            rig.run("shell", "--command", twice)
            eventually(lambda: len(rig.events("delivered", "the-same")) == 2)
        assert not invariants.check(rig)


def test_a_worker_that_was_frozen_past_its_lease_stores_no_second_result(rig):
    with rig.second_worker():
        with rig.in_mid_score("frozen") as frozen:
            eventually(lambda: _freeze_between_writes(rig, frozen))
        try:
            rig.scored("frozen")
        finally:
            os.kill(frozen, signal.SIGCONT)
        eventually(lambda: len(rig.events("assessed", "frozen")) == 2)
        # It takes another scan only once it has dealt with that one.
        with rig.in_mid_score("thawed"):
            rig.decide_on_new("thawed-too")
        assert not invariants.check(rig)


def _freeze_between_writes(rig, pid):
    """A process that is frozen while it renews its lease would hold the database's lock."""
    os.kill(pid, signal.SIGSTOP)
    threads = Path(f"/proc/{pid}/task")
    eventually(lambda: all("(stopped)" in one.read_text() for one in threads.glob("*/status")))
    if rig.can_lock_jobs():
        return True
    os.kill(pid, signal.SIGCONT)
    return False


def test_a_scan_that_kills_its_worker_fails_alone(rig):
    with rig.in_mid_score("before-the-study"):
        rig.send_study(["companion-0", "companion-1", "poison", "companion-2", "companion-3"])
    assert invariants.check(rig) == {"scans": 1}
    assert len(rig.events("poisoned")) == 3


@pytest.mark.any_engine
def test_files_that_kill_the_reader_or_the_worker_fail_alone(rig):
    crashing, killing = rig.accept(b"crash the reader"), rig.accept(b"kill the worker")
    rig.send("after-the-poison")
    assert invariants.check(rig) == {"uploads": 2}
    assert [len(rig.events(kind)) for kind in ("crashed-reader", "killed-worker")] == [1, 3]
    assert "it crashed the reader" in rig.api(f"uploads/{crashing}/")["error"]
    assert "the worker stopped" in rig.api(f"uploads/{killing}/")["error"]


@pytest.mark.any_engine
def test_a_worker_that_dies_while_loading_its_model_fails_no_scan(rig):
    with rig.switched_on("loading-kills"):
        rig.reload_worker()
        rig.send("waits-for-memory")
        eventually(lambda: len(rig.events("died-loading")) > 3)
    assert not invariants.check(rig)


def test_a_worker_without_its_model_lists_scans_and_leaves_them_to_another(rig):
    with rig.switched_on("loading-fails"):
        rig.reload_worker()
        for index in range(3):
            rig.send(f"no-model-{index}")
        eventually(lambda: len(rig.api("worklist/?tier=unscored")["results"]) == 3)
        assert eventually(lambda: rig.events("failed-loading"))
        with rig.second_worker(healthy=True):
            assert not invariants.check(rig)
    rig.reload_worker()


@pytest.mark.any_engine
def test_the_cpu_scores_while_the_gpu_is_out_of_memory_or_broken(rig):
    with rig.switched_on("gpu") as gpu:
        rig.reload_worker()
        for error in ("", "OutOfMemoryError", "", "AcceleratorError"):
            gpu.write_text(error)
            rig.decide_on_new(f"gpu-{len(rig.accepted)}")
        assert [len(rig.events(kind)) for kind in ("gpu-ran", "gpu-failed")] == [2, 2]
        rig.send_study(f"broken-gpu-{index}" for index in range(8))
        assert not invariants.check(rig)
    rig.reload_worker()


def test_the_clinic_goes_ahead_of_a_study(rig):
    study = [f"study-{index}" for index in range(jobs.GROUP_SCANS + 5)]
    with rig.switched_on("hold-study-0"):
        rig.send_study(study)
        eventually(lambda: rig.events("began", "study-0"))
        rig.send("clinic")
    assert not invariants.check(rig)
    order = [event.name for event in rig.events("assessed") if event.name in (*study, "clinic")]
    assert (order.index("clinic"), len(order)) == (jobs.GROUP_SCANS, len(study) + 1)


def test_the_same_scan_sent_at_once_is_one_scan(rig):
    with ThreadPoolExecutor(12) as pool:
        uploads = list(pool.map(rig.accept, [scans.png("at-once")] * 12))
    assert not invariants.check(rig)
    results = [rig.api(f"uploads/{upload}/")["items"][0]["result"] for upload in uploads]
    assert sorted(results) == ["duplicate"] * 11 + ["imported"]
