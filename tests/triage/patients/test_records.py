from datetime import date

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scoring.volume import Identity
from tests.support.factories import eye, receive, zipped
from triage.intake import pipeline
from triage.models import Patient
from triage.patients import matching

BORN = date(1950, 1, 2)


def match(site, identifier, name="", born=None):
    return matching.match(Patient(site=site, identifier=identifier, name=name, birth_date=born))


@pytest.mark.parametrize("name", ["Tëst, One", "TËST^ONE", "te\u0308st  one", ""])
def test_one_person_written_in_other_ways_is_one_patient(site, name):
    assert match(site, "1", "Tëst, One", BORN) == match(site, "1", name)


def test_no_id_is_never_a_match(site):
    assert match(site, "", "Test", BORN) != match(site, "", "Test", BORN)
    assert not Patient.objects.filter(held=True).exists()


def test_a_held_patient_keeps_their_own_scans_and_a_bare_id_joins_neither(site):
    one, two = match(site, "1", "One"), match(site, "1", "Two")
    assert match(site, "1", "Two") == two != one
    assert match(site, "1") not in (one, two)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["1", "01"]),
            st.sampled_from(["", "One", "Two"]),
            st.sampled_from([None, BORN, date(1960, 1, 1)]),
        ),
        max_size=8,
    )
)
def test_no_order_of_arrival_merges_two_people(site, claims):
    with transaction.atomic():
        by_patient = {}
        for claim in claims:
            by_patient.setdefault(match(site, *claim), []).append(claim)
        for patient, own in by_patient.items():
            assert all(len(set(filter(None, values))) <= 1 for values in zip(*own, strict=True))
            patient.refresh_from_db()
            assert patient.held == (Patient.objects.filter(identifier=own[0][0]).count() > 1)
        transaction.set_rollback(True)


def test_an_id_given_with_an_upload_does_not_merge_the_patients_in_it(site):
    eyes = [eye(seed, identity=Identity(own)) for seed, own in enumerate("AAB")]
    upload = receive(site, zipped(*eyes), patient_id="X")
    while pipeline.run_next(scan=None):
        pass
    upload.refresh_from_db()
    assert [item.scan.patient.identifier for item in upload.items.order_by("position")] == list(
        "XXB"
    )
    assert upload.needs_attention
