"""A small soak, with each kind of fault once. benchmarks/soak.py runs the full-size one."""

import pytest

from tests.faults.harness import running
from tests.faults.soak import Soak

SCANS = 100

pytestmark = [pytest.mark.slow, pytest.mark.e2e, pytest.mark.database]


def test_random_kills_under_load_lose_nothing(tmp_path):
    with running(tmp_path) as rig:
        counts = Soak(rig, SCANS, seed=1).run()
    assert counts["uploads acknowledged"] == SCANS
    assert SCANS - counts["uploads visibly failed"] <= counts["scans"] <= SCANS
    # A scan fails only if three kills hit it, and a kill hits at most one in each of two workers.
    assert counts["scans visibly failed"] <= 2 * counts["harms"] // 3
    assert counts["scans scored once"] + counts["scans visibly failed"] == counts["scans"]
    assert counts["everything killed"] > 0
    assert counts["decisions acknowledged"] > 0
