"""What a restore refuses, and how it leaves the installation then."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.backups import contents, files_in, flip_a_bit, tables_of
from triage.models import User
from triage.operations.backup import layout

KILLED_AT = """
import os, sys
from importlib import import_module
import django
from triage import cli
os.environ["DJANGO_SETTINGS_MODULE"] = "triage.config.settings"
django.setup()
module, _, name = sys.argv.pop(1).rpartition(".")
usual = getattr(import_module(module), name)
setattr(import_module(module), name, lambda *given: (usual(*given), os.kill(os.getpid(), 9)))
cli.main()
"""


def kill_after(function, place, *arguments):
    command = [sys.executable, "-c", KILLED_AT, function, *arguments]
    assert subprocess.run(command, env=place.environment).returncode == -signal.SIGKILL


def is_untouched(place):
    return not tables_of(place) and not any("/" in name for name in files_in(place.home))


def reseal(folder, files=None, **changes):
    backup = layout.read(folder)
    key, files = backup.key, files or list(backup.files())
    for name in (layout.MANIFEST, layout.KEY, layout.INDEX, layout.CHECKSUMS):
        (folder / name).unlink()
    layout.finish(folder, backup.manifest | changes, key, files)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("harm", [flip_a_bit, cut, lambda path: path.unlink()])
def test_harm_to_any_file_is_found_before_anything_is_written(backup, new_place, harm):
    target = new_place()
    some_tables = {layout.table_name(name) for name in ("triage_auditentry", "auth_group")}
    names = {name for name in files_in(backup) if not name.startswith("tables/")} | some_tables
    for path in (backup / name for name in sorted(names)):
        whole = path.read_bytes()
        harm(path)
        said = target.call("restore", backup, status=1)
        assert path.name in said
        assert said.endswith("Nothing was restored.")
        target.call("restore", "--check", backup, status=1)
        assert is_untouched(target)
        path.write_bytes(whole)


def test_the_rest_of_a_damaged_backup_can_be_had(backup, new_place):
    flip_a_bit(next(backup.glob("files/originals/*/*")))
    next(backup.glob("files/maps/*/*")).unlink()
    said = (target := new_place()).call("restore", backup, "--despite-damage", status=1)
    assert "Not whole. Faults: 2." in said
    assert files_in(backup / "files") < files_in(target.home)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": layout.VERSION + 1}, "newer OCT Triage"),
        ({"migrations": ["triage.0001_initial", "triage.9999_later"]}, "triage.9999_later"),
        ({"files": [layout.FileEntry("../secret_key", 0, "", True)]}, "out of place"),
    ],
)
def test_what_this_release_cannot_know_is_refused(backup, new_place, changes, words):
    reseal(backup, **changes)
    assert words in (target := new_place()).call("restore", backup, status=1)
    assert is_untouched(target)


def test_what_is_no_backup_is_refused(new_place, used, tmp_path):
    target = new_place()
    assert "no folder" in target.call("restore", tmp_path / "absent", status=1)
    assert "is no backup" in target.call("restore", used.home, status=1)
    (tmp_path / "manifest.json").write_text(json.dumps(["another program's"]))
    assert "is no backup" in target.call("restore", tmp_path, status=1)


def test_an_installation_with_data_is_left_alone(used, backup):
    before = contents(used)
    assert "overwrites nothing" in used.call("restore", backup, status=1)
    assert contents(used) == before


def test_one_user_is_data(backup, new_place):
    (target := new_place()).call("user", "add", "first", "--role=admin", "--token")
    assert "has users already" in target.call("restore", backup, status=1)
    with target.entered():
        assert User.objects.get().username == "first"


def test_a_home_with_other_scans_is_left_alone(used, backup):
    """As when DATABASE_URL was forgotten."""
    for path in used.home.glob("database.*"):
        path.unlink()
    shutil.copy(next(used.home.glob("maps/0/*")), used.home / "maps/0/6-later.zip")
    assert "such as maps/0/6-later.zip" in used.call("restore", backup, status=1)
    assert not tables_of(used)


def test_a_value_that_postgresql_refuses_stops_the_restore_whole(used, new_place, tmp_path):
    with closing(sqlite3.connect(used.home / "database.sqlite3")) as database, database:
        database.execute("UPDATE triage_user SET role = ? WHERE id = 2", ["x" * 17])
    used.call("backup", tmp_path)
    said = (target := new_place("postgresql")).call("restore", tmp_path, status=1)
    assert "triage_user.role of row 2" in said
    assert is_untouched(target)


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_killed_restore_leaves_no_rows_and_can_be_run_again(used, backup, new_place, engine):
    kill_after(
        "triage.operations.backup.restore._install_key",
        target := new_place(engine),
        "restore",
        backup,
    )
    assert not tables_of(target)
    target.call("restore", backup)
    assert contents(target) == contents(used)


@pytest.mark.parametrize("name", ["", "new"])
def test_a_killed_backup_is_not_taken_for_whole_and_can_be_run_again(used, tmp_path, name):
    kill_after("triage.operations.backup.layout.finish", used, "backup", tmp_path / name)
    assert not (tmp_path / "new").exists()
    left = tmp_path / (name and "new.unfinished")
    assert "never finished" in used.call("restore", "--check", left, status=1)
    used.call("backup", tmp_path / name)
    assert "is whole" in used.call("restore", "--check", tmp_path / name)
    assert not (tmp_path / "new.unfinished").exists()
