from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pytest

from scoring.assessment import Band
from scoring.phantom import Finding, generate_eye, generate_eye_and_mask, write_export
from scoring.volume import Identity
from tests.scoring.readers.build import only_volume


@pytest.fixture(scope="module")
def scorer():
    from scoring.scorer import Scorer

    return Scorer(device="cpu")


def test_a_seed_names_one_eye():
    first, again, other = (generate_eye(seed, slices=1) for seed in (1, 1, 2))
    assert first.pixels.shape == (1, 496, 512)
    assert (first.pixels == again.pixels).all()
    assert (first.pixels != other.pixels).mean() > 0.5
    assert first.identity != other.identity


@pytest.mark.parametrize("finding", Finding)
def test_a_finding_spans_slices_and_lies_under_its_mask(finding):
    eye, mask = generate_eye_and_mask(4, finding)
    assert mask[11:14].any(axis=(1, 2)).all()
    grey = np.median(eye.pixels[mask])
    assert grey > 120 if finding == Finding.DRUSEN else grey < 40


def test_an_export_reads_back_whole(tmp_path):
    eye = replace(
        generate_eye(0, slices=3),
        identity=Identity("007", "<Åberg> & co", date(1950, 1, 2)),
        acquired_at=datetime(2024, 5, 6, 7, 8, 9),
    )
    write_export(eye, tmp_path / "new")
    found = only_volume(tmp_path / "new")
    assert (found.pixels == eye.pixels).all()
    assert (found.localizer.pixels == eye.localizer.pixels).all()
    assert np.allclose(found.localizer.slice_lines, eye.localizer.slice_lines)
    for name in ("identity", "eye", "spacing", "acquired_at", "device", "non_macular"):
        assert getattr(found, name) == getattr(eye, name)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("finding", [None, *Finding])
def test_the_starter_tells_healthy_phantoms_from_diseased(scorer, seed, finding):
    assessment = scorer.assess(generate_eye(seed, finding), maps=False)
    assert assessment.band == (Band.FLAGGED if finding else Band.LOW)
