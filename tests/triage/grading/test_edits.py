"""Graders' edits to lines and the fovea, through the API."""

import json

import numpy as np
import pytest

from scoring import measurements
from tests.support.factories import make_examination, make_scan, signed_in
from tests.support.measured import COLUMNS, FOVEA, LAYERS, ROWS, measured_scan, save_file
from triage.audit import COMMAND_LINE
from triage.grading import reviews
from triage.models import Action, AuditEntry, MeasurementEdit, Scan, Workflow
from triage.patients import erasure
from triage.worklist import reservations


def lines(*rows):
    return [[row] * COLUMNS for row in rows]


def read(user, scan):
    return signed_in(user).get(f"/api/v1/scans/{scan.pk}/edits/")


def edit(user, scan, **body):
    body = json.dumps({"examination": scan.examination_id, **body})
    return signed_in(user).post(f"/api/v1/scans/{scan.pk}/edits/", body, "application/json")


def test_figures_follow_and_the_models_are_kept(site, reader):
    scan = measured_scan(site)
    model = read(reader, scan).json()
    assert (model["edit"], model["grader"], model["lines"]) == (None, None, {})
    swollen = {str(index): lines(0, 68, 70) for index in range(9, 16)}
    first = edit(reader, scan, lines=swollen).json()
    assert first["thickness"]["C0"] == model["thickness"]["C0"] + 50
    assert first["volumes_nl"] == model["volumes_nl"]

    second = edit(reader, scan, follows=first["edit"], fovea=[5, 30]).json()
    assert (second["lines"], second["thickness"]["C0"]) == (swollen, model["thickness"]["C0"])
    assert read(reader, scan).json() == second

    # Both null and the model's own rows restore a slice.
    back = dict.fromkeys(swollen) | {"9": LAYERS[9].tolist()}
    third = edit(reader, scan, follows=second["edit"], lines=back, fovea=None).json()
    assert third == model | {"edit": third["edit"], "grader": "reader"}
    assert (scan.edits.count(), scan.examinations.get().fovea) == (3, FOVEA)
    audited = AuditEntry.objects.filter(action=Action.SCAN_EDIT, scan_ref=scan.pk).order_by("pk")
    assert [one.details for one in audited] == [{"edit": e["edit"]} for e in (first, second, third)]


def test_a_raised_epithelium_is_outlined_and_measured(site, reader):
    scan, raised = measured_scan(site), lines(10, 68, 70)
    raised[1][20:22] = [55, 55]
    raised[0][0] = None
    answer = edit(reader, scan, lines={"4": raised}).json()
    assert answer["lines"] == {"4": raised}
    assert answer["volumes_nl"]["drusen"] == 2 * 12 * 0.125
    drawn = signed_in(reader).get(f"/scans/{scan.pk}/measurements.json").json()
    assert drawn["outlines"][4] == {"3": [[row, 20, 2] for row in range(58, 70)]}


def test_zones_follow_a_corrected_eye(site, reader):
    scan, lopsided = measured_scan(site), lines(10, 68, 70)
    lopsided[0][40:] = [0] * 20
    right = edit(reader, scan, lines={"12": lopsided}).json()["thickness"]
    Scan.objects.update(eye="L")
    assert read(reader, scan).json()["thickness"]["T2"] == right["N2"] > right["T2"]


def test_no_spacing_gives_no_figures(site, reader):
    scan = measured_scan(site, row_mm=None)
    answer = edit(reader, scan, lines={"1": lines(5, 50, 70)}).json()
    assert (answer["thickness"], answer["volumes_nl"]) == (None, None)


def test_bad_edits_are_refused(site, reader):
    scan = measured_scan(site)
    for body, cause in [
        ({}, "needs `lines` or `fovea`"),
        ({"fovea": [25, 0]}, "outside the scan"),
        ({"fovea": [0, COLUMNS]}, "outside the scan"),
        ({"lines": {"-1": lines(1, 2, 3)}}, "on no slice"),
        ({"lines": {"01": lines(1, 2, 3)}}, "on no slice"),
        ({"lines": {"1": lines(1, 2)}}, "needs 3 lines"),
        ({"lines": {"1": lines(1, 2, ROWS)}}, "leaves slice 1"),
        ({"lines": {"1": lines(1, 2, "inf")}}, ""),
        ({"lines": {"1": lines(80, None, 70)}}, "cross"),
    ]:
        answer = edit(reader, scan, **body)
        assert (answer.status_code, cause in answer.text) == (400, True), body
    assert not MeasurementEdit.objects.exists()


def test_a_stale_page_is_refused_and_edits_outlast_a_new_examination(site, reader):
    scan = measured_scan(site)
    first = edit(reader, scan, lines={"1": lines(5, 68, 70)}).json()
    assert edit(reader, scan, fovea=[1, 1]).status_code == 409
    again = make_examination(scan, fovea=FOVEA)
    save_file(again)
    Scan.objects.update(examination=again)
    assert edit(reader, scan, follows=first["edit"], fovea=[1, 1]).status_code == 409
    second = edit(reader, scan, examination=again.pk, follows=first["edit"], fovea=[1, 1])
    assert second.json()["lines"] == first["lines"]


def test_an_edit_that_is_overtaken_while_it_is_measured_is_refused(site, reader, monkeypatch):
    scan = measured_scan(site)

    def overtake(*_):
        monkeypatch.undo()
        assert edit(reader, scan, fovea=[2, 2]).status_code == 201

    monkeypatch.setattr(measurements, "etdrs_thickness", overtake)
    assert edit(reader, scan, fovea=[1, 1]).status_code == 409
    assert scan.edits.get().fovea == [2, 2]


@pytest.mark.django_db(transaction=True)
def test_erasure_takes_edits_even_one_on_its_way(site, reader, monkeypatch):
    scan = measured_scan(site, patient_id="P1")
    first = edit(reader, scan, fovea=[1, 1]).json()

    def erase(*_):
        erasure.erase(COMMAND_LINE, scan.patient, "Asked")

    monkeypatch.setattr(measurements, "etdrs_thickness", erase)
    assert edit(reader, scan, follows=first["edit"], fovea=[2, 2]).status_code in {404, 409}
    assert not MeasurementEdit.objects.exists()


def test_only_someone_who_may_decide_may_edit(site, reader, colleague):
    scan = measured_scan(site)
    reservations.reserve_next(colleague, COMMAND_LINE)
    assert "is reading this scan" in edit(reader, scan, fovea=[1, 1]).json()["detail"]
    assert edit(reader, make_scan(site), examination=1, fovea=[1, 1]).status_code == 409


def test_a_blind_reader_sees_and_builds_on_only_their_own(site, reader, colleague):
    Workflow.objects.create(site=site, double_reading=True)
    scan = measured_scan(site)
    edit(reader, scan, lines={"12": lines(0, 68, 70)}, fovea=[11, 30])
    reviews.decide(reader, COMMAND_LINE, scan.pk, decision="abnormal")
    assert read(colleague, scan).json()["edit"] is None
    client = signed_in(colleague)
    for path in ("case.json", "measurements.json"):
        blind = client.get(f"/scans/{scan.pk}/{path}").json()
        assert (blind["edit"], blind["fovea"], "Edited" in str(blind)) == (None, FOVEA, False)
    own = edit(colleague, scan, lines={"2": np.add(LAYERS[2], 1).tolist()}).json()
    assert (list(own["lines"]), own["fovea"]) == (["2"], FOVEA)
