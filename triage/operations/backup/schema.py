"""The schema at a given set of migrations, which may be older than the current models."""

from collections.abc import Collection
from typing import Any

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Field, Model

from scoring.errors import InputError

Table = type[Model]


def applied() -> list[str]:
    return sorted(map(".".join, MigrationRecorder(connection).applied_migrations()))


def require_known(migrations: Collection[str], subject: str) -> None:
    if unknown := set(_keys(migrations)) - MigrationLoader(None).graph.nodes.keys():
        raise InputError(
            f"{subject} is from a newer OCT Triage: upgrade first. "
            f"This release has no migration {'.'.join(min(unknown))}."
        )


def tables(migrations: Collection[str]) -> dict[str, Table]:
    state = MigrationLoader(None).project_state(_keys(migrations))
    models = state.apps.get_models(include_auto_created=True)
    return {one._meta.db_table: one for one in models if one._meta.managed and not one._meta.proxy}


def fields(table: Table) -> "dict[str, Field[Any, Any]]":
    """By column. The database works out a generated one by itself."""
    stored = table._meta.local_concrete_fields
    return {str(field.column): field for field in stored if not field.generated}


def migrate_to(migrations: Collection[str]) -> None:
    """Migrate an empty database. Unlike `migrate`, this adds no content types or triggers."""
    executor, wanted = MigrationExecutor(connection), _keys(migrations)
    whole = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate(
        wanted, [step for step in whole if (step[0].app_label, step[0].name) in wanted]
    )


def _keys(migrations: Collection[str]) -> list[tuple[str, str]]:
    return [(app, name) for app, _, name in (one.partition(".") for one in migrations)]
