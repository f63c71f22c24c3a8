"""Ways to hurt a running installation. Each returns once what it took away is on its way back."""

import os
import shutil
import signal
from contextlib import suppress

from tests.faults.harness import ON_SERVERS
from tests.support.server import eventually

MISSED = "nothing to kill"


def kill_everything(rig):
    rig.signal_all(signal.SIGKILL)
    rig.url = None
    rig.start()


def kill_web_process(rig):
    """One of gunicorn's children, which have its command line and came after it."""
    with suppress(ProcessLookupError):
        os.kill(eventually(lambda: rig.named("gunicorn")[1:])[-1], signal.SIGKILL)


def kill_reader(rig):
    """A worker has none until it has read a file, and may not get one to read."""
    if not rig.named("triage.intake.sandbox"):
        return MISSED
    rig.kill("triage.intake.sandbox")


def restart(service):
    service.kill()
    service.start()


HARMS = {
    "scoring process killed": lambda rig: rig.kill("spawn_main"),
    "scoring worker killed": lambda rig: rig.kill("--queues=scoring"),
    "file reader killed": kill_reader,
    "learning and export workers killed": lambda rig: rig.kill("--max-memory-per-child"),
    "scheduler killed": lambda rig: rig.kill(" beat"),
    "web process killed": kill_web_process,
    "web server killed": lambda rig: rig.kill("gunicorn"),
    "everything killed": kill_everything,
}
if ON_SERVERS:
    HARMS |= {
        "Redis flushed": lambda rig: rig.broker.flush(),
        "Redis killed": lambda rig: restart(rig.broker),
        "PostgreSQL crashed": lambda rig: restart(rig.database),
    }
else:
    HARMS["broker deleted"] = lambda rig: shutil.rmtree(rig.home / "broker", ignore_errors=True)
