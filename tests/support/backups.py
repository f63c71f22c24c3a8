"""Comparing installations, and one that the first release left behind."""

import tarfile
from pathlib import Path

from django.apps import apps
from django.db import connection

from triage import storage
from triage.models import Action, AuditEntry
from triage.operations import integrity

RELEASED = Path(__file__).parents[1] / "triage/operations/backup/format-1.tar.gz"
"""A backup in format 1 of a database at migration 0001. Never make it again: add another."""


def released_backup(folder):
    with tarfile.open(RELEASED) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder


def contents(place):
    """Every row and every file that a row names, less the trail's entry for the last restore."""
    with place.entered():
        models = apps.get_models(include_auto_created=True)
        found = {one._meta.db_table: list(one.objects.order_by("pk").values()) for one in models}
        if (trail := found[AuditEntry._meta.db_table])[-1]["action"] == Action.RESTORE:
            trail.pop()
        for name in (name for stored in integrity.stored_files() for name in stored.names()):
            with storage.open(name) as file:
                found[name] = file.read()
        return found


def structure(place):
    """Each table's keys, indexes and constraints."""
    with place.entered(), connection.cursor() as cursor:
        looking = connection.introspection
        return {table: looking.get_constraints(cursor, table) for table in looking.table_names()}


def tables_of(place):
    with place.entered():
        return set(connection.introspection.table_names())


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
