"""The demo's users and scans."""

import secrets
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from scoring.errors import InputError
from scoring.phantom import Finding, generate_eye, write_export
from scoring.progress import progress_bars
from scoring.readers import Refusal
from scoring.readers.walk import Directory
from triage.accounts import users
from triage.audit import COMMAND_LINE
from triage.intake import folders
from triage.models import Role, Site, Upload

SYNTHETIC_EYES = (None, *Finding, None, None, Finding.DRUSEN, None)


def add_users() -> str:
    """Returns their passwords and the admin's API token, laid out for printing."""
    lines = []
    for role in (Role.READER, Role.ADMIN):
        password = secrets.token_hex(8)
        user = users.add_user(COMMAND_LINE, role.value, role, [Site.objects.get()], password)
        lines.append(f"  user: {role.value:<7} password: {password}")
    lines.append(f"  API token of admin: {users.issue_token(COMMAND_LINE, user)}")
    return "\n".join(lines)


def load_synthetic_eyes() -> None:
    with progress_bars() as bars:
        for seed, finding in enumerate(bars.track(SYNTHETIC_EYES, description="Drawing eyes"), 1):
            label = str(finding or "healthy").replace("_", " ")
            eye = generate_eye(seed, finding)
            identity = replace(eye.identity, name=f"Synthetic eye, {label}")
            with tempfile.TemporaryDirectory(dir=settings.HOME / "tmp") as folder:
                write_export(replace(eye, identity=identity), Path(folder))
                _upload(folders.listing(Path(folder)), f"synthetic-{seed}")


def load(path: Path, *, each_image: bool) -> None:
    root = path.resolve()
    with progress_bars() as bars:
        listed = bars.track(folders.listing(root), description="Loading scans")
        _upload(listed, root.name if root.is_dir() else "", each_image=each_image)
    if not Upload.objects.exists():
        raise InputError(f"There are no files in {path}.")


def _upload(listed: Iterable[Directory | Refusal], name: str, *, each_image: bool = False) -> None:
    for part in folders.split(listed, each_image):
        if isinstance(part, Refusal):
            raise InputError(f"Cannot load {name}/{part.name}. {part.error}")
        folders.take(COMMAND_LINE, Site.objects.get(), part, name, each_image=each_image)
