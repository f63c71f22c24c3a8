"""What an examination does to an eye's band and place, and who may know of it."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scoring.errors import InputError
from tests.support.factories import make_scan, signed_in, with_token
from tests.support.feedback import decide
from tests.support.programme import aged, configure, start_closing
from tests.triage.worklist.test_ordering import URL, ids
from tests.triage.worklist.test_ranking import listed
from triage.api.scans import EXAMINATION
from triage.audit import COMMAND_LINE
from triage.models import AuditEntry, MeasurementEdit
from triage.patients import corrections
from triage.worklist import backfill, ordering, visibility

ZONES = {"C0": 270.0, "N1": 350.0, "T1": 330.0, "S1": None}
SWAPPED = ZONES | {"N1": 330.0, "T1": 350.0}
WET = {"suspected": ["subretinal_fluid", "drusen"], "urgency": 0.9, "right_eye_thickness": ZONES}
CONCERNS = [(WET, "flagged"), ({"suspected": ["drusen"]}, "borderline")]
CONCERNS += [({"shows_centre": False}, "borderline")]


def detail(user, scan):
    return with_token(user).get(f"/api/v1/scans/{scan.pk}/").json()


def test_urgent_eyes_lead_by_urgency_and_then_by_score(site, reader):
    late_flag, flagged = aged(site, 9, 30), make_scan(site, 99, found={})
    urgent = [
        make_scan(site, score, found={"urgency": urgency})
        for urgency, score in [(0.5, 500), (0.9, -3), (0.9, 7), (0.9001, 1)]
    ]
    dark = make_scan(site, 1, reason="Dark.", found={"urgency": 1.0})
    late = aged(site, 1, 5, found={"urgency": 0.6})
    order = [late, dark, *urgent[::-1], late_flag, flagged]
    assert listed(reader) == listed(reader, 1) == order
    assert [scan.band for scan in (dark, *urgent)] == ["ungradable", *["flagged"] * 4]

    api, counts = with_token(reader), ordering.counts(reader)
    assert (counts["urgent"], counts["flagged"], counts["overdue"]) == (6, 8, 2)
    assert ids(api, f"{URL}?tier=flagged") == [scan.pk for scan in order]
    assert ids(api, f"{URL}?tier=urgent") == [scan.pk for scan in order[:6]]
    assert api.post(f"{URL}next/").json()["id"] == late.pk


def test_the_urgent_deadline_is_never_longer_than_the_flagged_one(site):
    assert configure(site, flagged_hours=2).urgent_hours == 2
    with pytest.raises(InputError, match="from urgent to flagged"):
        configure(site, urgent_hours=3)


@pytest.mark.parametrize(("found", "band"), CONCERNS)
def test_an_eye_of_concern_is_never_low_and_is_always_read(site, reader, found, band):
    start_closing(reader, site)
    configure(site, low_sample_percent=1)
    scan = make_scan(site, 0, found=found)
    assert (scan.band, scan.is_open, scan.read_probability) == (band, True, 1)
    assert make_scan(site, 0, found={}).read_probability == 0.01


def test_calling_an_urgent_eye_normal_rejects_a_flag(site, reader):
    scan = make_scan(site, 1, found=WET)
    decide(reader, scan, "normal")
    scan.refresh_from_db()
    assert (scan.second_reading, scan.review.examination) == ("wanted", scan.examination)


@pytest.mark.parametrize(
    ("score", "found", "words"),
    [
        (1, WET, "Subretinal fluid, drusen."),
        (1, {"urgency": 0.7}, "Unclassified."),
        (9, {}, "Unclassified."),
        (1, {"shows_centre": False}, "The scan does not show the fovea and the central 3 mm."),
    ],
)
def test_the_row_gives_the_reason(site, reader, score, found, words):
    scan = make_scan(site, score, found=found)
    for path in ("/worklist/", f"/patients/{scan.patient_id}/"):
        assert f">{words}<" in signed_in(reader).get(path).text


def test_hiding_the_model_hides_urgency_findings_and_measurements(site, admin):
    configure(site, hide_model=True)
    wet = make_scan(site, 8.5, eye="R", found=WET, device_thickness=ZONES)
    higher, lower = make_scan(site, 9, found={}), make_scan(site, 8, found={})
    assert listed(admin) == listed(admin, 1) == [higher, wet, lower]

    api = with_token(admin)
    body = api.get(URL).json()
    assert {name: count for name, count in body["counts"].items() if count} == {"hidden": 3}
    assert ids(api, f"{URL}?tier=urgent") == ids(api, f"{URL}?tier=flagged") == []
    for shown in (body["results"][1], detail(admin, wet)):
        assert {shown[name] for name in EXAMINATION} == {None}
        assert shown["device_thickness"] == ZONES
    for path in ("/worklist/", f"/patients/{wet.patient_id}/"):
        page = signed_in(admin).get(path).text
        assert not [word for word in ("Urgent", "Subretinal", "Unclassified", "µm") if word in page]

    decide(admin, wet, "abnormal")
    shown = detail(admin, wet)
    assert (shown["urgent"], shown["suspected"]) == (True, WET["suspected"])


def test_the_audit_trail_withholds_urgency_while_the_model_is_hidden(site, admin):
    configure(site, hide_model=True)
    backfill.record(make_scan(site, 1, examination_state="due").pk, None)
    (entry,) = visibility.screen_audit(admin, [AuditEntry.objects.get(action="scan.examine")])
    assert entry.details == {"failed": True, "withheld": "until read"}


def test_correcting_the_eye_swaps_nasal_and_temporal(site, admin):
    scan = make_scan(site, 1, eye="R", found=WET, device_thickness=ZONES)
    MeasurementEdit.objects.create(
        scan=scan, examination=scan.examination, grader=admin, right_eye_thickness=ZONES
    )
    unsided = ZONES | {"N1": None, "T1": None}
    for eye, ours, devices in [
        ("L", SWAPPED, SWAPPED),
        ("", unsided, SWAPPED),
        ("R", ZONES, ZONES),
    ]:
        corrections.correct(admin, COMMAND_LINE, scan.pk, reason="Why", eye=eye)
        shown = detail(admin, scan)
        assert shown["thickness"] == shown["edit"]["thickness"] == ours
        assert shown["device_thickness"] == devices


def test_the_patients_page_gives_a_graders_central_thickness_over_the_models(site, reader):
    scan = make_scan(site, 1, found=WET)
    client, path = signed_in(reader), f"/patients/{scan.patient_id}/"
    assert "270 µm" in client.get(path).text
    scan.edits.create(examination=scan.examination, grader=reader, right_eye_thickness={"C0": 301})
    assert "301 µm" in client.get(path).text


def test_a_blind_second_reader_does_not_see_the_firsts_edit(site, reader, colleague):
    configure(site, double_reading=True)
    scan = make_scan(site, 9, found=WET)
    scan.edits.create(examination=scan.examination, grader=reader, fovea=[1, 2])
    decide(reader, scan, "abnormal")
    assert detail(colleague, scan)["edit"] is None
    decide(colleague, scan, "abnormal")
    assert detail(colleague, scan)["edit"]["fovea"] == [1, 2]


def test_more_examined_rows_take_no_more_queries(site, reader):
    def queries():
        client.get(URL), client.get("/worklist/")  # A first view is audited.
        with CaptureQueriesContext(connection) as made:
            assert client.get(URL).status_code == client.get("/worklist/").status_code == 200
        return len(made)

    client = signed_in(reader)
    make_scan(site, 1, eye="L", found=WET)
    few = queries()
    for _ in range(3):
        make_scan(site, 1, eye="L", found=WET)
    assert queries() == few


def test_unexamined_scans_are_found_in_the_order_of_their_index(site):
    with CaptureQueriesContext(connection) as made:
        assert not backfill.queue_some()
    assert len(made) == 2
    explain = "EXPLAIN QUERY PLAN" if connection.vendor == "sqlite" else "EXPLAIN"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off")
        for query in made.captured_queries:
            cursor.execute(f"{explain} {query['sql']}")
            plan = str(cursor.fetchall())
            assert "scan_unexamined" in plan
            assert "TEMP B-TREE" not in plan
