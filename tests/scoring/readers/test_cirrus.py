"""Zeiss Cirrus .img cubes and the files that come with them."""

from dataclasses import astuple
from datetime import datetime

import numpy as np
import pytest

from scoring.readers.walk import read_stored
from scoring.volume import Identity
from tests.scoring.readers.build import only_error, only_volume, outcomes, write
from tests.scoring.readers.device_files import cirrus

CUBE = np.random.default_rng(0).integers(0, 256, (4, 1024, 200), np.uint8)
[(NAME, CONTENT)] = cirrus(CUBE).items()


def test_reads_everything_that_the_name_says(given_files):
    volume = only_volume(given_files(cirrus(CUBE)))
    assert np.array_equal(volume.pixels, CUBE)
    assert (volume.identity, volume.eye, volume.non_macular) == (Identity("007"), "R", False)
    assert (volume.acquired_at, volume.device) == (datetime(2024, 3, 4, 9, 5, 7), "Zeiss Cirrus")
    assert astuple(volume.spacing) == pytest.approx((0.001955, 0.03015, 2), rel=1e-3)


def test_an_upload_is_read_by_the_name_that_it_came_with(tmp_path):
    [found] = read_stored(write(tmp_path, {"stored": CONTENT}) / "stored", NAME, "", False)
    assert np.array_equal(found.volume.pixels, CUBE)


@pytest.mark.parametrize(
    ("start", "patient_id"),
    [
        ("PCZMI123_", "CZMI123"),
        ("PP1_OD_", "P1_OD"),
        *((renamed, None) for renamed in ("", "P_", "330_", "month1_P7_", "Patient7_")),
    ],
)
def test_the_id_is_what_follows_the_exports_p(tmp_path, start, patient_id):
    volume = only_volume(write(tmp_path, cirrus(CUBE, patient=start, eye="OS")))
    assert (volume.identity.patient_id, volume.eye) == (patient_id, "L")


@pytest.mark.parametrize(
    ("old", "new"), [(" ", "_"), (" ", ""), (".img", " (1).IMG"), ("cube_z", "cube_raw")]
)
def test_names_as_other_programs_leave_them(tmp_path, old, new):
    volume = only_volume(write(tmp_path, {NAME.replace(old, new): CONTENT}))
    assert (volume.pixels.shape, volume.identity.patient_id) == (CUBE.shape, "007")


def test_a_date_that_is_not_month_first_is_unknown(tmp_path):
    files = {NAME.replace("3-4-2024", "14-4-2024"): CONTENT}
    assert only_volume(write(tmp_path, files)).acquired_at is None


@pytest.mark.parametrize("region", ["Optic Disc", "Anterior Segment"])
def test_other_than_the_macula(tmp_path, region):
    assert only_volume(write(tmp_path, cirrus(CUBE, region=region))).non_macular


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (NAME, CONTENT[: len(CONTENT) // 2], "slice 3 is missing"),
        (NAME, CONTENT[:-1], "cut short"),
        (NAME, CONTENT * 2, "holds more"),
        (NAME.replace("200x4", "9999x9999"), CONTENT, "limit"),
        (NAME.replace("200x4", "0x0"), CONTENT, "no pixels"),
        (NAME.replace("Macular Cube 200x4", "Angiography 6x6 mm"), CONTENT, "gives no size"),
        (NAME.replace("cube_z", "lineEnhanced"), CONTENT, "gives no size"),
        ("scan.img", CONTENT, "under that name"),
    ],
    ids=lambda _: "",
)
def test_a_size_is_never_guessed(given_files, name, content, cause):
    assert cause in only_error(given_files({name: content}))


def test_an_export_gives_one_scan_for_each_acquisition(given_files):
    others = ["cube_raw.img", "hidef.img", "noise.img", "FlowCube_z.img", "lslo.bin", "iris.bin"]
    files = cirrus(CUBE) | cirrus(CUBE, eye="OS", content="cube_raw.img")
    found = outcomes(given_files(files | {NAME.replace("cube_z.img", x): b"\1" for x in others}))
    assert [len(found.pop(name)) for name in files] == [4, 4]
    assert [each[:7] for each in found.values()] == ["Skipped"] * len(others)


def test_the_raw_cube_is_read_if_the_corrected_one_is_cut_short(tmp_path):
    files = {NAME: CONTENT[:-1]} | cirrus(CUBE, content="cube_raw.img")
    refused, scan = outcomes(write(tmp_path, files)).values()
    assert ("cut short" in refused, len(scan)) == (True, 4)
