import shutil
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from scoring.assessment import Thresholds
from scoring.detectors.bundle import seal
from scoring.detectors.manifest import STARTER, read_manifest
from scoring.thresholds import Estimate
from tests.support.factories import eye, receive, run_jobs, signed_in, zipped
from tests.support.feedback import decide
from triage.feedback import learning
from triage.feedback.model_comparison import Performance, verdict
from triage.inference import registry
from triage.intake import pipeline
from triage.models import AuditEntry, LearningRun, Scan
from triage.storage import bundles
from triage.worklist import scoring


@pytest.fixture(scope="module")
def variant(tmp_path_factory):
    """A real bundle that flags everything."""
    folder = shutil.copytree(STARTER, tmp_path_factory.mktemp("bundles") / "variant")
    always = Thresholds(-1000, -2000)
    seal(folder, replace(read_manifest(folder), name="Variant", volume_thresholds=always))
    return folder


@pytest.fixture
def scans(worker_model, site):
    receive(site, zipped(*map(eye, range(4))))
    run_jobs()
    return list(Scan.objects.order_by("pk"))


@pytest.fixture
def candidate(scans, site, admin, variant):
    model = registry.register(bundles.keep(variant))
    active = registry.active_model(site.pk)
    site.runs.create(
        started_by=admin, state="done", candidate=model, compared_with=active, is_no_worse=True
    )
    return model


def models_in_use():
    """By scan, once each is seen to be banded by its own score's model."""
    scans = Scan.objects.order_by("pk")
    for scan in scans:
        assert scan.threshold.model == scan.score.model
        assert scan.band == scan.threshold.cutoffs.band(scan.score.value, gradable=not scan.reason)
    return [scan.score.model for scan in scans]


def test_activation_rescores_open_scans_and_can_be_reversed(api, reader, site, scans, candidate):
    starter, url = scans[0].score.model, f"sites/{site.pk}/model/"
    decide(reader, scans[0], "normal")
    api(url, model=candidate.digest)
    assert api("models/")[0]["rescoring"] == 3
    assert scoring.queue_rescoring()
    pipeline.run_next()
    assert models_in_use().count(candidate) == 1
    run_until_idle()
    assert models_in_use() == [starter, candidate, candidate, candidate]
    assert {scan["band"] for scan in api("worklist/")["results"]} == {"flagged"}
    assert all(score.is_catch_up for score in candidate.scores.all())

    api(url, model=starter.digest)
    run_until_idle()
    assert [scan.score for scan in Scan.objects.order_by("pk")] == [scan.score for scan in scans]
    assert api("models/")[0]["rescoring"] == 0
    trail = AuditEntry.objects.filter(action="model.activate", actor="admin").order_by("pk")
    assert [entry.model_digest for entry in trail] == [candidate.digest, starter.digest]


def run_until_idle():
    while pipeline.run_next() or scoring.queue_rescoring():
        pass


def test_a_scan_scored_across_a_change_of_model_is_scored_again(
    api, site, candidate, worker_model, monkeypatch
):
    assess = worker_model.assess

    def interrupted(volume):
        api(f"sites/{site.pk}/model/", model=candidate.digest)
        return assess(volume)

    monkeypatch.setattr(worker_model, "assess", interrupted)
    receive(site, zipped(eye(9)))
    run_jobs()
    assert candidate not in models_in_use()
    run_until_idle()
    assert models_in_use() == [candidate] * 5


def test_a_scan_decided_while_its_rescoring_is_queued_stays_as_seen(api, reader, site, candidate):
    api(f"sites/{site.pk}/model/", model=candidate.digest)
    scoring.queue_rescoring()
    scan = Scan.objects.filter(job__isnull=False).first()
    review = decide(reader, scan, "abnormal")
    run_until_idle()
    scan.refresh_from_db()
    assert (scan.score, scan.threshold) == (review.score, review.threshold)


def test_only_a_model_on_offer_at_this_site_can_be_activated(
    api, site, other_site, stranger, candidate
):
    signed_in(stranger).post(f"/models/{other_site.pk}/activate/", {"model": candidate.digest})
    assert registry.active_model(other_site.pk) != candidate
    for change in {"is_no_worse": False}, {"is_no_worse": True, "compared_with": candidate}:
        site.runs.update(**change)
        assert api("models/")[0]["offered"] == []
        api(f"sites/{site.pk}/model/", 409, model=candidate.digest)


def test_an_upgrade_keeps_the_model_in_use_and_offers_the_new_starter(
    api, site, scans, variant, monkeypatch
):
    monkeypatch.setattr(registry, "STARTER", variant)
    receive(site, zipped(eye(9)))
    run_jobs()
    assert models_in_use() == [scans[0].score.model] * 5
    assert [model["name"] for model in api("models/")[0]["offered"]] == ["Variant"]


def test_one_run_at_a_time_and_each_ends_with_its_cause(api, site, caplog):
    url = f"sites/{site.pk}/runs/"

    def newest():
        run = api("models/")[0]["runs"][0]
        return run["state"], run["message"]

    for effort in "0", "nan":
        api(url, 400, effort=effort)
    run = api(url, 202)["id"]
    api(url, 409)
    api(f"{url}{run}/cancel/", now=True)
    api(f"{url}{run}/cancel/", 409)
    assert (learning.run_next(), newest()) == (None, ("cancelled", None))

    api(url, 202)
    learning.run_next()
    assert newest()[0] == "failed"
    assert newest()[1].startswith("Too few decisions to judge a new model.")
    assert [
        entry.levelname for entry in caplog.records if entry.name == "triage.feedback.learning"
    ] == ["WARNING"]

    lapsed = timezone.now() - timedelta(seconds=1)
    LearningRun.objects.filter(pk=api(url, 202)["id"]).update(
        state="running", attempts=1, due_at=lapsed
    )
    assert newest() == ("failed", "The worker stopped. Start learning again.")


@pytest.mark.parametrize(
    ("sensitivity", "specificity", "auc", "is_offered"),
    [
        (0.9, 0.7, 0.9, True),
        (0.95, 0.6, 0.9, True),
        (0.89, 1.0, 0.99, False),
        (0.9, 0.69, 0.99, False),
        (1.0, 0.0, 0.5, False),
    ],
)
def test_sensitivity_comes_first(sensitivity, specificity, auc, is_offered):
    active = Performance(Estimate(0.9, 0, 1), Estimate(0.7, 0, 1), 0.9)
    candidate = Performance(Estimate(sensitivity, 0, 1), Estimate(specificity, 0, 1), auc)
    assert verdict(active, candidate)[0] is is_offered
