import ast
import json
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import numpy as np
import pytest
from allauth.mfa.models import Authenticator
from django.db import DatabaseError, transaction
from django.utils import timezone

import triage
from tests.support.backups import contents, files_in, structure, tables_of
from tests.support.factories import eye, make_examination, make_scan, receive, zipped
from triage import storage
from triage.accounts import allauth_adapters
from triage.audit import COMMAND_LINE
from triage.core import jobs
from triage.intake import pipeline
from triage.models import AuditEntry, Heartbeat, Job, Scan, Site
from triage.operations import installation
from triage.operations.backup.restore_checks import PATIENTS_FOLDERS
from triage.patients import erasure
from triage.storage import examinations
from triage.storage.backends import ownership

REBUILT_TABLES = {"django_migrations", "triage_cache"}
NOT_KEPT_FOLDERS = {"exports", "research", "measurements"}
"""Exports are made again on request, and the other two are folders inside one."""


def test_all_comes_back_through_both_engines_and_no_id_recurs(used, new_place, tmp_path):
    source = used
    for step, engine in enumerate(["postgresql", "postgresql", "sqlite"]):
        with source.entered():
            erased = make_scan(Site.objects.first())
            assert erased.pk == erased.patient_id == 6 + step
            erasure.erase(COMMAND_LINE, erased.patient, "Asked")
        source.call("backup", tmp_path / str(step))
        target = new_place(engine)
        assert "Whole" in target.call("restore", tmp_path / str(step))
        assert contents(target) == contents(source)
        source = target
        with target.entered():
            actions = AuditEntry.objects.order_by("-position").values_list("action", flat=True)
            assert list(actions[:2]) == ["backup.restore", "backup.take"]
            with pytest.raises(DatabaseError, match="cannot be changed"), transaction.atomic():
                AuditEntry.objects.update(actor="someone else")
            secret = Authenticator.objects.get().data["secret"]
            assert allauth_adapters.OneTimeCodes().decrypt(secret) == "JBSWY3DPEHPK3PXP"
    with source.entered():
        assert make_scan(Site.objects.first()).pk == 9 == Scan.objects.count() + 4


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_an_installation_that_was_only_started_is_replaced(used, backup, new_place, engine):
    target = new_place(engine)
    with target.entered():
        installation.prepare()
    migrated = structure(target)
    target.call("restore", backup)
    assert contents(target) == contents(used)
    assert structure(target) == migrated


def test_work_that_was_waiting_or_under_way_is_done_after_a_restore(used, new_place, tmp_path):
    with used.entered():
        for seed in (1, 2):
            receive(Site.objects.last(), zipped(eye(seed, slices=2)), batch="new")
        assert jobs.claim(batch="new")
        Job.objects.filter(batch="new", attempts=1).update(due_at=timezone.now())
        Heartbeat.objects.create(key=uuid4(), duties="scoring", pid=1)
    used.call("backup", tmp_path)
    (target := new_place()).call("restore", tmp_path)
    with target.entered():
        assert not Heartbeat.objects.exists()
        while pipeline.run_next(batch="new"):
            pass
        assert Site.objects.last().scans.exclude(score=None).count() == 2


def test_no_table_is_left_out(used, backup):
    saved = json.loads((backup / "manifest.json").read_text())["tables"]
    assert tables_of(used) - saved.keys() == REBUILT_TABLES


def test_no_kind_of_stored_file_is_left_out(used, tmp_path):
    """A new kind belongs in `stored_files.KINDS`, and a file of it in this backup."""
    with used.entered():
        row = make_examination(scan := Scan.objects.first())
        blank = np.zeros((scan.slices, 3, 2), np.uint8)
        evidence = SimpleNamespace(features=blank, gap_mm=0.1)
        found = SimpleNamespace(digest=row.examiner, layers=blank, labels=blank, evidence=evidence)
        examinations.save(scan.pk, found)
    used.call("backup", backup := tmp_path / "backup")
    named = set()
    for path in Path(triage.__file__).parent.rglob("*.py"):
        source = path.read_text()
        if re.search(r"\b(storage|stores|Store)\b", source):
            texts = (one for one in ast.walk(ast.parse(source)) if isinstance(one, ast.JoinedStr))
            named.update(*(re.findall(r"""\Af['"](\w+)/""", ast.unparse(one)) for one in texts))
    saved = {name.partition("/")[0] for name in files_in(backup / "files")}
    assert named - NOT_KEPT_FOLDERS == saved == {*PATIENTS_FOLDERS, "models"}


def test_a_backup_is_private_and_plain_tools_can_check_it(used, tmp_path):
    (folder := tmp_path / "empty").mkdir(mode=0o755)
    used.run("backup", folder)
    for path in [folder, *folder.rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600)
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=folder, check=True)
    assert "is whole" in used.call("restore", "--check", folder)


def test_a_key_from_the_environment_is_saved_and_another_is_refused(used, new_place, tmp_path):
    key = used.environment["OCT_TRIAGE_SECRET_KEY"] = "clé from the environment"
    used.call("backup", tmp_path)
    target = new_place(OCT_TRIAGE_SECRET_KEY="another")
    said = target.call("restore", tmp_path, status=1)
    assert "OCT_TRIAGE_SECRET_KEY is not the backup's key" in said
    assert key not in said
    assert not tables_of(target)
    del target.environment["OCT_TRIAGE_SECRET_KEY"]
    assert "Restart" in target.call("restore", tmp_path)
    assert (target.home / "secret_key").read_text() == key


def test_it_moves_from_a_folder_to_a_bucket_and_back(used, backup, new_place, s3, tmp_path):
    bucket = s3.environment() | {"OCT_TRIAGE_SECRET_KEY": (backup / "secret_key").read_text()}
    started, rival = new_place(**bucket), new_place(**bucket)
    with started.entered():
        installation.prepare()
    assert "belongs to an installation" in rival.call("restore", backup, status=1)
    started.call("restore", backup)
    assert contents(started) == contents(used)
    assert not (started.home / "originals").exists()
    started.call("backup", tmp_path / "second")
    (in_folder := new_place()).call("restore", tmp_path / "second")
    assert contents(in_folder) == contents(started)


def test_a_trial_restore_cannot_share_the_bucket_of_the_installation_itself(backup, new_place, s3):
    bucket = s3.environment() | {"OCT_TRIAGE_SECRET_KEY": (backup / "secret_key").read_text()}
    live, other = new_place(**bucket), new_place(**bucket)
    live.call("restore", backup)
    assert "belongs to an installation" in other.call("restore", backup, status=1)
    with live.entered():
        storage.delete(ownership.MARK)
    other.call("restore", backup)
    assert contents(other) == contents(live)
