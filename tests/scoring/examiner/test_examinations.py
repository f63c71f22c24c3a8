import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from scoring.assessment import Band, Concern, Thresholds
from scoring.findings import Finding, Outline
from scoring.phantom import Finding as Drawn
from scoring.scorer import Scorer
from scoring.volume import Spacing
from tests.scoring.eyes import phantom, real_eye, starter, with_pixels

NAMES = {
    Drawn.CYSTS: (Finding.INTRARETINAL_FLUID, Outline.INTRARETINAL_FLUID),
    Drawn.SUBRETINAL_FLUID: (Finding.SUBRETINAL_FLUID, Outline.SUBRETINAL_FLUID),
    Drawn.DRUSEN: (Finding.DRUSEN, Outline.UNDER_EPITHELIUM),
}


@cache
def assessed(finding=None):
    return starter().assess(phantom(3, finding)[0], maps=False)


def test_a_healthy_eye_is_measured_and_has_nothing_else():
    found = assessed().examination
    assert (assessed().band, assessed().concerns, found.suspected) == (Band.LOW, (), ())
    assert found.fovea[0] == 12
    assert found.fovea[1] == pytest.approx(256, abs=8)
    assert 220 < found.thickness["C0"] < 290 < found.thickness["N1"]
    assert found.thickness["N2"] > found.thickness["T2"]
    assert not found.labels.any()
    assert (np.diff(found.layers, axis=1) > 0).all()


@pytest.mark.parametrize("drawn", Drawn)
def test_disease_is_named_and_outlined(drawn):
    (finding, outline), mask = NAMES[drawn], phantom(3, drawn)[1]
    found = assessed(drawn).examination
    assert found.suspected[0] == finding
    assert found.urgent == (drawn != Drawn.DRUSEN)
    assert abs(found.fovea[0] - 12) <= 1
    outlined = found.labels == outline
    dice = 2 * (outlined & mask).sum() / (outlined.sum() + mask.sum())
    # The phantom's mask of a druse includes the epithelium over it.
    assert dice > (0.5 if drawn == Drawn.DRUSEN else 0.8)
    assert max(found.volumes_nl, key=found.volumes_nl.get) == finding


@pytest.mark.parametrize("spacing", [None, Spacing()])
@pytest.mark.parametrize("part", [np.s_[:9], np.s_[:14], np.s_[:, :, 215:]])
def test_a_volume_that_misses_the_centre_is_never_low(part, spacing):
    eye = phantom(3)[0]
    found = starter().assess(replace(eye, pixels=eye.pixels[part], spacing=spacing or eye.spacing))
    assert Concern.OFF_CENTRE in found.concerns
    assert found.band != Band.LOW


def test_a_radial_scan_and_a_lone_bscan_can_be_low():
    pixels = phantom(3)[0].pixels
    radial = np.stack([phantom(seed, None, 1)[0].pixels[0] for seed in range(4)])
    assert starter().assess(radial).concerns == starter().assess(pixels[4]).concerns == ()
    assert starter().examine(pixels[4]).fovea is None


def test_concerns_lift_a_band_whatever_the_score():
    lenient = Thresholds(flagged=99, borderline=98)
    assert lenient.band(0, concerns=assessed(Drawn.CYSTS).concerns) == Band.FLAGGED
    assert lenient.band(0, concerns=assessed(Drawn.DRUSEN).concerns) == Band.BORDERLINE
    assert lenient.band(0, gradable=False, concerns=[Concern.URGENT]) == Band.UNGRADABLE
    assert all(member.label for member in (*Concern, *Finding, *Outline))


def test_a_blink_has_no_lines_and_raises_no_finding():
    eye = phantom(3)[0]
    pixels = eye.pixels.copy()
    pixels[5] = 0
    found = starter().examine(with_pixels(eye, pixels))
    assert np.isnan(found.layers[5]).all()
    assert np.isfinite(found.layers[6]).all()
    assert found.suspected == ()


def test_lines_are_in_the_scans_own_rows_and_int8_agrees_with_float32():
    eye = phantom(3, Drawn.CYSTS)[0]
    plain = assessed(Drawn.CYSTS).examination.layers[12]
    finer = with_pixels(eye, eye.pixels[[12]].repeat(2, 1), row_mm=eye.spacing.row_mm / 2)
    exact = Scorer(exact=True).examine(finer)
    assert np.abs(exact.layers[0] - (2 * plain + 0.5)).mean() < 0.8
    assert exact.suspected[0] == Finding.INTRARETINAL_FLUID


def test_the_web_process_needs_no_torch():
    modules = "scoring.assessment, scoring.measurements, scoring.examiner.heads"
    check = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("name", "suspected"), [("healthy-1", ()), ("healthy-2", ()), ("amd-1", (Finding.DRUSEN,))]
)
def test_real_eyes(data, name, suspected):
    found = starter().examine(real_eye(data, name))
    assert (found.suspected[:1], found.urgent, found.shows_centre) == (suspected, False, True)
    assert found.volumes_nl[Finding.INTRARETINAL_FLUID] < 1
    assert None not in found.thickness.values()
