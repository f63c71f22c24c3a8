"""What the reading station is sent of findings and measurements."""

import re
from base64 import b64decode

import numpy as np
import pytest
from django.utils.html import strip_tags

from frontend import examination_data
from scoring import examination
from scoring.findings import Finding
from tests.support.factories import make_scan, signed_in
from tests.support.measured import LAYERS, SLICES, measured_scan
from triage.audit import COMMAND_LINE
from triage.grading import reviews
from triage.models import Workflow


def case(user, scan):
    return signed_in(user).get(f"/scans/{scan.pk}/case.json").json()


def words(user, scan, part):
    return " ".join(strip_tags(case(user, scan)["html"][part].replace("<", " <")).split())


def test_the_threshold_is_the_examiners():
    assert examination_data.THRESHOLD == examination.THRESHOLD


@pytest.mark.parametrize(
    ("score", "found", "start"),
    [
        (1, {"fovea": [7, 30]}, 7),
        (1, {"fovea": None}, SLICES // 2),
        (5, {}, SLICES - 1),
        (9, {"suspected": ["drusen"]}, 3),
        (9, {"suspected": ["drusen"], "urgency": 0.9}, 5),
    ],
)
def test_an_eye_opens_on_its_most_telling_slice_or_else_its_fovea(
    site, reader, score, found, start
):
    scan = measured_scan(site, score, found)
    confidences = np.zeros((SLICES, len(Finding)))
    confidences[2:4, list(Finding).index("drusen")] = 0.9 * ("suspected" in found)
    urgencies = np.eye(SLICES)[5] * found.get("urgency", 0)
    scan.examinations.update(
        slice_findings=confidences.tolist(), slice_urgencies=urgencies.tolist()
    )
    scan.scores.update(slice_scores=[0, 0, 0, 0.5] + [0] * (SLICES - 5) + [score])
    sent = case(reader, scan)
    assert (sent["start"], sent["worst"]) == (start, SLICES - 1)
    assert (start in sent["suspicious"]) == (score > 1)


def test_the_panel_names_findings_or_says_unclassified(site, reader):
    wet = measured_scan(site, 9, {"suspected": ["subretinal_fluid"], "urgency": 0.97})
    assert "Subretinal fluid 0.90 Urgent 0.97" in words(reader, wet, "summary")
    assert "Unclassified" in words(reader, measured_scan(site, 9), "summary")
    assert "None suspected" in words(reader, measured_scan(site, 1), "summary")


def test_the_panel_shows_figures_beside_the_devices_and_never_invents_one(site, reader):
    scan = measured_scan(site, device_thickness={"C0": 281.2, "N1": None})
    shown = words(reader, scan, "measurements")
    assert re.match(r"Central thickness Device 281 · \d+ µm Intraretinal fluid 2.5 nl", shown)
    assert shown.endswith("Device 281" + " \N{EN DASH}" * 8)
    scan.examinations.update(right_eye_thickness={"C0": None})
    assert "Device 281 · Not measured" in words(reader, scan, "measurements")
    unspaced = measured_scan(site, row_mm=None)
    assert words(reader, unspaced, "measurements") == "Central thickness No spacing"
    assert signed_in(reader).get(f"/scans/{unspaced.pk}/measurements.json").json()["map"] is None
    failed = make_scan(site, 1, examination_state="failed")
    assert words(reader, failed, "measurements") == "Could not be measured"


def test_lines_outlines_and_the_map_arrive_together(site, reader):
    scan = measured_scan(site)
    sent = signed_in(reader).get(case(reader, scan)["urls"]["measurements"]).json()
    assert b64decode(sent["layers"]) == LAYERS.tobytes()
    levels = np.frombuffer(b64decode(sent["map"]), np.uint8)
    assert np.array_equal(levels == 0, np.isnan(LAYERS[:, 0]).ravel())
    assert sent["outlines"][2:4] == [{}, {"1": [[20, 50, 10], [21, 50, 10]]}]


def test_a_hidden_opinion_hides_findings_lines_and_figures(site, reader):
    Workflow.objects.create(site=site, hide_model=True)
    found = {"suspected": ["drusen"], "urgency": 0.97, "fovea": [7, 30]}
    scan, client = measured_scan(site, 9, found), signed_in(reader)
    routes = (f"/scans/{scan.pk}/measurements.json", f"/api/v1/scans/{scan.pk}/edits/")
    sent = case(reader, scan)
    assert (sent["start"], sent["fovea"]) == (SLICES // 2, None)
    assert not re.search(r"0\.97|0\.90|µm| nl|measurements\.json|/edits/", str(sent))
    assert [client.get(url).status_code for url in routes] == [404, 404]
    body = {"examination": scan.examination_id, "fovea": [1, 1]}
    assert client.post(routes[1], body, "application/json").status_code == 409
    reviews.decide(reader, COMMAND_LINE, scan.pk, decision="abnormal")
    assert [client.get(url).status_code for url in routes] == [200, 200]


def test_a_former_reason_is_offered_only_to_amend_a_decision_that_has_it(site, reader):
    scan = make_scan(site, 9)
    assert 'value="fluid"' not in case(reader, scan)["html"]["deciding"]
    reviews.decide(reader, COMMAND_LINE, scan.pk, decision="abnormal", reason="fluid")
    sent = case(reader, scan)
    assert 'value="fluid"' in sent["html"]["deciding"]
    assert "fluid" in sent["reasons"]["abnormal"]
