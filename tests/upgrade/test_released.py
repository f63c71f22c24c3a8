"""An installation that the released code made, and its backup, open whole in this code."""

import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.test import Client, override_settings

from tests.support.backups import files_in
from tests.support.factories import run_jobs
from tests.support.installations import ENGINES
from triage.models import Job, LearningRun, Scan
from triage.operations import installation
from triage.worklist import backfill

RELEASE = "0e7b857"
HERE = Path(__file__).parent

pytestmark = pytest.mark.slow


def run_release(code, place, *arguments):
    environment = place.environment | {
        "PYTHONPATH": str(code),
        "DJANGO_SETTINGS_MODULE": "triage.config.settings",
    }
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=code, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def released(new_place, data, tmp_path_factory):
    code, backup = tmp_path_factory.mktemp("code"), tmp_path_factory.mktemp("backup")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(code, filter="data")
    place = new_place()
    told = json.loads(run_release(code, place, HERE / "use_release.py", data).splitlines()[-1])
    run_release(code, place, "manage.py", "backup", backup)
    return SimpleNamespace(code=code, place=place, backup=backup, **told)


def as_far_as(new, old):
    """`new`, less the fields that have been added since `old`."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_far_as(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_far_as, new, old))
    return new


def less_urgency(new):
    """The urgent tier is a new row of the backlog."""
    if "backlog" in new:
        assert new["backlog"].pop(0)["name"] == "urgent"
    return new


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("way", ["in place", "from its backup"])
def test_it_opens_whole(released, new_place, engine, way):
    place = new_place(engine)
    if way == "from its backup":
        place.call("restore", released.backup)
    elif engine == "sqlite":
        shutil.copytree(released.place.home, place.home)
    else:
        run_release(released.code, place, "manage.py", "restore", released.backup)

    with place.entered(), override_settings(ALLOWED_HOSTS=["testserver"]):
        installation.prepare()
        client = Client(headers={"Authorization": f"Bearer {released.token}"})
        for path, answer in released.answers.items():
            now = less_urgency(client.get(f"/api/v1/{path}").json())
            assert as_far_as(now, answer) == answer, path
        assert client.get(f"/api/v1/scans/{released.sick}/result.pdf").status_code == 200
        assert len(client.get(f"/api/v1/scans/{released.sick}/results/").json()) == len(
            released.answers[f"scans/{released.sick}/results/"]
        )

        assert Job.objects.count() == 2
        run_jobs()
        waited = Scan.objects.filter(patient__identifier__in=["unscored", "unread"])
        learned = LearningRun.objects.get().candidate
        assert [scan.score.model for scan in waited] == [learned] * 2

        decided = Scan.objects.exclude(review=None).filter(is_open=False)
        before = set(decided.values_list("pk", "band", "review"))
        while backfill.queue_some():
            run_jobs()
        assert not Scan.objects.filter(examination=None).exists()
        assert set(decided.values_list("pk", "band", "review")) == before
    assert files_in(released.backup / "files") <= files_in(place.home)
    assert "Whole" in place.call("verify")
