"""Ids and dates that cannot be taken as they come, and slips that must leave no trace."""

from datetime import date, datetime, timedelta

import pytest
from django.utils import timezone

from scoring.volume import Identity
from tests.support.factories import eye, make_scan, signed_in, with_token, zipped
from tests.support.identities import ONE, TWO, scan_of, send
from triage.audit import COMMAND_LINE
from triage.grading import reviews
from triage.models import Patient, Scan
from triage.patients import matching
from triage.reports import results


def details(scan):
    patient = Scan.objects.get(pk=scan.pk).patient
    return Identity(patient.identifier, patient.name or None, patient.birth_date)


def in_days(days):
    return timezone.now().date() + timedelta(days)


@pytest.fixture
def correct(post):
    def correct(scan, status=201, **body):
        response = post(f"scans/{scan.pk}/corrections", **body)
        assert response.status_code == status, response.text
        scan.refresh_from_db()
        return response.json()

    return correct


@pytest.mark.parametrize("placeholder", ["UNKNOWN", "000000", "-"])
def test_a_placeholder_joins_nobody(site, correct, placeholder):
    earlier = make_scan(site, patient_id=placeholder)
    named = scan_of(site, 1, Identity(placeholder))
    given = send(site, zipped(eye(2, identity=Identity())), patient_id=placeholder).scan
    corrected = make_scan(site, patient_id="7")
    correct(corrected, patient_id=placeholder)
    assert len({one.patient_id for one in (earlier, named, given, corrected)}) == 4
    assert {one.patient.identifier for one in (named, given, corrected)} == {""}
    assert not Patient.objects.filter(held=True).exists()


@pytest.mark.parametrize("typed", ["AB123", "ab 123", " ab-123", "ab\u200b123", "\uff41b123"])
def test_an_id_typed_another_way_is_held(site, typed):
    one, two = (matching.match(Patient(site=site, identifier=text)) for text in ("ab123", typed))
    assert set(Patient.objects.filter(held=True)) == {one, two}
    assert one != two


def test_name_and_birth_date_confirm_an_id_typed_another_way(site):
    scans = [
        scan_of(site, seed, Identity(text, ONE.name, ONE.birth_date))
        for seed, text in enumerate(["ab123", "AB123"])
    ]
    assert scans[0].patient == scans[1].patient
    assert not scans[1].patient.held


@pytest.mark.parametrize("is_same", [True, False])
def test_two_spellings_once_settled_are_not_held_again(site, admin, post, is_same):
    one, two = scan_of(site, 1, Identity("ab123")), scan_of(site, 2, Identity("AB123"))
    listed = with_token(admin).get("/api/v1/patients/held/").json()["results"]
    assert [row["patient_id"] for row in listed] == ["ab123", "AB123"]
    post(f"patients/{two.patient_id}/resolve", same_as=one.patient_id if is_same else None)
    assert scan_of(site, 3, Identity("AB123")).patient == (one if is_same else two).patient
    assert not Patient.objects.filter(held=True).exists()


def test_a_correction_cannot_add_a_second_spelling(site, correct):
    make_scan(site, patient_id="AB123")
    assert "in use as AB123" in str(correct(make_scan(site), 409, patient_id="ab123"))


def test_a_future_date_is_unknown_until_it_is_corrected(site, reader, correct):
    taken = datetime.combine(in_days(2), datetime.min.time())
    content = zipped(eye(identity=Identity("7", "Test", in_days(400)), acquired_at=taken))
    item = send(site, content)
    scan = item.scan
    assert (scan.acquired_date, scan.patient.birth_date) == (None, None)
    assert item.conflicts
    assert site.uploads.get().needs_attention
    assert "birth date was in the future" in item.message
    assert "acquisition date was in the future" in signed_in(reader).get(f"/scans/{scan.pk}/").text
    correct(scan, 400, acquired_date=str(in_days(2)))
    correct(scan, 400, patient_id="7", birth_date=str(in_days(2)))
    correct(scan, patient_id="7", name="Test", birth_date="1950-01-02", acquired_date="2020-03-04")
    again = send(site, content)
    assert (again.scan, again.conflicts, again.scan.date_doubt) == (scan, False, "")


def test_tomorrow_has_come_in_some_time_zone(site):
    taken = datetime.combine(in_days(1), datetime.min.time())
    item = send(site, zipped(eye(acquired_at=taken)))
    assert (item.scan.acquired_date, item.conflicts) == (taken.date(), False)


def test_a_corrected_date_supersedes_the_result_and_outlasts_the_file(site, admin, correct):
    scan = scan_of(site, 1, ONE, acquired_at=datetime(2020, 3, 4))
    reviews.decide(admin, COMMAND_LINE, scan.pk, decision="normal")
    results.export(COMMAND_LINE, scan.pk, "pdf")
    correct(scan, 409, acquired_date="2020-04-03", version=scan.version)
    correct(scan, acquired_date="2020-04-03")
    [issued] = results.history(None, scan)
    assert issued.superseded == "The date has changed."
    assert issued.result.acquired_date == date(2020, 3, 4)
    again = scan_of(site, 1, ONE, acquired_at=datetime(2020, 3, 4))
    assert (again, again.acquired_date) == (scan, date(2020, 4, 3))


def test_a_stale_form_is_shown_again_with_what_the_scan_now_has(site, admin, correct):
    scan = make_scan(site, acquired_date=date(2020, 3, 4))
    form = {"eye": "L", "acquired_date": "2020-03-04", "reason": "Slip", "version": scan.version}
    correct(scan, acquired_date="2020-04-03")
    refused = signed_in(admin).post(f"/scans/{scan.pk}/correct/", form)
    assert refused.status_code == 409
    assert 'value="2020-04-03"' in refused.text


@pytest.mark.parametrize("has_fellow", [False, True])
def test_a_mistyped_correction_leaves_no_trace_on_either(site, correct, has_fellow):
    scan, other = scan_of(site, 1, ONE), scan_of(site, 2, Identity("008"))
    own = scan.patient
    if has_fellow:
        scan_of(site, 3, Identity("007"))
    person = {"name": ONE.name, "birth_date": str(ONE.birth_date)}
    correct(scan, patient_id="008", **person)
    assert (scan.patient, details(other)) == (other.patient, Identity("008"))
    correct(scan, patient_id="007", **(person if has_fellow else {}))
    assert (scan.patient, details(scan), details(other)) == (own, ONE, Identity("008"))
    assert not Patient.objects.filter(held=True).exists()


def test_the_other_patients_name_does_not_come_back_with_the_scan(site, correct):
    scan = scan_of(site, 1, ONE)
    scan_of(site, 2, Identity("008", "Other"))
    correct(scan, patient_id="008")
    correct(scan, 409, patient_id="007", name="Other")


@pytest.mark.parametrize("way", ["upload", "copy", "first"])
def test_a_name_leaves_with_the_only_scan_that_gave_it(site, correct, way):
    content = zipped(eye(1, identity=Identity(None, ONE.name, ONE.birth_date)))
    if way != "upload":
        send(site, content, patient_id="008" if way == "first" else "")
    other = scan_of(site, 2, Identity("008"))
    scan = send(site, content, patient_id="008").scan
    assert details(other).name == ONE.name
    version = Scan.objects.get(pk=other.pk).version
    correct(scan, patient_id="007", name=ONE.name)
    assert details(other) == Identity("008")
    assert Scan.objects.get(pk=other.pk).version > version
    assert not scan_of(site, 3, Identity("008", "Other")).patient.held


def test_a_name_that_another_scan_gave_too_stays(site, correct):
    stays, moves = scan_of(site, 1, ONE), scan_of(site, 2, ONE)
    correct(moves, patient_id="008")
    assert details(stays) == ONE


def test_settling_a_hold_under_a_mistyped_id_leaves_no_trace(site, admin, post, correct):
    scan_of(site, 1, ONE)
    scan, other = scan_of(site, 2, TWO), scan_of(site, 3, Identity("008"))
    post(f"patients/{scan.patient_id}/resolve", same_as=None, patient_id="008")
    assert details(other) == Identity("008")
    correct(scan, patient_id="009", name=TWO.name)
    assert scan_of(site, 4, TWO).patient == scan.patient
    assert TWO.name not in signed_in(admin).get(f"/scans/{other.pk}/correct/").text


def test_a_merge_is_undone_by_correcting_its_scan(site, post, correct):
    one, two = scan_of(site, 1, ONE), scan_of(site, 2, TWO)
    own = two.patient
    post(f"patients/{own.pk}/resolve", same_as=one.patient_id)
    correct(two, patient_id="007", name=TWO.name, birth_date=str(TWO.birth_date))
    assert (details(one), details(two), two.patient.held) == (ONE, TWO, True)
    assert scan_of(site, 3, TWO).patient == two.patient


def test_a_replaced_part_follows_its_whole_to_the_right_patient(site, correct):
    whole, part = make_scan(site, patient_id="007"), make_scan(site)
    Scan.objects.filter(pk=part.pk).update(patient=whole.patient, superseded_by=whole)
    correct(whole, patient_id="008")
    assert details(part) == Identity("008")
    correct(part, 409, eye="L")
