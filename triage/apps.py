"""Django's app configuration, with the steps that follow every `migrate`."""

from django.apps import AppConfig
from django.core.management import call_command
from django.db import connection
from django.db.models.signals import post_migrate, pre_migrate

from triage.core import sequences

_last_ids: dict[str, int] = {}


class TriageConfig(AppConfig):
    name = "triage"

    def ready(self) -> None:
        pre_migrate.connect(_note_last_ids, sender=self)
        post_migrate.connect(_complete_database, sender=self)


def _note_last_ids(**_: object) -> None:
    """When a migration rebuilds a table, SQLite forgets the ids of its newest, erased rows."""
    _last_ids.clear()
    if connection.vendor == "sqlite":
        _last_ids.update(sequences.read(connection.introspection.table_names()))


def _complete_database(**_: object) -> None:
    """Not in a migration, because SQLite loses a table's triggers whenever one rebuilds it."""
    from triage.audit import hash_chain, triggers

    sequences.raise_to(_last_ids)
    _last_ids.clear()
    if hash_chain.TABLE in connection.introspection.table_names():
        triggers.install()
    call_command("createcachetable", verbosity=0)
