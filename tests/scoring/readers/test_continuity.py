from itertools import permutations

import numpy as np
import pytest
from PIL import Image

from scoring.assessment import Band, Fault
from scoring.readers.continuity import is_one_retina
from tests.scoring.eyes import phantom, real_eye, starter
from tests.scoring.readers import build

REAL = ("healthy-1", "healthy-2", "amd-1")


@pytest.fixture(params=["phantom", *REAL])
def eye(request):
    if request.param == "phantom":
        return phantom(0)[0].pixels
    return real_eye(request.getfixturevalue("data"), request.param).pixels


@pytest.mark.parametrize("step", [1, 2, 4])
def test_an_eye_is_one_retina_however_sparse(eye, step):
    assert is_one_retina(eye[::step])


def test_an_eye_that_moves_between_all_slices_is_one_retina(eye):
    shifts = np.random.default_rng(0).integers(-25, 25, len(eye))
    assert is_one_retina(np.stack([np.roll(*pair, 0) for pair in zip(eye, shifts, strict=True)]))


@pytest.mark.parametrize("index", [0, 11, -1])
def test_a_blink_is_not_another_eye(eye, index):
    blinked = eye.copy()
    blinked[index, :, :256] = 0
    assert is_one_retina(blinked)


@pytest.mark.parametrize(("first", "second"), list(permutations(REAL, 2)))
def test_two_real_eyes_are_never_one(data, first, second):
    one, other = real_eye(data, first).pixels, real_eye(data, second).pixels
    for joined in (
        [one[:6], other[6:12]],
        [one[::8], other[::8]],
        [one, other],
        [one[:6], other[:1]],
    ):
        assert not is_one_retina(np.concatenate(joined))


def test_a_slice_of_each_of_many_patients_is_not_an_eye(data):
    images = (np.array(Image.open(path)) for path in sorted(data.glob("kermany/fit/CNV/*")))
    assert not is_one_retina(np.stack([one for one in images if one.shape == (496, 512)][:12]))


def test_two_eyes_numbered_as_one_are_ungradable(given_files):
    joined = np.concatenate([phantom(0)[0].pixels[:6], phantom(1)[0].pixels[6:12]])
    assessment = starter().assess(build.only_volume(given_files(build.numbered_images(joined))))
    assert assessment.band == Band.UNGRADABLE
    assert assessment.reason.startswith(Fault.DISCONTINUOUS)


@pytest.mark.parametrize("numbers", [range(44, 50), range(2, 9), range(12, 49, 4)])
def test_a_stack_that_starts_late_is_refused(given_files, numbers):
    files = {f"{number:03}.png": build.image_bytes(number) for number in numbers}
    assert f"before {numbers[0]} are missing" in build.only_error(given_files(files))
