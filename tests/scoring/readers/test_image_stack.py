import pytest

from scoring.readers import read
from tests.scoring.readers.build import (
    image_bytes,
    only_error,
    only_volume,
    outcomes,
    stack,
    values,
)


def named(*names):
    return {name: image_bytes(index) for index, name in enumerate(names, 1)}


@pytest.mark.parametrize(
    "pattern",
    [
        "{}.png",
        "bscan_{:03d}.PNG",
        "2024-03-04 OD ({}).png",
        "scan.{:03d}",
        "Åberg{}_v2.png",
        "DME-7-{}.png",
    ],
)
def test_slices_follow_their_numbers(given_files, pattern):
    files = dict(reversed(stack(12, pattern).items()))
    volume = only_volume(given_files(files))
    assert values(volume) == list(range(1, 13))
    assert (volume.eye, volume.identity.patient_id) == (None, None)


def test_evenly_thinned_slices_are_a_volume(given_files):
    assert values(only_volume(given_files(named("0.png", "4.png", "8.png", "12.png")))) == [
        1,
        2,
        3,
        4,
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (named("1.png", "2.png", "4.png"), "Slice 3 is missing"),
        (named("1.png", "2.png", "9.png"), "Slices 3 to 8 are missing"),
        (named("IMG_1042.png", "IMG_7731.png"), "Slices 1043 to 7730"),
        (named("DME-11-1.png", "DME-12-1.png"), "different patients"),
        (named("patient1.png", "patient2.png"), "patients or visits"),
        (named("OD_1.png", "OD_2.png", "OS_1.png", "OS_2.png"), "OD_1.png and OS_1.png"),
        (named("v1_1.png", "v1_2.png", "v2_1.png"), "not named as slices"),
        (named("left.png", "right.png"), "not named as slices"),
        (named("1.png", "2.png", "2.bmp"), "same slice number"),
        (stack(2) | {"3.png": image_bytes(3, shape=(9, 9))}, "3.png is 9x9"),
    ],
)
def test_images_that_are_not_one_volume(given_files, files, cause):
    path = given_files(files)
    error = only_error(path)
    assert cause in error
    assert "--each-image" in error
    each = outcomes(path, each_image=True)
    assert each == {name: [index] for index, name in enumerate(files, 1)}


@pytest.mark.parametrize("content", [b"", b"not an image", image_bytes(3)[:45]])
def test_a_damaged_last_slice_refuses_the_volume(given_files, content):
    path = given_files(stack(2) | {"3.png": content})
    assert "3.png is damaged" in only_error(path)
    assert outcomes(path, each_image=True)["2.png"] == [2]


def test_only_a_volume_of_several_files_is_uncounted(given_files):
    path = given_files(stack(3))
    assert only_volume(path).uncounted
    assert not any(each.volume.uncounted for each in read(path, each_image=True))
