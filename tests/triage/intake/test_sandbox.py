import io
import os
import pickle
import signal
from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pytest

from scoring.errors import InputError
from scoring.readers.results import Series
from scoring.volume import Identity, Localizer, Spacing, Volume
from tests.support import failing_readers
from tests.support.factories import eye, receive, run_jobs, signed_in, zipped
from triage.intake import decoding, pipeline, sandbox, sandbox_replies
from triage.intake.folder_splitting import Part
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


def test_results_arrive_unchanged():
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    volume = Volume(
        pixels[::-1].transpose(0, 2, 1),
        Spacing(0.1 + 0.2, np.float32(0.5)),
        Identity("7", "Müller\n王\udcff", date(1950, 1, 2)),
        acquired_at=datetime(2026, 1, 2, 3, 4, 5, 6),
        localizer=Localizer(pixels[0], ((0, 1.5, 2, 3),)),
    )
    part = Part({"a": Path("/b/a")}, True, frozenset("xy"))
    sent = [Series("", volume), part, np.empty((0, 3))]
    [(series, same_part, empty)] = sandbox.run(ROOMY, failing_readers.echo, sent)
    np.testing.assert_equal(asdict(series.volume), asdict(volume))
    assert (same_part, empty.shape, series.volume.pixels.flags.writeable) == (part, (0, 3), True)


def test_a_childs_pickle_is_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    first, reply = child_id(), pickle.dumps(("item", MakesFolder())) + b"\n"
    with pytest.raises(sandbox.OverLimitError, match="invalid reply"):
        list(sandbox.run(ROOMY, failing_readers.send_raw, reply))
    assert not (tmp_path / "made").exists()
    assert child_id() != first


@pytest.mark.parametrize("reply", [b'["tuple", ["error", 1]]\n', b""])
def test_a_child_that_breaks_the_protocol_is_not_waited_for(monkeypatch, reply):
    monkeypatch.setattr(sandbox, "EXIT_SECONDS", 0.1)
    with pytest.raises(InputError, match="the reader"):
        list(sandbox.run(ROOMY, failing_readers.send_raw, reply))


@pytest.mark.parametrize(
    "line",
    [
        '["Popen", {"args": "true"}]',
        '["Spacing", {"__class__": 1}]',
        '["ndarray", ["|O", 1]]',
        '["ndarray", ["|u1", 101]]',
        '["ndarray", ["|u1", -1]]',
        '["ndarray", ["|u1", "1", 1e999]]',
        '["list", [["ndarray", ["|u1", 60]], ["ndarray", ["|u1", 60]]]]',
        '["date", "soon"]',
        "[[], []]",
        pytest.param("[" * 100_000, id="deep"),
        pytest.param(" " * 200_000, id="long"),
    ],
)
def test_unknown_malformed_and_oversized_replies_are_refused(monkeypatch, line):
    monkeypatch.setattr(sandbox_replies, "MOST_JSON_BYTES", 150_000)
    with pytest.raises(sandbox_replies.InvalidReply):
        sandbox_replies.read(io.BytesIO(f"{line}\n".encode() + bytes(200)), 100)


@pytest.mark.parametrize("content", [b"", b'["list", [', b'["ndarray", ["|u1", 3]]\nab'])
def test_a_reply_that_is_cut_short_is_not_a_result(content):
    with pytest.raises(EOFError):
        sandbox_replies.read(io.BytesIO(content), 100)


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
