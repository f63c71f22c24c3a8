"""The folder that a backup is written to. It ends up whole, or as it was."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scoring.errors import InputError
from triage.operations.backup import layout

OWN = {layout.MANIFEST, layout.KEY, layout.INDEX, layout.CHECKSUMS, layout.TABLES, layout.FILES}


@contextmanager
def writing_to(path: Path) -> Iterator[Path]:
    """A folder that exists may be a mount point, so only a new one is renamed into place."""
    is_new = not path.exists()
    draft = path.with_name(f"{path.name}.unfinished") if is_new else path
    with _claimed(draft, path):
        try:
            yield draft
            for folder, _, _ in os.walk(draft):
                _flush(Path(folder))
            if is_new:
                draft.rename(path)
        except BaseException:
            _clear(draft)
            (draft / layout.UNFINISHED).unlink()
            if is_new:
                draft.rmdir()
            raise
        (path / layout.UNFINISHED).unlink()
        _flush(path)
        if is_new:
            _flush(path.parent)


@contextmanager
def _claimed(draft: Path, path: Path) -> Iterator[None]:
    """Emptied of what a killed backup left there."""
    if not draft.exists():
        draft.mkdir(parents=True, exist_ok=True)
    with _opened(draft) as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"Another backup is being written to {path}.") from error
        _require_free(draft)
        # Another user may own a mount point. What is written inside is private all the same.
        with suppress(PermissionError):
            draft.chmod(0o700)
        (draft / layout.UNFINISHED).touch()
        os.fsync(handle)
        _clear(draft)
        yield


def _require_free(folder: Path) -> None:
    names = {one.name for one in folder.iterdir()} - {"lost+found"} if folder.is_dir() else {""}
    if layout.UNFINISHED in names:
        names -= {layout.UNFINISHED, *OWN}
    if names:
        raise InputError(f"{folder} is not an empty folder, and a backup overwrites nothing.")


def _clear(draft: Path) -> None:
    for path in (draft / name for name in OWN):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _flush(folder: Path) -> None:
    with _opened(folder) as handle:
        os.fsync(handle)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)
