import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from scoring.assessment import Band, Thresholds
from scoring.errors import InputError
from scoring.labelled import list_sources, read_source
from scoring.metrics import curve
from scoring.phantom import Finding
from scoring.scorer import Scorer
from scoring.volume import Volume
from tests.scoring.eyes import phantom, real_eye, starter, with_pixels

HEALTHY = ["healthy-1", "healthy-2"]


def test_real_eyes_fall_in_their_bands_with_a_margin(data):
    thresholds = starter().manifest.volume_thresholds
    for name in HEALTHY:
        assessment = starter().assess(real_eye(data, name))
        assert assessment.band == Band.LOW
        assert assessment.score < thresholds.borderline - 1
        assert assessment.maps.max() < starter().manifest.map_scale[0] + 1
    diseased = starter().assess(real_eye(data, "amd-1"))
    assert diseased.band == Band.FLAGGED
    assert diseased.score > 2 * thresholds.flagged


@pytest.mark.slow
def test_accuracy_on_the_kermany_test_set_in_int8_and_float32(data):
    scans = [one for source in list_sources(data / "kermany/eval") for one in read_source(source)]
    diseased = np.array([not scan.source.normal for scan in scans])
    fast, exact = (
        [scorer.assess(scan.volume, maps=False) for scan in scans]
        for scorer in (starter(), Scorer(exact=True))
    )
    aucs = [curve([one.score for one in found], diseased).auc for found in (fast, exact)]
    assert aucs[0] >= 0.998
    assert aucs[0] == pytest.approx(aucs[1], abs=0.001)
    gated = np.array([one.band == Band.UNGRADABLE for one in fast])
    assert gated.mean() <= 0.02
    assert gated[~diseased].mean() <= 0.01


@pytest.mark.parametrize("name", HEALTHY)
@pytest.mark.parametrize("slices", [19, 25, 97, 261])
def test_thinning_or_repeating_a_healthy_eye_leaves_it_low(data, name, slices):
    eye = real_eye(data, name)
    chosen = np.linspace(0, len(eye.pixels) - 1, slices).round().astype(int)
    resampled = with_pixels(eye, eye.pixels[chosen], slice_mm=6 / (slices - 1))
    assert starter().assess(resampled, maps=False).band == Band.LOW


def test_a_lesion_on_one_slice_of_a_sparse_scan_counts(data):
    diseased = real_eye(data, "amd-1")
    scores = starter().assess(diseased, maps=False).slice_scores
    pixels = real_eye(data, "healthy-2").pixels[5:43:2].copy()
    pixels[9] = diseased.pixels[np.argsort(scores)[len(scores) // 2]]
    assessment = starter().assess(Volume(pixels), maps=False)
    assert (assessment.band, assessment.worst_slice) == (Band.FLAGGED, 9)


@pytest.mark.parametrize("rows", [885, 1024])
@pytest.mark.parametrize("name", [*HEALTHY, "amd-1"])
def test_finer_rows_give_the_same_band(data, name, rows):
    eye = real_eye(data, name)
    tall = np.stack([Image.fromarray(one).resize((512, rows)) for one in eye.pixels[::3]])
    finer = with_pixels(eye, tall, row_mm=eye.spacing.row_mm * 496 / rows, slice_mm=0.36)
    assessment = starter().assess(finer)
    assert assessment.band == (Band.LOW if name in HEALTHY else Band.FLAGGED)
    assert assessment.maps.shape == tall.shape


@pytest.mark.parametrize("finding", Finding)
def test_heat_lies_on_the_lesion(finding):
    eye, mask = phantom(3, finding)
    assessment = starter().assess(eye)
    lit = assessment.maps > starter().manifest.map_scale[0]
    assert lit[mask].mean() > 0.8
    assert lit[~mask].mean() < 0.02
    assert assessment.burden > 20 * starter().assess(phantom(3)[0]).burden


def test_slices_score_the_same_in_any_company_and_layout():
    pixels = phantom(3, Finding.DRUSEN)[0].pixels[10:15]
    together = starter().assess(Volume(np.asfortranarray(pixels))).slice_scores
    alone = [starter().assess(Volume(one[None])).score for one in pixels]
    assert together == pytest.approx(alone, abs=0.2)


def test_nan_is_never_low():
    assert Thresholds(flagged=5, borderline=3).band(float("nan")) != Band.LOW


@pytest.mark.parametrize("pixels", [np.zeros((9, 9), np.uint8), np.zeros((1, 9, 9))])
def test_other_arrays_are_refused(pixels):
    with pytest.raises(InputError, match="uint8"):
        starter().assess(Volume(pixels))


def test_a_bare_array_is_a_scan_without_spacing():
    pixels = phantom(3, Finding.DRUSEN)[0].pixels[11:13]
    assert starter().assess(pixels).slice_scores == starter().assess(Volume(pixels)).slice_scores
    assert starter().assess(pixels[0]).maps.shape == (1, *pixels[0].shape)


def test_an_unknown_device_is_named():
    with pytest.raises(InputError, match="no device tpu"):
        Scorer(device="tpu")


def test_the_runtime_is_told_to_send_nothing_before_it_loads():
    spy = """
import os, sys
def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.addaudithook(watch)
from scoring.scorer import Scorer
Scorer(device="cpu")
"""
    assert subprocess.check_output([sys.executable, "-c", spy], text=True).split() == ["1"]


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize(("finding", "slices"), [(None, 1), (None, 25), (Finding.CYSTS, 101)])
def test_the_gpu_agrees_with_the_cpu(finding, slices):
    eye, gpu = phantom(3, finding, slices)[0], Scorer(device="cuda")
    found = gpu.assess(eye)
    gpu.assess(phantom(4, None, slices)[0])  # Must not overwrite what was returned.
    expected = starter().assess(eye)
    assert found.band == expected.band
    assert found.slice_scores == pytest.approx(expected.slice_scores, abs=1.2)
    assert np.abs(found.maps.astype(float) - expected.maps).mean() < 0.03
    assert found.examination.suspected[:1] == expected.examination.suspected[:1]
    assert np.nanmean(np.abs(found.examination.layers - expected.examination.layers)) < 0.3
    assert (found.examination.labels != expected.examination.labels).mean() < 0.001
