"""The manual, built where the web server looks for it."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def manual():
    """The build is strict, so a broken link or anchor between pages fails here."""
    pytest.importorskip("material", reason="mkdocs-material is not installed")
    command = [sys.executable, "-m", "mkdocs", "build"]
    done = subprocess.run(command, cwd=ROOT, umask=0o022, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return ROOT / "frontend/public/manual"
