from collections import Counter

import pytest

from scoring.errors import InputError
from tests.support.factories import make_scan
from tests.support.feedback import cohort, decide, read_scan
from triage.feedback import reviewed_cases, training_data
from triage.models import Assignment, Patient, Scan

pytestmark = pytest.mark.usefixtures("model")


def splits():
    return dict(Assignment.objects.values_list("scan", "split"))


def used(site):
    taught = training_data.gather(site)
    return {name: {case.scan for case in cases} for name, cases in vars(taught).items()}


def one_of(split):
    return Scan.objects.filter(assignment__split=split, review__decision="abnormal").first()


def test_each_class_is_shared_out_and_stays_put(reader, site):
    scans = cohort(reader, site, 60)
    taught, first = used(site), splits()
    for decision in "abnormal", "normal":
        shares = Counter(first[scan.pk] for scan in scans if scan.review.decision == decision)
        assert shares == {"training": 18, "calibration": 6, "test": 6}
    assert {first[pk] for pk in taught["healthy"] | taught["confirmed"]} == {"training"}
    assert {first[pk] for pk in taught["held_out"] | taught["calibration"]} == {"calibration"}
    assert {first[pk] for pk in taught["test"]} == {"test"}

    visits = {}
    for scan in scans:
        later = read_scan(reader, site, 1, "normal")
        Scan.objects.filter(pk=later.pk).update(patient=scan.patient)
        visits[later.pk] = first[scan.pk]
    used(site)
    assert splits() == first | visits


def test_a_correction_never_lets_a_patient_both_teach_and_judge(reader, site, model):
    cohort(reader, site, 80)
    used(site)
    taught, judged, renamed = one_of("training"), one_of("test"), one_of("calibration")
    Scan.objects.filter(pk=taught.pk).update(patient=judged.patient)
    Scan.objects.filter(pk=renamed.pk).update(patient=Patient.objects.create(site=site))
    now = used(site)
    assert not {taught.pk, judged.pk} & set().union(*now.values())
    assert renamed.pk in now["calibration"]


def test_the_same_pixels_or_id_under_another_patient_share_a_split(reader, site):
    scans = cohort(reader, site, 60)
    for scan in scans[:10]:
        Scan.objects.filter(pk=scan.pk).update(pixels_checksum="same")
    for scan in scans[10:20]:
        Patient.objects.filter(pk=scan.patient_id).update(identifier="7", held=True)
    cohort(reader, site, 40)
    used(site)
    for group in scans[:10], scans[10:20]:
        assert len({splits()[scan.pk] for scan in group}) == 1


def test_a_rejected_flag_teaches_normal_only_once_a_second_reader_agrees(reader, colleague, site):
    cohort(reader, site, 60)
    rejected = [read_scan(reader, site, 9, "normal") for _ in range(10)]
    ids, before = {scan.pk for scan in rejected}, used(site)
    assert not ids & (before["healthy"] | before["held_out"])
    assert ids & before["test"]
    for scan in rejected:
        decide(colleague, scan, "normal", second_reading=True)
    after = used(site)
    assert ids <= after["healthy"] | after["held_out"] | after["test"]


def test_scans_read_ahead_of_a_backlog_teach_but_do_not_judge(reader, site):
    waiting = make_scan(site, 1)
    cohort(reader, site, 60)
    with pytest.raises(InputError, match="12 more will count once the older scans"):
        training_data.gather(site)
    decide(reader, waiting, "normal")
    ahead = make_scan(site, 1).pk
    cohort(reader, site, 20)
    taught = used(site)
    assert max(taught["test"] | taught["calibration"]) < ahead < max(taught["confirmed"])


def test_later_proposals_leave_out_test_patients_and_those_fitted_on(reader, admin, site, model):
    stream = cohort(reader, site, 60)[0].stream
    used(site)
    new = read_scan(reader, site, 1, "normal")
    visit = read_scan(reader, site, 1, "normal")
    Scan.objects.filter(pk=visit.pk).update(patient=one_of("training").patient)

    def counted():
        cases, _ = reviewed_cases.for_thresholds(stream, model)
        return {splits().get(case.scan, case.scan) for case in cases}

    assert counted() == {"training", "calibration", new.pk, visit.pk}
    site.runs.create(started_by=admin, candidate=model)
    assert counted() == {"calibration", new.pk}
