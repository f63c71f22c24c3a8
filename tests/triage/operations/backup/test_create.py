"""Backing up when files are damaged, go missing or cannot be written."""

import errno
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection

from tests.support.backups import contents, files_in
from tests.support.factories import receive
from triage import storage
from triage.audit import COMMAND_LINE
from triage.models import Patient, ReceivedObject, Site
from triage.operations import integrity
from triage.operations.backup import destination, layout
from triage.patients import erasure
from triage.storage import deletion


def meanwhile(monkeypatch, place, changes):
    """Has another connection make a change as each round of copying begins, by its number."""
    listing, rounds = integrity.stored_files, iter(range(1000))

    def elsewhere(change):
        with place.entered():
            change()

    def stored_files():
        # As this round's snapshot has them.
        listed = list(listing())
        if change := changes.pop(next(rounds), None):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(elsewhere, change).result()
        return listed

    monkeypatch.setattr(integrity, "stored_files", stored_files)


def erase(identifier):
    erasure.erase(COMMAND_LINE, Patient.objects.get(identifier=identifier), "Asked")


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_files_deleted_after_a_snapshot_are_neither_missed_nor_kept(
    backup, new_place, engine, monkeypatch, tmp_path
):
    (source := new_place(engine)).call("restore", backup)

    def arrive():
        receive(Site.objects.first(), b"new", patient_id="N-6")
        with storage.open(storage.spool_name((old := ReceivedObject.objects.get()).file)) as file:
            old.pk, old.file = None, f"{old.file}2"
            storage.save(storage.spool_name(old.file), file)
        old.save()

    def tidy():
        for row in ReceivedObject.objects.all():
            row.delete()
            storage.delete(storage.spool_name(row.file))

    changes = {
        0: lambda: (erase("C-3"), arrive()),
        1: lambda: (erase("A-1"), tidy()),
        2: lambda: Site.objects.create(name="After the last snapshot"),
    }
    monkeypatch.setattr(deletion, "WAL_TIMEOUT_MS", 10)
    meanwhile(monkeypatch, source, changes)
    source.call("backup", folder := tmp_path / "busy")
    assert not changes
    named = {name for name in contents(source) if "/" in name}
    assert files_in(folder / "files") == {one.name for one in layout.read(folder).files()} == named
    tables = layout.read(folder).manifest["tables"]
    assert tables["triage_scan"]["rows"] == tables["triage_site"]["rows"] == 2


def test_an_erasure_does_not_wait_for_a_backup_to_end(used):
    with used.entered(), closing(sqlite3.connect(used.home / "database.sqlite3")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM triage_scan").fetchone()
        asked = []
        connection.ensure_connection()
        connection.connection.set_trace_callback(asked.append)
        erase("A-1")
    at = asked.index("PRAGMA wal_checkpoint(TRUNCATE)")
    assert asked[at - 1 : at + 2 : 2] == [f"PRAGMA busy_timeout = {ms}" for ms in (2000, 30_000)]


def test_damaged_and_missing_files_are_named_and_the_rest_is_saved(used, new_place, tmp_path):
    damaged = [next((used.home / kind).glob("*/*")) for kind in ("originals", "pixels", "maps")]
    damaged += used.home.glob("models/*/weights.safetensors")
    for path in damaged:
        path.write_bytes(path.read_bytes()[:-30])
    (missing := next((used.home / "spool").iterdir())).unlink()
    said = used.call("backup", tmp_path, status=1)
    assert f"is missing: spool/{missing.name}" in said
    assert said.count("is damaged") == 4
    assert "Faults in stored files: 5" in said
    assert "when it was taken: 5" in used.call("restore", "--check", tmp_path, status=1)
    said = (target := new_place()).call("restore", tmp_path, status=1)
    assert "Restored" in said
    assert "Not whole" in said
    for name in files_in(used.home):
        if "/" in name and not name.startswith("broker"):
            assert (target.home / name).read_bytes() == (used.home / name).read_bytes()


def test_nothing_is_overwritten(used, backup, tmp_path):
    before = {name: (backup / name).read_bytes() for name in files_in(backup)}
    for path in (backup, backup / "manifest.json", tmp_path):
        assert "not an empty folder" in used.call("backup", path, status=1)
    assert {name: (backup / name).read_bytes() for name in files_in(backup)} == before
    with destination.writing_to(tmp_path / "next"):
        assert "Another backup" in used.call("backup", tmp_path / "next", status=1)


def test_a_mistyped_home_gives_no_backup(new_place, tmp_path):
    assert "no installation" in new_place().call("backup", tmp_path / "backup", status=1)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["", "new"])
def test_a_full_disk_leaves_nothing(used, tmp_path, monkeypatch, name):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(layout, "finish", fill)
    said = used.call("backup", tmp_path / name, status=1)
    assert said == "No space left on device. No backup was made."
    assert not any(tmp_path.iterdir())


def test_an_earlier_backups_sound_files_are_linked_and_not_read(used, backup, tmp_path):
    (cut := next(backup.glob("files/maps/0/1-*"))).write_bytes(b"cut")
    (lost := next(backup.glob("files/maps/0/2-*"))).unlink()
    with used.entered():
        erase("C-3")
        new = storage.original_name(receive(Site.objects.first(), b"new").checksum)
    used.call("backup", later := tmp_path / "later", "--reuse", backup)
    names = files_in(later / "files")
    copied = {name for name in names if (later / "files" / name).stat().st_nlink == 1}
    expected = {new, *(str(path.relative_to(backup / "files")) for path in (cut, lost))}
    assert copied == expected | {name for name in names if name.startswith("models/")}
    assert names == {name for name in contents(used) if "/" in name} != copied
    assert cut.read_bytes() == b"cut"
    shutil.rmtree(backup)
    assert "is whole" in used.call("restore", "--check", later)


def test_a_backup_from_another_history_is_not_reused(original, backup, tmp_path):
    said = original.call("backup", tmp_path / "later", "--reuse", backup, status=1)
    assert "not from this installation's past" in said
