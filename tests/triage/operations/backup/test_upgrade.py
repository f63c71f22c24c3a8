"""What the first release stored opens in this one."""

from datetime import time

import pytest
from django.db import DatabaseError, connection, transaction
from django.db.models.signals import pre_migrate

from tests.support.backups import released_backup
from tests.support.factories import make_scan
from triage.audit import triggers
from triage.models import AuditEntry, Job, Review, Scan, Site
from triage.operations import installation
from triage.operations.backup import layout, restore, schema


def own_migrations():
    return [name for name in schema.applied() if name.startswith("triage.")]


def rows(tables):
    """By the models of the time, so without columns that came later."""
    own = {name: table for name, table in tables.items() if name.startswith("triage_")}
    # Later migrations change these. See test_work_in_progress.py.
    for name in ("triage_learningrun", "triage_day", "triage_programmeday"):
        own.pop(name, None)
    return {
        name: list(table._default_manager.order_by("pk").values()) for name, table in own.items()
    }


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_database_at_the_first_migration_is_backed_up_as_it_is_and_migrates_whole(
    new_place, engine, tmp_path
):
    released, place = layout.read(released_backup(tmp_path / "released")), new_place(engine)
    with place.entered():
        restore.restore(released, pytest.fail)
    place.call("backup", tmp_path / "before")
    assert (
        layout.read(tmp_path / "before").manifest["migrations"] == released.manifest["migrations"]
    )
    with place.entered():
        assert own_migrations() == ["triage.0001_initial"]
        before = rows(tables := schema.tables(schema.applied()))
        installation.prepare()
        assert len(own_migrations()) > 1
        assert rows(tables) == before
        assert not triggers.missing()
        with pytest.raises(DatabaseError, match="cannot be changed"), transaction.atomic():
            AuditEntry.objects.all().delete()
        first = Scan.objects.get(patient__name="Müller 王秀英")
        assert (first.score.value, first.row_mm) == (9.1, 0.1 + 0.2)
        assert first.acquired_time == time(9, 30, 0, 250_000)
        assert Review.objects.get(scan=first).note == 'Line one\r\n\t"two" \\N 👁'
        assert Job.objects.count() == 2
    assert "Whole: 19" in place.call("verify", "--head", released.manifest["chain_head"])
    with place.entered():
        # The fifth was erased.
        assert make_scan(Site.objects.first()).pk == 6


def test_a_migration_that_rebuilds_a_table_gives_no_erased_id_again(used):
    def rebuild(sender, **_):
        if sender.label == "auth":
            with connection.schema_editor() as editor:
                editor._remake_table(Scan)

    pre_migrate.connect(rebuild)
    try:
        used.call("migrate")
    finally:
        pre_migrate.disconnect(rebuild)
    with used.entered():
        assert make_scan(Site.objects.first()).pk == 6
