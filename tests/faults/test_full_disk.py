"""The home is a small disk of its own, which only this test's processes see, and it fills up."""

import errno
import json
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError

import pytest

from tests.faults import invariants
from tests.faults.harness import Rig, running
from tests.support.server import eventually

pytestmark = [pytest.mark.e2e, pytest.mark.database]

MOUNT = 'mount -t tmpfs -o size=96m none "$0" && echo mounted && exec cat'
QUERY = """import json, sqlite3, sys
print(json.dumps(sqlite3.connect(sys.argv[1], timeout=60).execute(sys.argv[2]).fetchall()))"""


class SmallDisk(Rig):
    def __init__(self, folder, environment):
        super().__init__(folder, environment)
        self.home.mkdir()
        self.mount = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, self.home],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if not self.mount.stdout.readline():
            pytest.skip("This machine allows no private mount")
        self.inside = [
            "nsenter",
            f"--target={self.mount.pid}",
            "-U",
            "-m",
            "--preserve-credentials",
        ]
        self.command = [*self.inside, *self.command]
        self.ballast = Path(f"/proc/{self.mount.pid}/root{self.home}/ballast")

    def prepare_database(self):
        """`serve` makes it, since the disk is not this process's to write to."""

    def fill(self):
        with self.ballast.open("ab", buffering=0) as ballast, pytest.raises(OSError) as full:  # noqa: PT011, PT012
            for _ in range(100):
                ballast.write(bytes(2**20))
        assert full.value.errno == errno.ENOSPC

    def query(self, sql):
        if self.database:
            return super().query(sql)
        command = [sys.executable, "-c", QUERY, self.home / "database.sqlite3", sql]
        return json.loads(subprocess.check_output([*self.inside, *command]))

    def stop(self):
        super().stop()
        self.mount.communicate()


def assert_refused(request):
    with pytest.raises(HTTPError) as refusal:
        request()
    assert refusal.value.status == 507
    assert "disk is full" in json.load(refusal.value)["detail"]


def test_a_full_disk_refuses_what_is_new_and_loses_nothing(tmp_path):
    with running(tmp_path, SmallDisk) as rig:
        rig.decide_on_new("before")
        decided = rig.scored("before")
        with rig.in_mid_score("its-maps-do-not-fit"):
            rig.send("its-pixels-do-not-fit")
            rig.fill()
            assert_refused(lambda: rig.send("refused"))
            assert_refused(lambda: rig.accept(bytes(3 * 2**20)))
            if rig.database:
                rig.decide(decided)
            else:
                # SQLite has some room left in its own log.
                assert_refused(lambda: [rig.decide(decided) for _ in range(1000)])
        eventually(lambda: "sweep. The server's disk is full." in rig.log.read_text())
        assert rig.count("triage_score") == 1
        rig.ballast.unlink()
        assert not invariants.check(rig)
        assert (rig.count("triage_upload"), rig.count("triage_score")) == (3, 3)
        assert rig.count("triage_review") == len(rig.decided)
