import numpy as np
import pytest
from sklearn.datasets import load_sample_images

from scoring.assessment import Band, Fault
from scoring.quality import ungradable_reason
from scoring.readers import read
from scoring.volume import Volume
from tests.scoring.eyes import phantom, real_eye, starter, with_pixels


def noisy(pixels, sigma):
    return (pixels + np.random.default_rng(0).normal(0, sigma, pixels.shape)).clip(0, 255)


def retina_row(pixels):
    return int(pixels.mean((0, 2)).argmax())


def blinked(pixels):
    return pixels * (np.arange(pixels.shape[2]) > pixels.shape[2] / 2)


SPOILED = {
    "black": (np.zeros_like, Fault.BLANK),
    "white": (lambda pixels: np.full_like(pixels, 255), Fault.BLANK),
    "faint": (lambda pixels: pixels // 12, Fault.BLANK),
    "noisy": (lambda pixels: noisy(pixels, 90), Fault.NOISY),
    "blinked": (blinked, Fault.NO_SIGNAL),
    "cut off": (lambda pixels: pixels[:, retina_row(pixels) - 25 :], Fault.CUT_OFF),
    "upside down": (lambda pixels: pixels[:, ::-1], Fault.INVERTED),
    "on its side": (lambda pixels: pixels.transpose(0, 2, 1), Fault.FOREIGN),
}


@pytest.fixture(params=["phantom", "healthy-1", "healthy-2"])
def healthy(request):
    if request.param == "phantom":
        return phantom(0)[0]
    return real_eye(request.getfixturevalue("data"), request.param)


@pytest.mark.parametrize("name", SPOILED)
def test_a_spoiled_scan_is_ungradable_with_its_reason(healthy, name):
    spoil, fault = SPOILED[name]
    middle = len(healthy.pixels) // 2
    pixels = spoil(healthy.pixels[middle - 4 : middle + 4]).astype(np.uint8)
    assessment = starter().assess(Volume(pixels))
    assert assessment.band == Band.UNGRADABLE
    assert assessment.reason.startswith(fault)
    assert np.isfinite(assessment.score)


@pytest.mark.parametrize("name", ["black", "noisy", "blinked", "upside down"])
def test_one_bad_slice_does_not_void_an_eye(healthy, name):
    pixels = healthy.pixels.copy()
    pixels[7:8] = SPOILED[name][0](pixels[7:8])
    assessment = starter().assess(with_pixels(healthy, pixels), maps=False)
    assert assessment.band == Band.LOW
    assert [index for index, fault in enumerate(assessment.slice_faults) if fault] == [7]


def test_an_unaveraged_scan_is_graded(healthy):
    """Its speckle is about a third of the retina's contrast."""
    pixels = noisy(healthy.pixels, 48).astype(np.uint8)
    assessment = starter().assess(with_pixels(healthy, pixels), maps=False)
    assert assessment.band == Band.LOW
    assert f"{Fault.NOISY}." not in assessment.slice_faults


def test_real_unaveraged_scans_are_graded(data):
    results = list(read(data / "other-devices/topcon", each_image=True))
    assert [starter().assess(result.volume).reason for result in results] == [None] * 3


def test_photographs_are_not_taken_for_retinas():
    for photograph in load_sample_images().images:
        assert starter().assess(Volume(photograph[None, ..., 1])).band == Band.UNGRADABLE


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 4000), (1, 4000, 3), (3, 64, 64)])
def test_no_shape_of_noise_is_low(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assessment = starter().assess(Volume(pixels))
    assert assessment.band == Band.UNGRADABLE
    assert assessment.maps.shape == shape


def test_a_circle_around_the_disc_is_known_by_its_header_and_by_its_look(data):
    circle = next(read(data / "vol/circle.vol")).volume
    for volume in (circle, Volume(circle.pixels)):
        assert starter().assess(volume).reason == f"{Fault.NON_MACULAR}."


def test_the_disc_at_the_edge_of_a_wide_scan_raises_no_flag(data):
    assert starter().assess(next(read(data / "vol/line.vol")).volume).band == Band.LOW


@pytest.mark.parametrize("name", ["noisy", "blinked"])
def test_a_diseased_eye_scores_high_whatever_its_quality(data, name):
    eye = real_eye(data, "amd-1")
    spoiled = with_pixels(eye, SPOILED[name][0](eye.pixels).astype(np.uint8))
    assessment = starter().assess(spoiled, maps=False)
    assert assessment.score > starter().manifest.volume_thresholds.flagged


@pytest.mark.parametrize(
    ("pattern", "gap_mm", "gradable"),
    [
        ("x", 6, False),
        ("..x..", 1.5, True),
        (".x.x.....x.x..x....", 0.33, False),
        ("........xx.........", 0.33, False),
        ("..x.....x..........", 0.33, True),
        ("." * 23 + "xxx" + "." * 23, 0.12, True),
        ("." * 22 + "xxxx" + "." * 23, 0.12, False),
    ],
)
def test_an_eye_is_void_when_bad_slices_could_hide_a_lesion(pattern, gap_mm, gradable):
    faults = [Fault.NO_SIGNAL if mark == "x" else None for mark in pattern]
    assert (ungradable_reason(faults, gap_mm) is None) == gradable
