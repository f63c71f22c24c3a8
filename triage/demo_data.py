"""The demo's users and scans."""

import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings

from scoring.errors import InputError
from scoring.phantom import Finding, generate_eye, write_export
from scoring.progress import progress_bars
from triage import accounts, intake
from triage.audit import COMMAND_LINE
from triage.models import Role, Site

SYNTHETIC_EYES = (None, *Finding, None, None, Finding.DRUSEN, None)


def add_users() -> str:
    """Returns their passwords and the admin's API token, laid out for printing."""
    lines = []
    for role in (Role.READER, Role.ADMIN):
        password = secrets.token_hex(8)
        user = accounts.add_user(COMMAND_LINE, role.value, role, [Site.objects.get()], password)
        lines.append(f"  user: {role.value:<7} password: {password}")
    lines.append(f"  API token of admin: {accounts.issue_token(COMMAND_LINE, user)}")
    return "\n".join(lines)


def load_synthetic_eyes() -> None:
    with progress_bars() as bars:
        for seed, finding in enumerate(bars.track(SYNTHETIC_EYES, description="Drawing eyes"), 1):
            label = str(finding or "healthy").replace("_", " ")
            eye = generate_eye(seed, finding)
            identity = replace(eye.identity, name=f"Synthetic eye, {label}")
            with tempfile.TemporaryDirectory(dir=settings.HOME / "tmp") as folder:
                write_export(replace(eye, identity=identity), Path(folder))
                _upload(Path(folder), f"synthetic-{seed}")


def load(path: Path, *, each_image: bool) -> None:
    parts = list(_parts(path.resolve()))
    if not parts:
        raise InputError(f"There are no files in {path}.")
    with progress_bars() as bars:
        for part in bars.track(parts, description="Loading scans"):
            _upload(part, str(part.relative_to(path.resolve().parent)), each_image=each_image)


def _parts(path: Path) -> Iterator[Path]:
    """A folder of folders is sent in parts; files that lie together may belong together."""
    inside = sorted(path.glob("[!.]*"))
    if path.is_file() or not all(entry.is_dir() for entry in inside):
        yield path
    else:
        for folder in inside:
            yield from _parts(folder)


def _upload(path: Path, name: str, *, each_image: bool = False) -> None:
    is_file = path.is_file()
    try:
        with path.open("rb") if is_file else tempfile.TemporaryFile(dir=settings.HOME) as file:
            if not is_file:
                with ZipFile(file, "w", strict_timestamps=False) as archive:
                    for member in sorted(filter(Path.is_file, path.rglob("*"))):
                        archive.write(member, member.relative_to(path))
                file.seek(0)
            intake.receive(COMMAND_LINE, Site.objects.get(), file, name, each_image=each_image)
    except OSError as error:
        raise InputError(f"Cannot load {path}: {error}") from error
