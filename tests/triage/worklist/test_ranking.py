import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scoring.assessment import Band, Fault
from tests.support.factories import MANIFEST, give_score, make_scan, make_user
from tests.support.worklist import listed
from triage.audit import COMMAND_LINE
from triage.errors import Conflict
from triage.grading import reviews
from triage.inference import registry
from triage.models import Review, Scan, Tier
from triage.worklist import ordering, ranking, reservations, scoring, transitions


def test_reading_order(site, reader):
    unscored = make_scan(site)
    low = make_scan(site, 3.9)
    borderline = make_scan(site, 4)
    blurred = make_scan(site, 1, reason="Blurred.")
    failed = scoring.fail(make_scan(site), "no memory")
    flagged = make_scan(site, 8)
    blurred_and_sick = make_scan(site, 9, reason="Blurred.")
    worst = make_scan(site, 30)
    order = [worst, blurred_and_sick, flagged, failed, blurred, borderline, low, unscored]
    assert listed(reader) == order
    assert blurred_and_sick.band == failed.band == "ungradable"


def test_no_threshold_makes_an_eye_that_could_not_be_flattened_low(site):
    def arrive():
        faults = (Fault.NOT_FLATTENED, Fault.BLANK)
        return [give_score(make_scan(site), 4, fault=fault.name) for fault in faults]

    before = arrive()
    raised = before[0].score.model.thresholds.create(
        kind="volume", site=site, flagged=20, borderline=10
    )
    transitions.rebanded(before[0].stream.scans.all(), raised)
    arrive()
    placed = list(Scan.objects.order_by("pk").values_list("band", "tier"))
    assert placed == [("borderline", Tier.BORDERLINE), ("low", Tier.LOW)] * 2


def test_every_band_has_a_tier():
    assert set(ranking.BAND_ORDER) == set(Band)
    assert len({ranking.tier_for(Scan(band=band)) for band in Band}) == len(Band)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    scans=st.lists(
        st.tuples(st.booleans(), st.sampled_from([None, -1e-9, 0, 1 / 3, 4, 8, 1e30])), max_size=12
    ),
    size=st.integers(1, 5),
)
def test_pages_across_sites_hold_each_scan_once_in_order(site, other_site, scans, size):
    with transaction.atomic():
        user = make_user("both", "reader", site, other_site)
        made = [(make_scan(site if here else other_site, score), score) for here, score in scans]
        made.sort(key=lambda pair: (pair[1] is None, -(pair[1] or 0)))
        assert listed(user, size) == [scan for scan, _ in made]
        transaction.set_rollback(True)


def test_the_order_comes_from_the_index(site, reader):
    patient = make_scan(site, 9).patient
    shape = {"site": site, "patient": patient, "slices": 1, "rows": 1, "columns": 1}
    Scan.objects.bulk_create(Scan(**shape, tier=Tier.LOW, rank=n % 97) for n in range(5000))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
        with CaptureQueriesContext(connection) as queries:
            ordering.page(reader, 10, ordering.page(reader, 10).next_after)
        ordered = [query["sql"] for query in queries if "ORDER BY" in query["sql"]]
        assert len(ordered) > 1
        for sql in ordered:
            cursor.execute(f"{connection.ops.explain_prefix} {sql}")
            assert re.search("scan_(urgent|reading|deadline)_order", str(cursor.fetchall()))
    assert ordering.counts(reader)["low"] == ranking.COUNT_LIMIT


def test_a_single_bscan_has_its_own_threshold(site):
    assert make_scan(site, 9, slices=1).band == "low"
    assert make_scan(site, 9, slices=2).band == "flagged"


def test_the_most_specific_threshold_of_the_scores_own_model_applies(site, other_site):
    thresholds = registry.register(MANIFEST).thresholds
    for_device = thresholds.create(kind="volume", site=site, device="A", flagged=2, borderline=1)
    thresholds.create(kind="volume", site=site, flagged=30, borderline=1)
    for_site = thresholds.create(kind="volume", site=site, flagged=20, borderline=1)
    assert make_scan(site, 5, device="A").threshold == for_device
    assert make_scan(site, 5, device="B").threshold == for_site
    assert not make_scan(other_site, 5, device="A").threshold.is_calibrated
    rescored = give_score(make_scan(site, 5), 5, manifest=replace(MANIFEST, digest="1" * 64))
    assert rescored.threshold.model == rescored.score.model != for_site.model


def test_readers_get_different_scans_until_a_reservation_lapses(site, reader, colleague):
    first, second = make_scan(site, 9), make_scan(site, 1)
    assert reservations.reserve_next(reader, COMMAND_LINE) == first
    assert reservations.reserve_next(reader, COMMAND_LINE) == first
    assert reservations.reserve_next(colleague, COMMAND_LINE) == second
    Scan.objects.filter(pk=first.pk).update(reserved_until=timezone.now() - timedelta(seconds=1))
    assert reservations.reserve_next(colleague, COMMAND_LINE) == first
    assert reservations.reserve_next(reader, COMMAND_LINE) == second


def at_once(work, users):
    def run(user):
        try:
            return work(user)
        except Conflict:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(len(users)) as pool:
        return list(pool.map(run, users))


@pytest.mark.django_db(transaction=True)
def test_readers_at_the_same_moment_never_share_a_scan(site):
    users = [make_user(f"reader{number}", "reader", site) for number in range(6)]
    scans = {make_scan(site, number) for number in range(6)}
    assert set(at_once(lambda user: reservations.reserve_next(user, COMMAND_LINE), users)) == scans
    wanted = make_scan(site, 9)
    at_once(lambda user: reviews.decide(user, COMMAND_LINE, wanted.pk, decision="normal"), users)
    assert Review.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_readers_racing_through_a_list_read_each_scan_once(site):
    users = [make_user(f"reader{number}", "reader", site) for number in range(8)]
    scans = [make_scan(site, number % 10).pk for number in range(40)]

    def read(user):
        given = []
        while scan := reservations.reserve_next(user, COMMAND_LINE):
            given.append(scan.pk)
            reviews.decide(user, COMMAND_LINE, scan.pk, decision="abnormal", version=scan.version)
        return given

    assert sorted(pk for given in at_once(read, users) for pk in given) == scans
