"""What a run gives the library and makes of its result. tests/browser runs the real library."""

from types import SimpleNamespace

import numpy as np
import pytest

from scoring.assessment import Assessment, Band
from scoring.detectors.manifest import MANIFEST_FILE
from scoring.examination import Evidence
from scoring.examiner.heads import Heads
from scoring.findings import Finding
from scoring.training import site_learning as library
from tests.support.factories import make_scan, signed_in
from tests.support.feedback import OTHER, decide
from triage import storage
from triage.audit import COMMAND_LINE
from triage.feedback import head_learning, learning, model_activation, training_data
from triage.inference import registry
from triage.models import Scan, ScoringModel
from triage.storage import bundles

pytestmark = pytest.mark.usefixtures("model")

# One feature, which shows only subretinal fluid to begin with.
SHIPPED = Heads(np.eye(1, 10, 1, np.float32), np.full(10, -2, np.float32), *np.float32([[0], [1]]))


def scan_of(volume):
    return Scan.objects.get(pk=int(volume.pixels.sum()))


def fill(reader, site, patients, **abnormal):
    """Each scan's pixels add up to its id."""
    for kind in [(6, "abnormal"), (2, "normal")] * (patients // 2):
        scan = make_scan(site, kind[0])
        decide(reader, scan, kind[1], **(abnormal if kind[1] == "abnormal" else {}))
        pixels = np.ones((1, 1, scan.pk), np.uint8)
        Scan.objects.filter(pk=scan.pk).update(pixels_checksum=storage.save_pixels(pixels))


@pytest.fixture
def trainer(monkeypatch):
    """Notes what it is given, and makes a model whose scores the test dictates."""
    trainer = SimpleNamespace(given={}, during=lambda: None)
    trainer.score = lambda scan: scan.score.value + 500 * (scan.review.decision == "abnormal")
    trainer.looks = lambda scan: 0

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

    def examine(volume):
        features = SHIPPED.centre + SHIPPED.spread * trainer.looks(scan_of(volume))
        return SimpleNamespace(evidence=Evidence(features[None].astype(np.float16), 1))

    monkeypatch.setattr(library, "learn", learn)
    scorer = SimpleNamespace(assess=assess, examine=examine)
    monkeypatch.setattr(bundles, "scorer", lambda digest: scorer)
    monkeypatch.setattr(Heads, "shipped", lambda: SHIPPED)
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


def opinion_of(heads, feature):
    return heads.opinion(Evidence(np.float16([[feature]]), 1))


def test_graders_teach_heads_that_come_with_the_candidate(trainer, admin, reader, site, model):
    fill(reader, site, 60, reason="macular_hole")
    trainer.looks = lambda scan: -9 if scan.review.decision == "abnormal" else 0
    done = run(admin, site)
    assert done.is_no_worse, done.message
    missed = [done.report[one]["heads"]["missed_urgent"] for one in ("active", "candidate")]
    assert missed == [6, 0]
    learned = head_learning.in_use(site.pk, done.candidate)
    assert opinion_of(learned, -9).suspected == (Finding.MACULAR_HOLE,)
    assert not opinion_of(learned, 0).suspected
    assert head_learning.in_use(site.pk, model) is SHIPPED


def test_only_training_patients_teach_the_heads(trainer, admin, reader, site):
    fill(reader, site, 60, reason="drusen")
    trainer.looks = lambda scan: -9 * (scan.assignment.split != "training" and scan.score.value > 4)
    learned = head_learning.in_use(site.pk, run(admin, site).candidate)
    assert learned is not SHIPPED
    assert np.array_equal(learned.weights, SHIPPED.weights)


@pytest.mark.parametrize(
    ("outcome", "cause"), [("urgent_referral", "more urgent"), ("recall", "more abnormal")]
)
def test_heads_that_miss_more_test_eyes_are_not_offered(
    trainer, admin, reader, site, outcome, cause
):
    fill(reader, site, 60, outcome=outcome)
    training_data.gather(site)
    for review in reader.reviews.filter(decision="abnormal", scan__assignment__split="training"):
        review.marks.create(slice=0, finding="subretinal_fluid", tool="box", box=[0, 0, 1, 1])

    def looks(scan):
        """Training patients teach the opposite of what test patients show."""
        is_abnormal = scan.review.decision == "abnormal"
        return 3 * is_abnormal if scan.assignment.split == "test" else 9 - 18 * is_abnormal

    trainer.looks = looks
    done = run(admin, site)
    assert not done.is_no_worse
    assert cause in done.message
    assert not done.heads.exists()


ALL = set(Finding)
OLD_MEMBRANE = {"finding": "other", "former_finding": "membrane"}


@pytest.mark.parametrize(
    ("decision", "given", "mark", "present", "absent", "urgent"),
    [
        ("normal", {}, None, set(), ALL, False),
        ("normal", {}, {"finding": "drusen"}, {"drusen"}, ALL - {"drusen"}, False),
        ("normal", {}, OLD_MEMBRANE, set(), ALL - head_learning.FORMER_MEMBRANE, None),
        ("abnormal", {"outcome": "recall"}, None, set(), set(), None),
        ("abnormal", {"outcome": "urgent_referral"}, None, set(), set(), True),
        ("abnormal", {"reason": "fluid"}, None, set(), set(), True),
        ("abnormal", {"reason": "drusen", "outcome": "recall"}, None, {"drusen"}, set(), False),
        (
            "abnormal",
            {"reason": "drusen", "outcome": "recall"},
            {"finding": "subretinal_fluid"},
            {"drusen", "subretinal_fluid"},
            set(),
            True,
        ),
    ],
)
def test_what_a_decision_teaches(
    trainer, reader, site, decision, given, mark, present, absent, urgent
):
    fill(reader, site, 2, **given)
    scan = Scan.objects.get(review__decision=decision)
    if mark:
        scan.review.marks.create(slice=0, tool="box", box=[0, 0, 1, 1], **mark)
    graded = head_learning.graded(scan)
    assert (graded.present, graded.absent, graded.urgent) == (present, absent, urgent)


def test_progress_shows_and_cancelling_stops_the_library(trainer, api, admin, reader, site):
    fill(reader, site, 60)

    def cancel():
        running = api("models/")[0]["runs"][0]
        assert (running["state"], running["stage"], running["steps"]) == ("running", "Teaching", 7)
        api(f"sites/{site.pk}/runs/{running['id']}/cancel/", now=True)

    trainer.during = cancel
    assert run(admin, site).state == "cancelled"
    assert not ScoringModel.objects.filter(digest=OTHER.digest).exists()
