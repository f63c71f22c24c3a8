"""Findings and measurements in results and exports."""

import csv
import json

import numpy as np
import pytest
from fhir.resources.R4B.diagnosticreport import DiagnosticReport

from scoring import measurements
from scoring.phantom import Finding
from tests.scoring.readers import build
from tests.support.exports import order, state
from tests.support.factories import eye, make_examination, make_scan, receive, run_jobs, zipped
from tests.support.feedback import decide
from tests.support.reports import fetch, report, result, unpack, valid_dicom, words
from triage.audit import COMMAND_LINE
from triage.grading import edits
from triage.models import Result, Scan
from triage.patients import corrections
from triage.reports import export_worker, results

ZONES = {"C0": 412.3, "N1": 351.0, "N2": None, "S1": 340.0, "T1": 322.0}
FOUND = {
    "suspected": ["subretinal_fluid", "drusen"],
    "urgency": 0.9,
    "right_eye_thickness": ZONES,
    "volumes_nl": {"subretinal_fluid": 88.5, "drusen": 0.0},
}
CENTRE, INNER_NASAL, OUTER_NASAL = "57109-1", "57111-7", "57115-8"


@pytest.fixture
def scan(site, reader):
    scan = make_scan(site, 9, images=True, eye="R", found=FOUND, device_thickness={"C0": 405.0})
    decide(reader, scan, "abnormal", outcome="urgent_referral")
    return scan


def edit(scan, grader, **fields):
    fields = {"right_eye_thickness": ZONES | {"C0": 390.0}, "fovea": [1, 5]} | fields
    scan.edits.create(examination=scan.examination, grader=grader, **fields)


def observations(user, scan, **query):
    resource = json.loads(result(user, scan, "json", **query))
    DiagnosticReport.model_validate(resource)
    contained = {f"#{one['id']}": one for one in resource["contained"]}
    _, *found = (contained[one["reference"]] for one in resource["result"])
    return {one["code"]["coding"][0]["code"]: one for one in found}


def superseded(user, scan):
    return [one["superseded"] for one in json.loads(fetch(user, f"scans/{scan.pk}/results/"))]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_every_format_has_the_figures_and_what_is_missing(scan, reader, tmp_path):
    text = words(result(reader, scan, "pdf"))
    for expected in (
        *(
            "Subretinal fluid, drusen. Sight-threatening disease is suspected.",
            "Measured by The model",
            "88.5",
        ),
        *("Model 412 351 \N{EN DASH} 340", "Device, on its own grid 405"),
    ):
        assert expected in text

    found = observations(reader, scan)
    assert found["urgent"]["valueBoolean"]
    assert len(found["suspected"]["component"]) == 2
    assert found[CENTRE]["valueQuantity"]["value"] == 412.3
    assert found[CENTRE]["method"]["coding"][0]["code"] == "model"
    assert found["drusen"]["valueQuantity"]["value"] == 0
    assert "valueQuantity" not in found[OUTER_NASAL]
    assert "dataAbsentReason" in found[OUTER_NASAL]

    items = valid_dicom(result(reader, scan, "dcm"), tmp_path).ContentSequence
    coded = {item.ConceptNameCodeSequence[0].get("CodeValue"): item for item in items}
    assert coded[CENTRE].MeasuredValueSequence[0].NumericValue == 412.3
    assert not coded[OUTER_NASAL].MeasuredValueSequence
    assert coded["model_urgent"].TextValue == "Sight-threatening disease is suspected"


def test_an_edit_supersedes_the_result_and_each_keeps_its_own_figures(scan, reader):
    result(reader, scan, "pdf")
    edit(scan, reader)
    assert superseded(reader, scan) == ["A grader has edited the measurements."]
    new, old = (observations(reader, scan, **query)[CENTRE] for query in ({}, {"number": 1}))
    assert (new["valueQuantity"]["value"], old["valueQuantity"]["value"]) == (390, 412.3)
    assert [one["method"]["coding"][0]["code"] for one in (new, old)] == ["grader", "model"]
    assert "Grader's edit 390" in words(result(reader, scan, "pdf"))
    assert Result.objects.count() == 2

    edit(scan, reader, fovea=scan.examination.fovea)
    assert "Model 412" in words(result(reader, scan, "pdf"))


def test_a_corrected_eye_swaps_sides_only_in_the_new_result(scan, reader, admin):
    result(reader, scan, "pdf")
    corrections.correct(admin, COMMAND_LINE, scan.pk, reason="Slip", eye="L")
    nasal = (observations(reader, scan, **query)[INNER_NASAL] for query in ({}, {"number": 1}))
    assert [one["valueQuantity"]["value"] for one in nasal] == [322, 351]


def test_measuring_a_stored_scan_changes_no_result_that_was_sent(site, reader):
    decide(reader, scan := make_scan(site, 1, images=True), "normal")
    sent = words(result(reader, scan, "pdf"))
    assert "had not been measured" in sent
    site.scans.update(examination=make_examination(scan, **FOUND))
    assert superseded(reader, scan) == [None]
    assert words(result(reader, scan, "pdf")) == sent


def test_an_ungradable_scan_is_never_said_to_be_free_of_findings(site, reader):
    scan = make_scan(site, 1, reason="Too noisy.", images=True, found={})
    decide(reader, scan, "ungradable")
    assert "not suspected" not in words(result(reader, scan, "pdf"))
    assert all("dataAbsentReason" in one for one in observations(reader, scan).values())


def test_the_archives_table_has_a_row_for_each_current_result(site, scan, reader, admin, tmp_path):
    result(reader, scan, "pdf")
    edit(scan, reader)
    decide(reader, make_scan(site, 1, images=True), "normal")
    unpack(report(admin, site, "results-json.tar"), tmp_path)
    unmeasured, edited = sorted(rows(tmp_path / "results.csv"), key=lambda row: row["C0_um"])
    expected = {"result": "2", "measured_by": "grader", "C0_um": "390.0", "N2_um": ""}
    expected |= {"model_suspected": "subretinal_fluid drusen", "device_C0_um": "405.0"}
    assert expected.items() <= edited.items()
    assert (unmeasured["model_urgent"], unmeasured["model_suspected"]) == ("", "")


def test_an_edit_withdraws_a_kept_export(site, scan, reader, admin):
    ordered = order(admin, site, "results-json.tar")
    export_worker.run_next()
    assert state(admin, ordered)["state"] == "done"
    edit(scan, reader)
    assert "measurements of scan" in state(admin, ordered)["message"]


def test_research_has_the_models_lines_beside_the_graders(
    site, reader, admin, worker_model, tmp_path
):
    receive(site, zipped(volume := eye(1, Finding.SUBRETINAL_FLUID)))
    run_jobs()
    decide(reader, scan := Scan.objects.get(), "abnormal")
    edit(scan, reader, lines={"2": [[row] * scan.columns for row in (10, 20, 30)]}, fovea=[2, 7])
    unpack(report(admin, site, "research.tar"), tmp_path)
    (row,) = rows(tmp_path / "research/labels.csv")
    assert (row["measured_by"], row["C0_um"]) == ("grader", "390.0")
    traced = np.load(tmp_path / f"research/measurements/{row['path'].rpartition('/')[2]}.npz")
    assert traced["model_labels"].shape == volume.pixels.shape
    assert traced["grader_layers"][2, :, 0].tolist() == [10, 20, 30]
    assert traced["model_layers"][2, 0, scan.columns // 2] > 30
    assert traced["grader_fovea"].tolist() == [2, 7]


def test_a_result_issued_while_an_edit_is_measured_is_superseded(
    site, reader, worker_model, monkeypatch
):
    receive(site, zipped(eye(1, Finding.SUBRETINAL_FLUID)))
    run_jobs()
    decide(reader, scan := Scan.objects.get(), "abnormal")

    def issue_meanwhile(*_):
        results.export(COMMAND_LINE, scan.pk, "pdf")

    monkeypatch.setattr(measurements, "etdrs_thickness", issue_meanwhile)
    edits.add(reader, COMMAND_LINE, scan, examination=scan.examination_id, fovea=[2, 7])
    assert superseded(reader, scan) == ["A grader has edited the measurements."]


def test_the_devices_grid_reaches_the_scan(site, worker_model):
    receive(site, build.zipped(build.with_grid(build.export(), C0="0.271")))
    run_jobs()
    assert Scan.objects.get().device_thickness["C0"] == 271
