"""The folder that a backup is written to. It ends up complete, or as it was."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scoring.errors import InputError
from triage.operations.backup import layout
from triage.storage.backends.folder import flush_folder

OWN = {layout.MANIFEST, layout.KEY, layout.INDEX, layout.CHECKSUMS, layout.TABLES, layout.FILES}


@contextmanager
def writing_to(path: Path) -> Iterator[Path]:
    """A folder that exists may be a mount point, so only a new one is renamed into place."""
    is_new = not path.exists()
    staging = path.with_name(f"{path.name}.unfinished") if is_new else path
    with _locked(staging, path):
        try:
            yield staging
            for folder, _, _ in os.walk(staging):
                flush_folder(Path(folder))
            if is_new:
                staging.rename(path)
        except BaseException:
            _clear(staging)
            (staging / layout.UNFINISHED).unlink()
            if is_new:
                staging.rmdir()
            raise
        (path / layout.UNFINISHED).unlink()
        flush_folder(path)
        if is_new:
            flush_folder(path.parent)


@contextmanager
def _locked(staging: Path, path: Path) -> Iterator[None]:
    """Lock the folder, and remove anything that a killed backup left there."""
    if not staging.exists():
        staging.mkdir(parents=True, exist_ok=True)
    handle = os.open(staging, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"Another backup is being written to {path}.") from error
        _require_free(staging)
        # Another user may own a mount point. What is written inside is private all the same.
        with suppress(PermissionError):
            staging.chmod(0o700)
        (staging / layout.UNFINISHED).touch()
        os.fsync(handle)
        _clear(staging)
        yield
    finally:
        os.close(handle)


def _require_free(folder: Path) -> None:
    names = {one.name for one in folder.iterdir()} - {"lost+found"} if folder.is_dir() else {""}
    if layout.UNFINISHED in names:
        names -= {layout.UNFINISHED, *OWN}
    if names:
        raise InputError(f"{folder} is not an empty folder, and a backup overwrites nothing.")


def _clear(staging: Path) -> None:
    for path in (staging / name for name in OWN):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
