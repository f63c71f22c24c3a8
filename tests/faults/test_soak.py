from tests.faults.harness import ON_SERVERS, running
from tests.faults.soak import Soak

SCANS = 1000 if ON_SERVERS else 400


def test_random_kills_under_load_lose_nothing(tmp_path):
    with running(tmp_path) as rig:
        counts = Soak(rig, SCANS, seed=1).run()
    assert counts["uploads acknowledged"] == SCANS
    assert SCANS - counts["uploads visibly failed"] <= counts["scans"] <= SCANS
    # Three kills in a row may by chance hit one scan.
    assert counts["scans scored once"] >= 0.99 * SCANS
    assert counts["everything killed"] > 0
    assert counts["decisions acknowledged"] > 0
