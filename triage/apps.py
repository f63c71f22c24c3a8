from django.apps import AppConfig
from django.core.management import call_command
from django.db import connection
from django.db.models.signals import post_migrate


class TriageConfig(AppConfig):
    name = "triage"

    def ready(self) -> None:
        post_migrate.connect(_complete_database, sender=self)


def _complete_database(**_: object) -> None:
    """Not in a migration, because SQLite loses a table's triggers whenever one rebuilds it."""
    from triage import chain, triggers

    if chain.TABLE in connection.introspection.table_names():
        triggers.install()
    call_command("createcachetable", verbosity=0)
