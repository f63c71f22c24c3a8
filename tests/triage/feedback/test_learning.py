"""What a run gives the library and makes of its result. tests/browser runs the real library."""

from types import SimpleNamespace

import numpy as np
import pytest

from scoring.assessment import Assessment, Band
from scoring.detectors.manifest import MANIFEST_FILE
from scoring.training import site_learning as library
from tests.support.factories import signed_in
from tests.support.feedback import OTHER, read_scan
from triage import storage
from triage.audit import COMMAND_LINE
from triage.feedback import learning, model_activation
from triage.inference import registry
from triage.models import Scan, ScoringModel
from triage.storage import bundles

pytestmark = pytest.mark.usefixtures("model")


def scan_of(volume):
    return Scan.objects.get(pk=int(volume.pixels.sum()))


def fill(reader, site, patients):
    """Each scan's pixels add up to its id."""
    for kind in [(6, "abnormal"), (2, "normal")] * (patients // 2):
        scan = read_scan(reader, site, *kind)
        pixels = np.ones((1, 1, scan.pk), np.uint8)
        Scan.objects.filter(pk=scan.pk).update(pixels_checksum=storage.save_pixels(pixels))


@pytest.fixture
def trainer(monkeypatch):
    """Notes what it is given, and makes a model whose scores the test dictates."""
    trainer = SimpleNamespace(given={}, during=lambda: None)
    trainer.score = lambda scan: scan.score.value + 500 * (scan.review.decision == "abnormal")

    def learn(healthy, confirmed, held_out, destination, *, stage, **_):
        confirmed = list(confirmed)
        trainer.marked = {one.slices for one in confirmed}
        parts = {"healthy": healthy, "confirmed": (one.volume for one in confirmed)}
        for name, volumes in (parts | {"held_out": held_out}).items():
            trainer.given[name] = list(map(scan_of, volumes))
        stage("Teaching", 7)
        trainer.during()
        stage("Compiling", 1)
        destination.mkdir()
        (destination / MANIFEST_FILE).write_text(OTHER.to_json())

    def assess(volume):
        score, maps = trainer.score(scan_of(volume)), volume.pixels.astype(np.float16)
        return Assessment(score, (score,), (0,), (None,), Band.LOW, None, maps)

    monkeypatch.setattr(library, "learn", learn)
    monkeypatch.setattr(bundles, "scorer", lambda digest: SimpleNamespace(assess=assess))
    return trainer


def run(admin, site):
    model_activation.start_learning(admin, COMMAND_LINE, site)
    learning.run_next()
    return site.runs.last()


def test_a_better_candidate_is_offered_with_thresholds_from_calibration_patients(
    trainer, admin, reader, site, model
):
    fill(reader, site, 220)
    done = run(admin, site)
    assert (done.state, done.is_no_worse) == ("done", True), done.message
    given = {
        name: {(scan.assignment.split, scan.review.decision) for scan in scans}
        for name, scans in trainer.given.items()
    }
    assert given == {
        "healthy": {("training", "normal")},
        "confirmed": {("training", "abnormal")},
        "held_out": {("calibration", "normal")},
    }
    stream, scores = site.streams.get(), done.candidate.scores
    threshold = registry.threshold_for(stream, done.candidate)
    sick = scores.filter(scan__assignment__split="calibration", scan__review__decision="abnormal")
    assert threshold.borderline == min(score.value for score in sick)
    assert threshold.proposal.reviews == done.report["scans"]["calibration"] == 44
    assert not scores.filter(scan__assignment__split="training").exists()
    assert set(site.scans.values_list("score__model", flat=True)) == {model.pk}

    assert registry.active_model(site.pk) == model
    page = signed_in(admin).post(
        f"/models/{site.pk}/activate/", {"model": OTHER.digest}, follow=True
    )
    assert "Go back to Made up" in page.text
    assert registry.threshold_in_force(stream) == threshold


def test_a_candidate_that_misses_one_more_test_eye_is_not_offered(
    trainer, api, admin, reader, site
):
    fill(reader, site, 60)
    sound, tested = trainer.score, Scan.objects.filter(assignment__split="test")
    trainer.score = lambda scan: (
        399 if scan == tested.filter(review__decision="abnormal").first() else sound(scan)
    )
    done = run(admin, site)
    assert done.report["candidate"]["auc"] == 1
    assert "more abnormal test eyes" in done.message
    api(f"sites/{site.pk}/model/", 409, model=OTHER.digest)


def test_marked_lesions_choose_the_slices_that_teach(trainer, admin, reader, site):
    fill(reader, site, 60)
    for review in reader.reviews.all():
        for index, finding in enumerate(["drusen", "artefact", "atrophy"]):
            review.marks.create(slice=index, finding=finding, tool="box", box=[0, 0, 1, 1])
    run(admin, site)
    assert trainer.marked == {(0, 2)}


def test_progress_shows_and_cancelling_stops_the_library(trainer, api, admin, reader, site):
    fill(reader, site, 60)

    def cancel():
        running = api("models/")[0]["runs"][0]
        assert (running["state"], running["stage"], running["steps"]) == ("running", "Teaching", 7)
        api(f"sites/{site.pk}/runs/{running['id']}/cancel/", now=True)

    trainer.during = cancel
    assert run(admin, site).state == "cancelled"
    assert not ScoringModel.objects.filter(digest=OTHER.digest).exists()
