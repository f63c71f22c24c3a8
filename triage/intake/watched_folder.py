"""The watched folder. A file is removed only once it is stored, decoded and unchanged."""

import hashlib
import json
import logging
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.utils import timezone

from scoring.errors import InputError
from scoring.readers import Refusal
from scoring.readers.walk import Directory
from triage.accounts import users
from triage.audit import Actor
from triage.intake import folders, pipeline
from triage.intake.folder_splitting import Part
from triage.intake.folders import Stamp
from triage.models import Completeness, ItemResult, Site, Upload, UploadState
from triage.storage import backends

WATCHER = Actor("(watched folder)")
REFUSED = "refused"
UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")
PATIENCE = 20
"""How many settling times files stay, in case the rest of their scan arrives."""

logger = logging.getLogger(__name__)


@dataclass
class _Seen:
    stamps: dict[Path, Stamp]
    since: float
    taken: list[tuple[Part, Upload]] | None = None


@dataclass
class Watcher:
    root: Path
    site: Site
    seen: dict[str, _Seen] = field(default_factory=dict)
    warned: set[Path] = field(default_factory=set)

    def look(self) -> None:
        """Take each export that has stopped changing, and clear away what is dealt with."""
        _finish_clearing()
        exports, taken = self._exports(), 0
        self.seen = {top: seen for top, seen in self.seen.items() if top in exports}
        for top, directories in exports.items():
            paths = [one.path / name for one in directories for name in one.names]
            stamps = {path: folders.stamp(path) for path in paths}
            seen = self.seen.get(top)
            if seen is None or seen.stamps != stamps:
                self.seen[top] = _Seen(stamps, time.monotonic())
            elif seen.taken is not None:
                seen.taken = [one for one in seen.taken if not self._clear(*one, seen.stamps)]
            elif time.monotonic() >= seen.since + settings.SETTLE_SECONDS * (
                PATIENCE if top and _unfinished_folders(directories) else 1
            ):
                seen.since = time.monotonic()
                seen.taken = self._take(directories, taken)
                taken += len(seen.taken or [])

    def _exports(self) -> dict[str, list[Directory]]:
        """Each folder at the top settles as a whole, and so do the loose files."""
        found = defaultdict(list)
        for one in folders.listing(self.root):
            if isinstance(one, Refusal):
                self._warn(self.root / one.name, "A folder cannot be listed")
            # Following a link would take, and then delete, files that nobody put here.
            elif not one.path.resolve().is_relative_to(self.root):
                self._warn(one.path, "A linked folder is not followed")
            elif (top := one.place.partition("/")[0]) != REFUSED:
                found[top].append(one)
        return found

    def _is_ours(self, path: Path) -> bool:
        if path.is_symlink():
            self._warn(path, "A linked file is not followed")
        return not (path.is_symlink() or path.name.lower().endswith(UNFINISHED))

    def _take(self, directories: list[Directory], taken: int) -> list[tuple[Part, Upload]] | None:
        """None if some of it must be tried again."""
        ours = [
            one._replace(names=[name for name in one.names if self._is_ours(one.path / name)])
            for one in directories
        ]
        # Loose images at the top may be anyone's, so only a folder makes a volume of them.
        parts = list(folders.split(ours, each_image=not ours[0].place, images_a_part=1))
        uploads, is_bulk = [], taken + len(parts) > pipeline.CLINIC_SCANS
        unfinished = _unfinished_folders(directories)
        for part in parts:
            if isinstance(part, Refusal):
                self._warn(self.root / part.name, "Some files cannot be sorted")
                continue
            first = next(iter(part.paths.values()))
            key = hashlib.sha256(repr((first, folders.stamp(first))).encode()).hexdigest()
            # The file that was never finished may be this scan's last slice.
            is_broken = part.may_grow and first.parent in unfinished
            try:
                upload, _ = folders.take(
                    WATCHER,
                    self.site,
                    part,
                    "",
                    each_image=False,
                    series_key=key if part.may_grow else "",
                    completeness={"": Completeness.INTERRUPTED} if is_broken else {},
                    batch="watched" if is_bulk else "",
                )
                uploads.append((part, upload))
            except folders.UnreadableError:
                self._warn(first, "Some files cannot be read, or are over the size limit")
        return uploads if len(uploads) == len(parts) else None

    def _clear(self, part: Part, upload: Upload, stamps: dict[Path, Stamp]) -> bool:
        patience = timedelta(seconds=settings.SETTLE_SECONDS * PATIENCE)
        is_recent = timezone.now() < upload.received_at + patience
        if is_recent and part.may_grow:
            return False
        upload.refresh_from_db()
        is_refused = upload.error or upload.items.filter(result=ItemResult.REFUSED).exists()
        if upload.state == UploadState.WAITING or (is_recent and is_refused):
            return False
        aside = self.root / REFUSED / str(upload.pk) if is_refused else None
        plan = {
            "files": {str(path): stamps[path] for path in part.paths.values()},
            "aside": aside and str(aside),
            "root": str(self.root),
        }
        backends.home().save(_plan_path().name, ContentFile(json.dumps(plan).encode()))
        if not _finish_clearing():
            self._warn(self.root / part.label, "Some stored files cannot be removed")
        return True

    def _warn(self, path: Path, problem: str) -> None:
        """Once, and without the path, which may name a patient."""
        if path not in self.warned:
            self.warned.add(path)
            logger.warning("%s in the watched folder.", problem)


def _unfinished_folders(directories: list[Directory]) -> set[Path]:
    return {
        one.path for one in directories for name in one.names if name.lower().endswith(UNFINISHED)
    }


def configured() -> Watcher:
    root = Path(settings.WATCH_FOLDER).expanduser()
    if not root.is_absolute() or not root.is_dir():
        raise InputError("OCT_TRIAGE_WATCH_FOLDER must be the whole path of an existing folder.")
    root = root.resolve()
    if root.is_relative_to(settings.HOME) or settings.HOME.is_relative_to(root):
        raise InputError("OCT_TRIAGE_WATCH_FOLDER must lie apart from OCT_TRIAGE_HOME.")
    try:
        return Watcher(root, users.choose_site(Site.objects.all(), settings.WATCH_SITE))
    except InputError as error:
        raise InputError(f"OCT_TRIAGE_WATCH_SITE: {error}") from error


def _plan_path() -> Path:
    return Path(settings.HOME, "clearing.json")


def _finish_clearing() -> bool:
    """Remove the files in the saved plan, so that a crash cannot leave half a stack behind."""
    if not _plan_path().exists():
        return True
    plan = json.loads(_plan_path().read_text())
    root, is_cleared = Path(plan["root"]), True
    for name, stored in plan["files"].items():
        path = Path(name)
        if list(folders.stamp(path)) != stored:
            continue
        inside = path.relative_to(root)
        try:
            if plan["aside"]:
                _set_aside(path, Path(plan["aside"], inside))
            else:
                path.unlink()
        except OSError:
            is_cleared = False
        # Only a folder that is now empty can go in this way.
        with suppress(OSError):
            for folder in inside.parents[:-1]:
                (root / folder).rmdir()
    _plan_path().unlink()
    return is_cleared


def _set_aside(path: Path, target: Path) -> None:
    # Whoever may use the watched folder must be able to get the file back.
    for level in reversed(target.parents):
        if not level.exists():
            level.mkdir()
            level.chmod(level.parent.stat().st_mode)
    if not target.exists():
        path.rename(target)
