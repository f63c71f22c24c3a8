"""The manual, built where the web server looks for it."""

import fcntl
import filecmp
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def manual(tmp_path_factory):
    """The build is strict, so a broken link or anchor between pages fails here."""
    pytest.importorskip("material", reason="mkdocs-material is not installed")
    built, served = tmp_path_factory.mktemp("manual"), ROOT / "frontend/public/manual"
    command = [sys.executable, "-m", "mkdocs", "build", f"--site-dir={built}"]
    done = subprocess.run(command, cwd=ROOT, umask=0o022, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # Building in place would empty the folder under the servers of other test processes.
    with (ROOT / "mkdocs.yml").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.copytree(built, served, copy_function=_copy_if_changed, dirs_exist_ok=True)
    served.chmod(0o755)
    return served


def _copy_if_changed(source, destination):
    if not (Path(destination).exists() and filecmp.cmp(source, destination, shallow=False)):
        shutil.copy(source, destination)
