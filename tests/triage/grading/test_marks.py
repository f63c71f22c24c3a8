import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring import findings
from tests.support.factories import make_scan, with_token
from triage.grading import marks
from triage.models import Finding, Mark, Review, Scan
from triage.models.reviews import REASONS

BOX = {"slice": 0, "finding": "drusen", "tool": "box", "box": [2, 1, 10, 7]}
BRUSH = {"slice": 2, "finding": "macular_hole", "tool": "brush", "runs": [[3, 4, 2], [5, 1, 3]]}


def decide(reader, scan, *marked):
    body = {"decision": "abnormal", "marks": marked}
    return with_token(reader).post(f"/api/v1/scans/{scan.pk}/reviews/", body, "application/json")


def test_an_amendment_has_its_own_marks_and_artefacts_are_not_disease(site, reader):
    scan = make_scan(site, 9)
    first = decide(reader, scan, BOX, BRUSH, BOX | {"slice": 1, "finding": "artefact"}).json()
    second = decide(reader, scan, BRUSH).json()
    assert marks.diseased_slices(first["id"]) == (0, 2)
    assert second["marks"] == [BRUSH | {"box": [1, 3, 5, 3]}]


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        (BOX | {"slice": 3}, "Mark 2 is on no slice"),
        (BOX | {"box": [3, 1, 10, 7]}, "12 columns and 8 rows"),
        (BOX | {"box": [3, 1, 0, 7]}, "is empty"),
        (BOX | {"box": [3, 1, 2.5, 7]}, "integer"),
        (BOX | {"runs": [[0, 0, 1]]}, "no `runs`"),
        (BOX | {"tool": "brush"}, "needs `runs`"),
        (BOX | {"finding": "cheese"}, "not a valid choice"),
        (BRUSH | {"runs": [[8, 0, 1]]}, "leaves the slice"),
        ({}, "required"),
    ],
)
def test_a_bad_mark_is_named_and_nothing_is_decided(site, reader, mark, cause):
    response = decide(reader, make_scan(site, 9), BOX, mark)
    assert response.status_code == 400
    assert cause in response.text
    assert not Review.objects.exists()


def test_too_many_marks_are_refused(site, reader):
    assert "at most 1,000" in decide(reader, make_scan(site, 9), *[BOX] * 1001).text


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 11)), min_size=1))
def test_a_mask_has_the_marked_pixels_and_the_box_just_holds_them(pixels):
    posted = BRUSH | {"runs": [[row, column, 1] for row, column in pixels]}
    (brush,) = marks.checked(Scan(slices=3, rows=8, columns=12), [posted])
    mask = marks.rasterise([Mark(**brush)], 8, 12)
    assert set(map(tuple, np.argwhere(mask))) == pixels
    box = marks.rasterise([Mark(tool="box", box=brush["box"])], 8, 12)
    assert (box >= mask).all()
    assert np.array_equal(np.ptp(np.argwhere(box), 0), np.ptp(np.argwhere(mask), 0))


def test_former_names_are_accepted_and_claim_no_more_than_they_said(site, reader):
    scan = make_scan(site, 9)
    sent = [BOX | {"finding": name} for name in ("detachment", "membrane")]
    given = decide(reader, scan, *sent).json()["marks"]
    assert [(one["finding"], one.get("former_finding")) for one in given] == [
        ("pigment_epithelial_detachment", None),
        ("other", "membrane"),
    ]
    assert Mark.objects.latest("pk").label == "Membrane, traction or hole"
    assert decide(reader, scan, *given).json()["marks"] == given
    named = decide(reader, scan, given[1] | {"finding": "macular_hole"}).json()["marks"]
    assert named == [BOX | {"finding": "macular_hole", "runs": []}]


def test_marks_and_reasons_use_the_models_vocabulary():
    nine = {finding.value: finding.label for finding in findings.Finding}
    assert dict(Finding.choices) == nine | {"artefact": "Artefact", "other": "Other"}
    assert REASONS["abnormal"] == [*nine, "other"]
