import subprocess

import pytest

from tests.support.factories import eye, receive, run_jobs, zipped
from tests.support.server import COMMAND
from tests.support.tampering import without_triggers
from triage import storage
from triage.audit import hash_chain
from triage.models import AuditEntry


@pytest.fixture
def stored(home, site):
    receive(site, zipped(eye()))
    run_jobs()
    return home


def test_every_stored_file_is_checked(stored, verify):
    status, text = verify()
    assert (status, text.splitlines()[-1]) == (0, f"Chain head: {hash_chain.head()}")
    files = [path for path in stored.rglob("*") if path.is_file()]
    kinds = {path.relative_to(stored).parts[0] for path in files}
    assert kinds == {"originals", "pixels", "maps", "examinations", "models"}
    for path in files:
        content = path.read_bytes()
        flipped = bytearray(content)
        flipped[50 if path.suffix == ".zip" else len(content) // 2] ^= 0xFF
        for damaged in (flipped, content[:-30], b""):
            path.write_bytes(damaged)
            status, text = verify()
            assert (status, "is damaged" in text) == (1, True), path
        path.unlink()
        status, text = verify()
        assert (status, "is missing" in text or "models" in text) == (1, True), path
        assert verify("--no-files")[0] == 0
        path.write_bytes(content)
    assert verify()[0] == 0


def test_another_scans_whole_file_does_not_pass(stored, site, verify):
    other = stored / storage.pixels_name(storage.save_pixels(eye(2).pixels))
    other.replace(stored / storage.pixels_name(site.scans.get().pixels_checksum))
    assert "The volume of scan" in verify()[1]


def test_a_cut_tail_fails_against_an_earlier_head(stored, verify):
    head = verify()[1].split()[-1]
    assert verify("--head", head)[0] == 0
    with without_triggers():
        AuditEntry.objects.latest("position").delete()
    status, text = verify("--head", head)
    assert (status, "cut off" in text) == (1, True)


def test_a_home_with_no_installation_is_not_called_whole(empty_installation):
    command = [*COMMAND, "verify"]
    done = subprocess.run(
        command, env=empty_installation.environment, capture_output=True, text=True
    )
    assert (done.returncode, "no installation" in done.stderr) == (1, True)
    empty_installation.add_token()
    assert "Whole: 3 audit entries" in empty_installation.run("verify")
