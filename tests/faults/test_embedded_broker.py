"""The embedded broker's folder is lost or damaged under a running installation."""

from itertools import cycle

from tests.faults import invariants
from triage.config.celery import MAX_MESSAGES


def test_messages_do_not_pile_up_and_may_be_damaged(rig):
    queue = rig.home / "broker" / "scoring"
    with rig.in_mid_score("damage"):
        for index in range(30):
            rig.send(f"damage-{index}")
        messages = list(queue.iterdir())
        assert 2 < len(messages) <= MAX_MESSAGES
        for message, damage in zip(messages, cycle([b"", b"\xff\0", b'{"body": "e'])):
            message.write_bytes(damage)
    assert not invariants.check(rig)


def test_the_folder_is_lost_and_then_only_the_worker_starts_again(rig):
    with rig.in_mid_score("loss"):
        rig.send("loss-behind")
        (rig.home / "broker").rename(rig.switches / "lost")
        assert list(rig.switches.glob("lost/scoring/*"))
        rig.kill("--queues=scoring")
    assert not invariants.check(rig)
