"""Checks that a restore would overwrite nothing."""

import os
from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.db import connection

from scoring.errors import InputError
from triage.models import Patient, ReceivedObject, Site, Upload, User
from triage.operations import installation
from triage.operations.backup.file_index import temporary_index
from triage.operations.backup.layout import Backup
from triage.storage import backends
from triage.storage.backends import ownership

MAX_ROWS = {Site: 1, User: 0, Upload: 0, Patient: 0, ReceivedObject: 0}
"""The most that an unused installation has. All other data depends on one of these."""
PATIENTS_FOLDERS = ("originals", "pixels", "maps", "examinations", "spool")
KEY_SETTING = "OCT_TRIAGE_SECRET_KEY"


def require_same_key(backup: Backup) -> None:
    if os.environ.get(KEY_SETTING) and backup.key != settings.SECRET_KEY:
        raise InputError(
            f"{KEY_SETTING} is not the backup's key, without which no authenticator works. "
            f"Unset it, or set it to the text in {backup.folder / 'secret_key'}."
        )


def require_unused_database() -> None:
    """Inside a transaction, this also locks the tables so that they stay empty."""
    present = connection.introspection.table_names()
    for model, most in MAX_ROWS.items():
        if model._meta.db_table not in present:
            continue
        if connection.vendor == "postgresql" and connection.in_atomic_block:
            with connection.cursor() as cursor:
                cursor.execute(f"LOCK TABLE {model._meta.db_table}")
        if model._default_manager.values("pk")[most:].exists():
            raise InputError(
                f"This installation has {model._meta.verbose_name_plural} already, and a restore "
                "overwrites nothing. Use a new OCT_TRIAGE_HOME and, on PostgreSQL, a new database."
            )


def require_own_bucket() -> None:
    """Refuse a bucket that any other database uses, even the one that was backed up."""
    own = ownership.installation_id() if installation.exists() else None
    if settings.S3_BUCKET and ownership.read_mark(backends.current()) not in (None, own):
        raise InputError(
            "The bucket belongs to an installation with another database. Choose another "
            "OCT_TRIAGE_S3_PREFIX or, if that one has stopped for good, "
            f"delete the object `{ownership.MARK}`."
        )


def require_no_other_files(backup: Backup) -> None:
    """The backup's own files are allowed: an interrupted restore leaves them."""
    if not any(_stored(*PATIENTS_FOLDERS)):
        return
    with temporary_index(backup.files()) as own:
        if other := next((name for name in _stored(*PATIENTS_FOLDERS) if not own.get(name)), None):
            place = "bucket" if settings.S3_BUCKET else "home"
            raise InputError(
                f"The {place} holds scans that are not in this backup, such as {other}. "
                f"Restore into an empty {place}."
            )


def _stored(*folders: str) -> Iterator[str]:
    for folder in folders:
        with suppress(FileNotFoundError):
            inner, files = backends.current().listdir(folder)
            yield from (f"{folder}/{file}" for file in files)
            yield from _stored(*(f"{folder}/{one}" for one in inner))
