import re
import signal
import subprocess

import pytest

from scoring.readers import read
from tests.scoring.readers import build
from tests.scoring.readers import dicom_files as dicom
from tests.scoring.readers.forms import FORMS
from tests.support.factories import eye, receive, run_jobs, zipped
from tests.support.server import COMMAND, eventually
from triage.audit import COMMAND_LINE
from triage.core import jobs
from triage.intake import folders, pipeline
from triage.models import Job, Scan, UploadItem
from triage.worklist import scoring


def images(count):
    return {f"{number}.png": build.image_bytes(number) for number in range(1, count + 1)}


@pytest.mark.parametrize("each_image", [False, True])
def test_a_study_is_grouped_just_as_score_groups_it(site, tmp_path, each_image):
    localizer = dicom.photograph(StudyInstanceUID="1.2")
    slices = dicom.slice_by_slice(localizer=localizer, StudyInstanceUID="1.2")
    files = dicom.named([localizer, *slices], "study/series-{}/object")
    for study in "ab":
        files |= dicom.named(
            dicom.in_parts(build.indexed([ord(study)] * 2), 1), "apart/{}/" + study + "/1"
        )
    for number, (form, write) in enumerate(FORMS.items()):
        content = write(build.indexed([number + 10, 1, 2]))
        files |= {f"{form}/{name}": data for name, data in content.items()}
        if list(content) == ["scan"]:
            files[f"mixed/{number}"] = content["scan"]
    files |= {f"mixed/{name}": data for name, data in images(3).items()}
    files |= {"mixed/a.zip": zipped(eye()), "notes.txt": b"text", "junk": b"\0\1", "Thumbs.db": b""}
    build.write(tmp_path, files)
    for part in folders.split(folders.listing(tmp_path), each_image):
        folders.take(COMMAND_LINE, site, part, "top", each_image=each_image)
    while pipeline.run_next(scan=None):
        pass
    expected = {
        found.name: (found.volume.pixels.tobytes() if hasattr(found, "volume") else None)
        for found in read(tmp_path, each_image=each_image)
    }
    assert expected == {
        item.name: item.scan and scoring.load_volume(item.scan).pixels.tobytes()
        for item in UploadItem.objects.all()
    }


def test_a_clinics_upload_overtakes_a_study_even_while_that_is_being_read(site, worker_model):
    study = receive(site, build.zipped(images(pipeline.CLINIC_SCANS + 5)), each_image=True)
    pipeline.run_next()
    clinic = receive(site, zipped(eye()))
    pipeline.run_next()
    pipeline.run_next()
    assert Scan.objects.exclude(score=None).get() == clinic.items.get().scan
    run_jobs()
    assert study.items.filter(scan__score__isnull=False).count() == pipeline.CLINIC_SCANS + 5


def test_a_worker_in_the_middle_of_a_study_turns_to_the_clinic(site, worker_model, monkeypatch):
    study = receive(site, build.zipped(images(3)), each_image=True, batch="study")
    running = [jobs.claim()]
    clinic = receive(site, zipped(eye()))
    claim = jobs.claim
    monkeypatch.setattr(jobs, "claim", lambda **among: running.pop() if running else claim(**among))
    pipeline.run_next()
    assert clinic.items.get().scan.score.created_at < study.items.first().created_at


def test_one_scan_that_fails_does_not_take_its_group_with_it(site, worker_model, monkeypatch):
    assess = worker_model.assess
    monkeypatch.setattr(
        worker_model, "assess", lambda v: 1 / 0 if v.pixels.max() == 2 else assess(v)
    )
    monkeypatch.setattr(jobs, "RETRY_AFTER", jobs.RETRY_AFTER * 0)
    receive(site, build.zipped(images(4)), each_image=True, batch="study")
    run_jobs()
    assert [bool(scan.failure) for scan in Scan.objects.order_by("pk")] == [0, 1, 0, 0]
    assert (Scan.objects.exclude(score=None).count(), Job.objects.count()) == (3, 0)


def start_import(installation, *arguments):
    return subprocess.Popen(
        [*COMMAND, "import", *map(str, arguments)],
        env=installation.environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        # Tests that a shell runs in the background ignore Ctrl-C, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_import_needs_no_server_and_accounts_for_everything(installation, tmp_path):
    files = {"a.zip": zipped(eye(1)), "b.zip": zipped(eye(1)), "c.txt": b"text", "d": b"\0"}
    study = build.write(tmp_path / "study", files | {"e/1.png": build.image_bytes(9)})
    (manifest := tmp_path / "rows.csv").write_text("file;patient\ne;0042\nf;0043\n")
    process = start_import(installation, study, "--manifest", manifest)
    output = process.communicate()[0]
    assert process.returncode == 1
    assert output.endswith("2 imported, 1 duplicate, 1 skipped, 1 refused.\n")
    assert "Refused d: d is not in a known format" in output
    assert "line 3: there is no file or folder 'f'" in output
    assert "not yet scored" not in output
    assert re.search(r"a\.zip.*No row of the manifest names it", output)
    assert re.search(
        r"^Retake e\S*: The image .*^To retake or send again: 1\.", output, re.M | re.S
    )


def test_an_import_that_was_stopped_carries_on_beside_a_server(installation, tmp_path):
    study = build.write(tmp_path / "study", images(160))
    process = start_import(installation, study, "--each-image")
    eventually(lambda: any(installation.home.glob("pixels/*/*")))
    process.send_signal(signal.SIGINT)
    assert "Run the same command again" in process.communicate()[0]
    assert process.returncode == 130
    installation.start()
    installation.token = installation.add_token()
    output = installation.run("import", str(study), "--each-image")
    assert sum(map(int, re.findall(r"\d+", re.search("Scores.*", output)[0]))) == 160
    trail = installation.request("api/v1/audit/export.csv").decode()
    counts = [trail.count(f",{action},") for action in ("scan.score", "upload.duplicate")]
    assert counts == [160, 0]
