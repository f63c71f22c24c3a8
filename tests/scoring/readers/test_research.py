"""Multi-page TIFF, NIfTI and MetaImage."""

import gzip
import io
from dataclasses import astuple
from itertools import permutations

import nibabel
import numpy as np
import pytest
from PIL import ExifTags, Image

from scoring.phantom import Finding, generate_eye_and_mask
from scoring.readers import limits, orientation, read
from scoring.volume import Spacing
from tests.scoring.readers.build import indexed, only_error, only_volume, outcomes, values, write
from tests.scoring.readers.research_files import STEPS, metaimage, nifti, tiff

RAMP = np.arange(3 * 12 * 16).astype(np.uint8).reshape(3, 12, 16)


@pytest.fixture(scope="module")
def eye_and_mask():
    eye, mask = generate_eye_and_mask(1, Finding.CYSTS, slices=3)
    return eye.pixels, mask.astype(np.uint8)


def read_back(folder, content):
    return only_volume(write(folder, {"stored": content}) / "stored")


@pytest.mark.parametrize("axes", list(permutations(range(3))))
@pytest.mark.parametrize("steps", [STEPS, (1, 1, 1)])
@pytest.mark.parametrize("flip", [1, -1])
def test_any_axis_order_and_either_way_up(tmp_path, eye_and_mask, axes, steps, flip):
    pixels, _ = eye_and_mask
    stored_steps = [steps[::-1][axis] for axis in axes][::-1]
    volume = read_back(tmp_path, nifti(pixels[:, ::flip].transpose(axes), stored_steps))
    assert np.array_equal(volume.pixels, pixels)
    assert volume.spacing == (Spacing(0.0039, 0.0125, 0.125) if steps == STEPS else Spacing())


@pytest.mark.parametrize("steps", list(permutations(STEPS))[1:])
def test_spacing_in_the_wrong_order_is_unknown_and_turns_nothing(tmp_path, eye_and_mask, steps):
    volume = read_back(tmp_path, nifti(eye_and_mask[0], steps))
    assert np.array_equal(volume.pixels, eye_and_mask[0])
    assert volume.spacing == Spacing()


def test_a_cube_with_equal_sides_keeps_its_slices():
    cube = np.zeros((200, 1024, 200), np.uint8)
    assert orientation.find_axes(cube, (0.03, 0.002, 0.03)) == (0, 1, 2)
    assert orientation.find_axes(cube.transpose(1, 0, 2), (0.002, 0.03, 0.03)) == (1, 0, 2)


def test_real_scans_are_never_turned_and_are_righted_when_inverted(data):
    folders = [data / "heyex-xml", data / "kermany/eval/CNV", data / "noor"]
    scans = [each.volume.pixels for folder in folders for each in read(folder, each_image=True)]
    assert not any(map(orientation.is_upside_down, scans))
    assert all(orientation.find_axes(pixels, (1, 1, 1)) == (0, 1, 2) for pixels in scans)
    assert np.mean([orientation.is_upside_down(pixels[:, ::-1]) for pixels in scans]) > 0.95


@pytest.mark.parametrize(
    "content",
    [
        nifti(RAMP, kind=nibabel.Nifti2Image),
        nifti(RAMP.astype(np.int16) * 16, order=">"),
        nifti(RAMP.astype(np.float32)),
        nifti(RAMP / 255),
        nifti(RAMP / 255, stored_as=np.int16),
        nifti(RAMP[None]),
        nifti(RAMP, [step * 1000 for step in STEPS], units="micron"),
        nifti(RAMP, [-STEPS[0], -STEPS[1], STEPS[2]]),
    ],
    ids=["NIfTI-2", "big-endian", "floats", "fractions", "slope", "4-D", "microns", "LPS"],
)
def test_nifti_as_tools_write_it(tmp_path, content):
    volume = read_back(tmp_path, content)
    assert np.array_equal(volume.pixels, RAMP)
    assert astuple(volume.spacing) == pytest.approx((0.0039, 0.0125, 0.125))


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (RAMP - 100.0, "ambiguous"),
        (RAMP * 1e6, "ambiguous"),
        ((RAMP / 255) ** 60, "ambiguous"),
        (np.stack([RAMP, RAMP]), "not one volume"),
    ],
    ids=["standardised", "huge", "linear", "two volumes"],
)
def test_grids_that_cannot_be_told(tmp_path, pixels, cause):
    assert cause in only_error(write(tmp_path, {"a": nifti(pixels)}))


def test_gzip_is_checked_and_not_unpacked_past_the_declared_size(tmp_path):
    content = bytearray(gzip.compress(nifti(RAMP)))
    content[-6] ^= 1
    assert "damaged" in only_error(write(tmp_path, {"a": content}))
    bomb = gzip.compress(nifti(RAMP) + bytes(4 * limits.MEGABYTE), 1)[:-20]
    assert "holds more" in only_error(write(tmp_path, {"a": bomb}))


def test_a_header_named_alone_finds_its_data(tmp_path):
    write(tmp_path, metaimage(indexed(), data_file="./OCT.raw", compressed=True))
    assert values(only_volume(tmp_path / "oct.mhd")) == [1, 2, 3]


def test_raw_data_that_starts_like_another_format(given_files):
    pixels = indexed()
    pixels[0, 0, :4] = list(b"PK\x03\x04")
    assert outcomes(given_files(metaimage(pixels))) == {"oct.mhd": [ord("P"), 2, 3]}


@pytest.mark.parametrize(
    "name", ["../oct.raw", "{}/oct.raw", "C:\\oct.raw", "LIST", "a%d.raw", "other"]
)
def test_a_data_file_elsewhere_is_not_read(tmp_path, name):
    files = metaimage(indexed(), data_file=name.format(tmp_path))
    write(tmp_path, {"oct.raw": files["oct.raw"]})
    write(tmp_path / "eye", files | {"other": files["oct.raw"]})
    assert "must name one .raw" in only_error(tmp_path / "eye/oct.mhd")


def test_a_data_file_that_is_missing(tmp_path):
    assert "is not beside" in only_error(write(tmp_path, {"a": metaimage(RAMP)["oct.mhd"]}))


def test_masks_beside_scans_are_skipped(given_files, eye_and_mask):
    pixels, mask = eye_and_mask
    reference = metaimage(mask, data_file="reference.raw")
    files = {"reference.mhd": reference["oct.mhd"], "reference.raw": reference["oct.raw"]}
    files |= {
        "1_b.nii": nifti(mask),
        "labels/1.tif": tiff(mask),
        "masks/1.tif": tiff(mask[1:2] * 255),
    }
    scans = {"for-segmentation.nii": nifti(pixels), "blank.nii": nifti(pixels * 0)}
    found = outcomes(given_files(files | scans))
    assert all(len(found.pop(name)) == 3 for name in scans)
    assert list(found.values()) == ["Skipped: It is a mask of a few labels, not a scan."] * 4


def pages(*images_and_tags):
    images = [Image.fromarray(pixels) for pixels, _ in images_and_tags]
    for image, (_, tags) in zip(images, images_and_tags, strict=True):
        image.encoderinfo = {"tiffinfo": tags}
    file = io.BytesIO()
    images[0].save(file, "TIFF", save_all=True, append_images=images[1:], **images[0].encoderinfo)
    return file.getvalue()


def test_tiff_pages_follow_their_numbers_without_the_thumbnail(tmp_path):
    numbered = [(indexed([n])[0], {ExifTags.Base.PageNumber: (n - 1, 3)}) for n in (2, 3, 1)]
    thumbnail = (RAMP[0, :4], {ExifTags.Base.NewSubfileType: 1})
    assert values(read_back(tmp_path, pages(*numbered, thumbnail))) == [1, 2, 3]


def test_tiff_pages_that_are_not_one_volume(tmp_path):
    assert "differ in size" in only_error(write(tmp_path, {"a": tiff([RAMP[0], RAMP[0].T])}))
    channels = tiff(RAMP, description="ImageJ=1.54\nimages=3\nchannels=3\n")
    assert "several channels" in only_error(write(tmp_path, {"a": channels}))


def test_slices_that_tifffile_calls_channels(tmp_path):
    content = tiff(indexed(range(5)), description="ImageJ=1.11a\nimages=5\nchannels=5\n")
    assert values(read_back(tmp_path, content)) == [0, 1, 2, 3, 4]


@pytest.mark.filterwarnings("ignore:::PIL")
def test_no_cut_leaves_fewer_tiff_pages(tmp_path):
    content = tiff(indexed([1, 2]), compression="tiff_lzw")
    for length in range(len(content)):
        [found] = outcomes(write(tmp_path, {"a": content[:length]})).values()
        assert isinstance(found, str) or found == [1, 2]
