"""Heidelberg .vol and E2E, and Topcon .fda and .fds."""

import struct
from datetime import datetime

import numpy as np
import pytest

from scoring.phantom import Finding, generate_eye
from scoring.readers import read
from scoring.volume import Spacing
from tests.scoring.readers.build import indexed, only_error, only_volume, outcomes, values, write
from tests.scoring.readers.device_files import (
    FUNDUS,
    e2e,
    e2e_alignment,
    e2e_flow,
    e2e_patient,
    e2e_series,
    fda,
    fds,
    linear,
    raster,
    vol,
)

RADIALS = [(0, 3, 6, 3), (1, 1, 5, 5)]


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
    for build in (vol, fda, fds):
        assert "holds more" in only_error(saved(build(declared=(2, 12, 16))))


@pytest.mark.parametrize(
    "content",
    [
        vol(pattern=2),
        vol(pattern=6),
        vol(lines=[*RADIALS, (1, 3, 3, 3)], pattern=5),
        vol(lines=[*RADIALS, (1, 3, 1, 3)], pattern=0),
        e2e(e2e_series(circles=[1])),
        e2e(e2e_series(circles=[3])),
        e2e(e2e_series(structure="Cornea")),
        fda(mode=1),
        fda(fixation=1),
        fda(fixation=15),
        fds(fixation=1),
        fda(kind=b"FAA"),
    ],
    ids=lambda _: "",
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


@pytest.mark.parametrize("fixation", [0, 2, 3], ids=["centre", "macula", "wide"])
def test_topcon_fixations_that_show_the_macula(saved, fixation):
    assert not only_volume(saved(fda(fixation=fixation))).non_macular


@pytest.mark.parametrize(
    ("slices", "mode", "traced", "is_part"),
    [(3, 2, 3, False), (3, 2, 128, True), (1, 2, 0, True), (1, 0, 1, False)],
)
def test_a_topcon_cube_that_has_lost_slices_is_uncounted(saved, slices, mode, traced, is_part):
    lines = {b"@CONTOUR_INFO": struct.pack("<20sH3I", b"RETINA_1", 0, 16, traced, 0)}
    content = fda(indexed(range(slices)), mode=mode, more=lines)
    assert only_volume(saved(content)).uncounted == is_part


def test_real_topcon_files(data):
    compressed, plain = (each.volume for each in read(data / "device-files"))
    assert (compressed.pixels.shape, plain.pixels.shape) == ((1, 650, 512), (4, 3, 2))
    assert plain.pixels[0, 0].tolist() == [18417 >> 8, 18857 >> 8]
    assert plain.localizer.pixels.shape == (3, 2)
    assert (compressed.uncounted, compressed.spacing.slice_mm) == (True, 6 / 128)
    for volume in (compressed, plain):
        assert (volume.eye, volume.identity.patient_id, volume.non_macular) == ("L", "1", False)
        assert volume.acquired_at == datetime(2010, 7, 9, 9, 23, 36)
        assert (volume.device, volume.spacing.row_mm) == ("Topcon 3DOCT-1000MK2", 0.0035)


@pytest.mark.parametrize("name", ["fda_minimized.fda", "fds_minimized.fds"])
def test_a_real_topcon_file_with_its_fixation_moved_to_the_disc(saved, data, name):
    content = (data / "device-files" / name).read_bytes()
    assert only_volume(saved(content.replace(b"\3\x1a\n\2", b"\3\x1a\n\1"))).non_macular


def test_older_topcon_chunks(saved):
    older = {
        b"@HW_INFO_01": struct.pack("16s60x", b"3D OCT-1000"),
        b"@CAPTURE_INFO": struct.pack("<B6H", 1, 2008, 3, 4, 9, 5, 7),
        b"@PARAM_SCAN_02": struct.pack("<B5I7dB", 2, 9, 2, 0, 0, 0, 0.2, 0.375, 3.9, *[0] * 5),
    }
    newer = [b"@HW_INFO_03", b"@CAPTURE_INFO_02", b"@PARAM_SCAN_04"]
    volume = only_volume(saved(fda(without=newer, more=older)))
    assert (volume.eye, volume.acquired_at) == ("L", datetime(2008, 3, 4, 9, 5, 7))
    assert (volume.device, volume.spacing) == ("Topcon 3D OCT-1000", Spacing(0.0039, 0.0125, 0.125))
    assert values(only_volume(saved(fds(indexed([1, 255]), version=2)))) == [1, 255]


@pytest.mark.parametrize("content", [fds(), fda(fundus=np.dstack([FUNDUS] * 3))], ids=len)
def test_a_topcon_localizer_that_is_stored_as_colour(saved, content):
    localizer = only_volume(saved(content)).localizer
    assert np.array_equal(localizer.pixels, FUNDUS)
    assert localizer.slice_lines[1] == (2, 10, 18, 10)


NO_SLICES = indexed([1])[:0]
TOPCON_FLOW = {b"@IMG_ANGIOGRAPHY_02": bytes(99)}


@pytest.mark.parametrize(
    "content",
    [
        fda(without=[b"@IMG_JPEG", b"@IMG_MOT_COMP_03"]),
        fda(NO_SLICES, without=[b"@IMG_MOT_COMP_03"]),
        fda(without=[b"@IMG_JPEG", b"@IMG_MOT_COMP_03"], more=TOPCON_FLOW),
        e2e(e2e_series(NO_SLICES), e2e_flow()),
    ],
    ids=lambda _: "",
)
def test_photographs_and_angiography_alone_are_skipped(saved, content):
    assert outcomes(saved(content))[""].startswith("Skipped")


def test_angiography_inside_a_scans_file_is_left_out(saved):
    for content in (fda(more=TOPCON_FLOW), e2e(e2e_series(), e2e_flow())):
        assert values(only_volume(saved(content))) == [1, 2, 3]


@pytest.mark.parametrize(
    "content",
    [
        fda(without=[b"@IMG_MOT_COMP_03"]).replace(b"@IMG_JPEG", b"@IMG_NEXT"),
        fda(declared=(0, 12, 16), without=[b"@IMG_MOT_COMP_03"]),
        e2e([record for record in e2e_series() if record[1] != 2**30 or record[0][3] < 0]),
    ],
    ids=lambda _: "",
)
def test_a_scan_whose_slices_cannot_be_read_is_not_skipped(saved, content):
    assert only_error(saved(content))


@pytest.fixture(scope="module")
def structure_and_flow():
    pixels = generate_eye(1, Finding.CYSTS, slices=3).pixels
    speckle = np.random.default_rng(0).random(pixels.shape, np.float32)
    return pixels, speckle**8 * (pixels > np.percentile(pixels, 75))


def test_an_angiography_vol_is_skipped_under_any_name(given_files, structure_and_flow):
    pixels, flow = structure_and_flow
    found = outcomes(given_files({"a.vol": vol(pixels), "b.vol": vol(flow), "c_Angio": vol(flow)}))
    assert len(found.pop("a.vol")) == 3
    assert [each[:7] for each in found.values()] == ["Skipped"] * 2


def test_an_angiography_vol_is_known_by_its_name_beside_its_scan(given_files):
    found = outcomes(given_files({"7_0.vol": vol(), "7_0_Angio.vol": vol(indexed([7, 8, 9]))}))
    assert (found["7_0.vol"], found["7_0_Angio.vol"][:7]) == ([1, 2, 3], "Skipped")


def test_a_structural_vol_is_never_taken_for_angiography(tmp_path, structure_and_flow):
    pixels, _ = structure_and_flow
    noise = np.random.default_rng(0).integers(0, 256, pixels.shape, np.uint8)
    files = {"Di_Angio.vol": vol(pixels), "blink": vol(linear(pixels) * 0), "noise": vol(noise)}
    files["Di.vol"] = vol(pixels, eye=b"OS")
    assert [len(each) for each in outcomes(write(tmp_path, files)).values()] == [3] * 4


@pytest.mark.parametrize(
    ("alignment", "spot"),
    [
        ({"y_shift": 3}, (3, 12)),
        ({"x_shift": -2, "y_shift": -1}, (7, 14)),
        ({"shear": np.arctan(2 / 4.5)}, (4, 12)),
        ({"scale": 4.5 / 3.5}, (6, 11)),
        ({"y_shift": np.nan}, (6, 12)),
        ({"y_shift": 1e9}, (6, 12)),
    ],
)
def test_each_e2e_slice_is_aligned_by_its_own_record(saved, alignment, spot):
    pixels = indexed([0, 0, 0])
    pixels[:, 6, 12] = 200
    content = e2e(e2e_alignment(2, y_shift=5), e2e_series(pixels), e2e_alignment(2, **alignment))
    first, second, third = only_volume(saved(content)).pixels
    assert np.array_equal([first, third], pixels[:2])
    assert second[spot] == pytest.approx(200, abs=1)


def test_e2e_slices_that_start_late_with_no_count(saved):
    def from_number(first):
        return saved(e2e(e2e_series(numbers=[first, first + 1], declared=(0, 12, 16))))

    assert values(only_volume(from_number(2))) == [2, 3]
    assert "Slices 1 to 43 are missing" in only_error(from_number(44))
