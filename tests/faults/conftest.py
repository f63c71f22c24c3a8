import pytest

from tests.faults.harness import ON_SERVERS, running

collect_ignore = ["test_embedded_broker.py" if ON_SERVERS else "test_servers.py"]


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with running(tmp_path_factory.mktemp("faults")) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    """With a decision in it that the fault must not lose. A module's tests share it."""
    shared_rig.decide_on_new(f"decided-{len(shared_rig.accepted)}")
    yield shared_rig
    print(shared_rig.log.read_text()[-5000:])
