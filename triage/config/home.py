"""The folder that holds an installation's state."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DEFAULT_HOME = "~/.local/share/oct-triage"


def open_home() -> Path:
    # Whatever this process and its libraries write from here on is private.
    os.umask(0o077)
    home = Path(os.environ.get("OCT_TRIAGE_HOME") or DEFAULT_HOME).expanduser().resolve()
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    return home


@contextmanager
def setup_lock(home: Path) -> Iterator[None]:
    """Two commands may start on a new home at the same moment."""
    with (home / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def secret_key(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        with setup_lock(home):
            if not path.exists():
                partial = path.with_suffix(".new")
                partial.write_text(secrets.token_urlsafe(50))
                partial.replace(path)
    return path.read_text()
