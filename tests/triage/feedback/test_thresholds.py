from dataclasses import asdict

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scoring.thresholds import Reviews, calibrate
from tests.support.factories import give_score, make_scan, signed_in
from tests.support.feedback import OTHER, cohort, decide, read_scan, use_model
from triage.audit import COMMAND_LINE
from triage.feedback import proposals, reviewed_cases
from triage.models import AuditEntry, Proposal, Scan, Score, Threshold
from triage.operations import upkeep
from triage.worklist import scoring, transitions

pytestmark = pytest.mark.usefixtures("model")


def counted(stream, model):
    return {case.scan for case in reviewed_cases.for_thresholds(stream, model)[0]}


def test_a_proposal_is_the_librarys_answer_with_patients_grouped_and_weighted(api, reader, site):
    scans = cohort(reader, site) + cohort(reader, site, 20, seed=1, read_probability=0.5)
    scans.append(read_scan(reader, site, 0, "abnormal"))
    for scan, fellow in zip(scans[:20], scans[20:40], strict=True):
        Scan.objects.filter(pk=scan.pk).update(patient=fellow.patient)
        scan.refresh_from_db()
    expected = calibrate(
        Reviews.of(
            [scan.patient_id for scan in scans],
            [scan.score.value for scan in scans],
            [scan.review.decision == "abnormal" for scan in scans],
            [scan.read_probability for scan in scans],
        ),
        target_ppv=0.89,
    )
    found = api(f"streams/{scans[0].stream_id}/proposals/", 201, target_ppv=0.89)
    assert (found["reviews"], found["patients"], found["abnormal"]) == (101, 81, 51)
    for name in "flagged", "borderline":
        cut = getattr(expected, name)
        assert found[name] == cut.threshold
        for figure, estimate in asdict(cut.leave_one_out).items():
            assert found["report"]["leave_one_out"][name][figure] == pytest.approx(estimate)
    after = found["report"]["workload"]["proposed"]
    sensitivity = expected.borderline.leave_one_out.sensitivity.value
    assert after["scans"] == 121
    assert after["missed"] == pytest.approx(61 * (1 - sensitivity)) == 1


def test_a_backlog_of_low_scans_does_not_flatter_sensitivity(api, reader, site):
    kinds = [(9, "abnormal"), (1, "abnormal"), (2, "normal")] * 10
    scans = [read_scan(reader, site, *kind) for kind in kinds]
    waiting = make_scan(site, 1)
    for _ in range(30):
        read_scan(reader, site, 9, "abnormal")
        make_scan(site, 1)
    url = f"streams/{waiting.stream_id}/"
    before = api(f"{url}proposals/", 201)["report"]["workload"]["present"]
    assert (before["scans"], before["abnormal_flagged"], before["missed"]) == (len(scans), 10, 10)
    assert api(url)["oldest_unread"] == waiting.pk


def test_only_final_gradable_decisions_of_this_stream_count(
    reader, colleague, site, other_site, stranger, model
):
    make_scan(site, 1, reason="Too dark.")
    make_scan(site, 1, device="Another")
    amended = read_scan(reader, site, 9, "normal")
    decide(reader, amended, "abnormal")
    disputed = read_scan(reader, site, 9, "normal")
    decide(colleague, disputed, "abnormal", second_reading=True)
    read_scan(reader, site, 9, "ungradable")
    read_scan(reader, site, 9, "normal", reason="Too dark.")
    read_scan(reader, site, 9, "normal", device="Another")
    read_scan(reader, site, 9, "normal", slices=1)
    read_scan(stranger, other_site, 9, "normal")
    rejected = read_scan(reader, site, 9, "normal")
    make_scan(site)
    read_scan(reader, site, 9, "abnormal")
    cases, _ = reviewed_cases.for_thresholds(amended.stream, model)
    assert {case.scan: case.abnormal for case in cases} == {amended.pk: True, rejected.pk: False}


def test_scores_that_only_the_backlog_got_do_not_count(reader, site):
    waited = make_scan(site, 1)
    other = use_model(site, OTHER)
    give_score(waited, 100, manifest=OTHER)
    Score.objects.filter(model=other).update(is_catch_up=True)
    decide(reader, waited, "normal")
    fresh = give_score(make_scan(site), 100, manifest=OTHER)
    decide(reader, fresh, "normal")
    assert counted(fresh.stream, other) == {fresh.pk}


def test_activating_and_rolling_back(api, admin, reader, site):
    past = cohort(reader, site)[0]
    seen = (past.band, past.threshold, past.review.band, past.review.threshold)
    waiting, elsewhere = make_scan(site, 7), make_scan(site, 7, device="Another")
    url, pages = f"streams/{past.stream_id}/", signed_in(reader)
    proposal = api(f"{url}proposals/", 201)["id"]

    def bands():
        return [api(f"scans/{scan.pk}/")["band"] for scan in (waiting, elsewhere)]

    assert bands() == ["borderline", "borderline"]
    active = api(f"{url}activate/", 201, proposal=proposal)
    assert active["calibrated"]
    assert bands() == ["flagged", "borderline"]
    assert b"not calibrated" not in pages.get(f"/scans/{waiting.pk}/").content
    assert make_scan(site, 7).band == "flagged"
    past.refresh_from_db()
    assert (past.band, past.threshold, past.review.band, past.review.threshold) == seen
    api(f"scans/{waiting.pk}/reviews/", 409, decision="normal", version=waiting.version)
    api(f"{url}activate/", 409, proposal=proposal)

    restored = api(f"{url}roll-back/", 201, threshold=active["id"])
    assert (restored["flagged"], restored["calibrated"]) == (8, False)
    assert bands() == ["borderline", "borderline"]
    assert b"not calibrated" in pages.get(f"/scans/{waiting.pk}/").content
    api(f"{url}roll-back/", 409, threshold=active["id"])
    api(f"{url}roll-back/", 409, threshold=restored["id"])
    assert [row["id"] for row in api(url)["history"]] == [restored["id"], active["id"]]
    trail = AuditEntry.objects.filter(user=admin, action__startswith="threshold").order_by("pk")
    assert list(trail.values_list("action", "threshold_ref")) == [
        ("threshold.propose", None),
        ("threshold.activate", active["id"]),
        ("threshold.roll_back", restored["id"]),
    ]


def test_with_one_threshold_of_two_the_site_is_not_yet_calibrated(api, reader, site):
    url = f"streams/{cohort(reader, site, 44)[0].stream_id}/"
    proposal = api(f"{url}proposals/", 201)
    assert proposal["flagged"] is None
    assert "Too few cases" in proposal["explanation"]
    active = api(f"{url}activate/", 201, proposal=proposal["id"])
    assert (active["flagged"], active["borderline"]) == (8, proposal["borderline"])
    assert not active["calibrated"]


def test_no_answer_bad_targets_and_another_models_proposal_are_refused(api, reader, site):
    url = f"streams/{read_scan(reader, site, 1, 'normal').stream_id}/"
    empty = api(f"{url}proposals/", 201)["id"]
    assert "One class only" in api(f"{url}activate/", 409, proposal=empty)["detail"]
    for target in "90", "0", "nan", "high":
        api(f"{url}proposals/", 400, target_ppv=target)
    cohort(reader, site)
    sound = api(f"{url}proposals/", 201)["id"]
    use_model(site, OTHER)
    api(f"{url}activate/", 409, proposal=sound)
    assert not Threshold.objects.filter(site=site).exists()


def test_proposals_come_by_themselves_as_reviews_accumulate(api, reader, site):
    stream = cohort(reader, site, 10)[0].stream
    tiny = proposals.propose(COMMAND_LINE, stream, proposals.Targets(rule="corner"))
    api(f"streams/{stream.pk}/activate/", 201, proposal=tiny.pk)
    made = []
    for seed, patients in enumerate([10, 20, 10, 10]):
        cohort(reader, site, patients, seed)
        upkeep.run()
        made.append(Proposal.objects.count() - 1)
    assert made == [0, 1, 1, 2]
    standing = api(f"streams/{stream.pk}/")
    assert (standing["proposal"]["rule"], standing["proposal"]["reviews"]) == ("corner", 60)
    assert standing["is_proposal_open"]
    assert standing["threshold"]["proposal"] == tiny.pk


LEVELS = st.sampled_from([-1.5, 0.0, 0.1 + 0.2, 4.0, 9.0])


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(LEVELS, st.booleans()), min_size=1, max_size=6), LEVELS, LEVELS)
def test_banding_in_bulk_equals_banding_one_by_one(site, model, scores, flagged, borderline):
    def places():
        return list(Scan.objects.order_by("pk").values_list("band", "tier", "rank", "threshold"))

    with transaction.atomic():
        scans = [make_scan(site, score, reason="Dark." * is_dark) for score, is_dark in scores]
        scans.append(give_score(make_scan(site), 500, manifest=OTHER))
        threshold = model.thresholds.create(
            site=site, device="", kind="volume", flagged=flagged, borderline=borderline
        )
        transitions.rebanded(scans[0].stream.scans.all(), threshold)
        in_bulk = places()
        for scan in scans:
            scoring.place(site.pk, [scan.score])
        assert in_bulk == places()
        transaction.set_rollback(True)
