"""Heidelberg .vol and E2E, and Topcon .fda."""

import struct
from datetime import datetime

import numpy as np
import pytest

from scoring.readers import read
from scoring.volume import Spacing
from tests.scoring.readers.build import indexed, only_error, only_volume, outcomes, values, write
from tests.scoring.readers.device_files import e2e, e2e_patient, e2e_series, fda, raster, vol


@pytest.fixture
def saved(tmp_path):
    return lambda content: write(tmp_path, {"stored": content}) / "stored"


def test_real_vol_files(data):
    circle, line = (each.volume for each in read(data / "vol"))
    assert (circle.non_macular, line.non_macular) == (True, False)
    assert (line.pixels.shape, line.eye, line.identity.patient_id) == ((1, 496, 768), "R", "01234")
    assert line.acquired_at == datetime(2017, 1, 11, 15, 23, 7)
    assert line.spacing.row_mm == pytest.approx(0.00387, rel=0.01)
    assert (line.localizer.slice_lines, circle.localizer.slice_lines) == (((0, 384, 768, 384),), ())


def test_a_real_vol_file_has_the_contrast_of_an_export(data):
    export = only_volume(data / "heyex-xml/NORMAL/healthy-1").pixels[24]
    line = only_volume(data / "vol/line.vol").pixels[0]
    assert np.percentile(line, 90) == pytest.approx(np.percentile(export, 90), abs=20)


def test_margins_are_black_and_the_curve_is_logarithmic(saved):
    floats = np.array([[[np.finfo("f4").max, np.nan, np.inf, -1, 0.01, 1.5]]], "<f4")
    assert only_volume(saved(vol(floats))).pixels.ravel().tolist() == [0, 0, 0, 0, 114, 255]
    codes = np.array([[[0xFFFF, 0, 56 << 10 | 287]]], "<u2")  # the last is 0.01
    assert only_volume(saved(e2e(e2e_series(codes)))).pixels.ravel().tolist() == [0, 0, 114]


def test_slices_stored_out_of_order(saved):
    numbers = [2, 4, 1, 3]
    volume = only_volume(saved(vol(indexed(numbers), lines=[*map(raster, numbers)])))
    assert values(volume) == [1, 2, 3, 4]
    assert [line[1] for line in volume.localizer.slice_lines] == [550, 540, 530, 520]
    assert values(only_volume(saved(e2e(e2e_series(numbers=numbers))))) == [1, 2, 3, 4]


def test_a_radial_scan_has_no_slice_spacing(saved):
    lines = [(0, 3, 6, 3), (1, 1, 5, 5), (3, 0, 3, 6)]
    for content in (vol(lines=lines, pattern=5), fda(mode=3)):
        volume = only_volume(saved(content))
        assert (values(volume), volume.spacing.slice_mm) == ([1, 2, 3], None)


def test_slices_beyond_those_declared_are_not_dropped(saved):
    for build in (vol, fda):
        assert "holds more" in only_error(saved(build(declared=(2, 12, 16))))


@pytest.mark.parametrize(
    "content",
    [
        vol(pattern=2),
        e2e(e2e_series(pattern=2)),
        e2e(e2e_series(structure="Cornea")),
        fda(mode=1),
        fda(fixation=1),
        fda().replace(b"FOCTFDA", b"FOCTFAA"),
    ],
    ids=range(6),
)
def test_other_than_the_macula(saved, content):
    assert only_volume(saved(content)).non_macular


@pytest.mark.parametrize("prefix", [b"", b"E2EMultipleVolumeFile".ljust(64, b"\0")], ids=len)
def test_each_e2e_series_has_its_own_patient_and_eye(saved, prefix):
    content = e2e(
        e2e_patient(1, b"A"),
        e2e_series(indexed([1, 2]), eye=b"R"),
        e2e_series(indexed([3, 4]), series=2, eye=b"L"),
        e2e_series(indexed([5]), series=3, eye=None),
        e2e_series(indexed([6, 7]), patient=2),
        e2e_series(indexed([8, 9]), patient=3, eye=b"L"),
        e2e_patient(2, b"B"),
    )
    volumes = [each.volume for each in read(saved(prefix + content))]
    assert [(values(each), each.identity.patient_id, each.eye) for each in volumes] == [
        ([1, 2], "A", "R"),
        ([3, 4], "A", "L"),
        ([5], "A", None),
        ([6, 7], "B", "R"),
        ([8, 9], None, "L"),
    ]


def test_every_e2e_series_is_accounted_for(saved):
    content = e2e(
        e2e_series(numbers=[1, 3]),
        e2e_series(indexed([1])[:0], series=2),
        e2e_series(series=3),
    )
    found = outcomes(saved(content))
    assert "Slice 2 is missing" in found["#1"]
    assert found["#2"].startswith("Skipped")
    assert found["#3"] == [1, 2, 3]


def test_e2e_spacing_is_not_invented(saved):
    assert only_volume(saved(e2e())).spacing == Spacing(row_mm=0.0039)


def test_e2e_directories_that_loop(saved):
    content = bytearray(e2e())
    struct.pack_into("<I", content, 88 + 44, 88)
    assert "damaged" in only_error(saved(content))


def test_fda_localizer_and_device(saved):
    volume = only_volume(saved(fda()))
    assert (volume.device, volume.localizer.pixels[0, 0]) == ("Topcon Triton", 99)
    assert volume.localizer.slice_lines == ((2, 4, 18, 4), (2, 10, 18, 10), (2, 16, 18, 16))


def test_fda_motion_frames_are_not_taken_for_the_scan(saved):
    assert "no OCT B-scans" in only_error(saved(fda(without=[b"@IMG_JPEG"])))


def test_an_fda_file_without_its_details(saved):
    details = [b"@PATIENT_INFO_02", b"@CAPTURE_INFO_02", b"@PARAM_SCAN_04"]
    volume = only_volume(saved(fda(without=details)))
    assert (volume.identity.patient_id, volume.eye, volume.acquired_at) == (None, None, None)
    assert (values(volume), volume.spacing) == ([1, 2, 3], Spacing())


def test_a_vol_raster_without_lines_has_the_headers_spacing(saved):
    volume = only_volume(saved(vol(lines=[(0, 0, 0, 0)] * 3)))
    assert (values(volume), volume.spacing.slice_mm) == ([1, 2, 3], 0.125)
