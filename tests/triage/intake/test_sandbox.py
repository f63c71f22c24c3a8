import os
import signal

import numpy as np
import pytest

from scoring.errors import InputError
from tests.support import failing_readers
from tests.support.factories import eye, receive, run_jobs, signed_in, zipped
from triage.intake import decoding, pipeline, sandbox
from triage.models import Job, Scan

ROOMY = sandbox.Limits(seconds=600, megabytes=1024)


def child_id():
    [process_id] = sandbox.run(ROOMY, failing_readers.process_id)
    return process_id


def test_one_child_serves_many_calls_and_outlives_an_error():
    first = child_id()
    with pytest.raises(InputError, match=r"^an unexpected ValueError"):
        list(sandbox.run(ROOMY, int, "Secret-Patient"))
    assert child_id() == first != os.getpid()


def test_a_call_that_is_abandoned_leaves_nothing_for_the_next():
    items = sandbox.run(ROOMY, range, 10)
    assert next(items) == 0
    items.close()
    assert list(sandbox.run(ROOMY, range, 5, 7)) == [5, 6]


def test_an_idle_child_that_was_killed_is_replaced():
    first = child_id()
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert child_id() != first


@pytest.mark.parametrize(
    ("reader", "seconds", "cause"),
    [
        (failing_readers.hang, 0.2, "longer than the limit of 0.2 s"),
        (failing_readers.hoard, 600, "more memory than the limit of 1,024 MB"),
        (failing_readers.crash, 600, "crashed the reader"),
    ],
)
def test_a_hang_bomb_or_crash_costs_one_upload_which_can_be_retried(
    site, admin, worker_model, monkeypatch, reader, seconds, cause
):
    bad, good = receive(site, zipped(eye(1))), receive(site, zipped(eye(2)))
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "read_stored", reader)
        patch.setattr(decoding, "limits", lambda: sandbox.Limits(seconds, 1024))
        pipeline.run_next()
    run_jobs()
    bad.refresh_from_db()
    assert (bad.state, bad.needs_attention, Job.objects.count()) == ("failed", True, 0)
    assert cause in bad.error
    assert np.isfinite(good.items.get().scan.score.value)

    retry = f"/api/v1/uploads/{bad.pk}/retry/"
    assert [signed_in(admin).post(retry).status_code for _ in range(2)] == [202, 409]
    run_jobs()
    bad.refresh_from_db()
    assert (bad.state, bad.needs_attention, Scan.objects.count()) == ("done", False, 2)
