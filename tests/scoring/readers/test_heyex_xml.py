from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pytest

from scoring.heyex_writer import write_export
from scoring.readers import read
from scoring.volume import ZONES, Identity, Spacing
from tests.scoring.eyes import phantom
from tests.scoring.readers.build import (
    edited,
    export,
    image_bytes,
    image_name,
    only_error,
    only_volume,
    outcomes,
    patient,
    point,
    raster,
    series,
    values,
    with_grid,
    write,
)

RADIALS_AND_CIRCLE = [(1, 4, 7, 4), (4, 1, 4, 7), (2, 4, 4, 4)]


def ends(x0, y0, x1, y1):
    return point("Start", x0, y0) + point("End", x1, y1)


def test_reads_everything_that_an_export_says(given_files):
    volume = only_volume(given_files(export()))
    assert values(volume) == [1, 2, 3]
    assert volume.pixels.shape == (3, 12, 16)
    assert volume.identity == Identity("007", "Doe, Jo", date(1950, 3, 4))
    assert volume.eye == "R"
    assert volume.spacing == Spacing(0.0039, 0.0125, 0.125)
    assert volume.acquired_at == datetime(2024, 3, 4, 9, 5, 7)
    assert volume.device == "Heidelberg Spectralis"
    assert volume.localizer.pixels.shape == (20, 20)
    assert volume.localizer.slice_lines[0] == pytest.approx((80, 550, 560, 550))
    assert not volume.non_macular


@pytest.mark.parametrize("shown", [np.asarray, np.invert])
def test_either_display_mode_gives_white_on_black(tmp_path, shown):
    eye = phantom(0)[0]
    write_export(replace(eye, pixels=shown(eye.pixels[:3]), localizer=None), tmp_path)
    assert np.array_equal(only_volume(tmp_path).pixels, eye.pixels[:3])


def test_the_devices_grid_is_in_micrometres_and_unmeasured_zones_are_missing(given_files):
    files = with_grid(export(), C0="0.271", N1="0,33", N2="0.000", S1="", S2="3.4e38", T1="nan")
    expected = dict.fromkeys(ZONES) | {"C0": 271, "N1": 330}
    assert only_volume(given_files(files)).device_thickness == expected


def test_a_grid_of_another_size_is_not_taken_for_etdrs(given_files):
    files = with_grid(export(), ("1.00", "2.22", "3.45"), C0="0.271", N1="0.33")
    assert only_volume(given_files(files)).device_thickness is None


def test_the_real_eyes_have_all_nine_zones(data):
    grids = [each.volume.device_thickness for each in read(data / "heyex-xml")]
    assert len(grids) == 3
    assert all(150 < grid[zone] < 500 for grid in grids for zone in ZONES)


def test_an_xml_file_named_alone_finds_its_images(tmp_path):
    assert outcomes(write(tmp_path, export()) / "export.xml") == {"": [1, 2, 3]}


def test_each_series_keeps_its_own_patient_and_eye(given_files):
    both = patient(series(eye="R"), series(eye="L", key=1), series(eye=None, key=2))
    other = patient(series(eye="L", key=3), patient_id=None, name="Roe")
    found = [
        (each.name, each.volume.identity.patient_id, each.volume.eye, values(each.volume)[0])
        for each in read(given_files(export(both, other)))
    ]
    assert found == [
        ("export.xml#1", "007", "R", 1),
        ("export.xml#2", "007", "L", 51),
        ("export.xml#3", "007", None, 101),
        ("export.xml#4", None, "L", 151),
    ]


def test_two_exports_share_a_folder(given_files):
    second = export(patient(series(key=1)))
    second["second.xml"] = second.pop("export.xml")
    assert outcomes(given_files(export() | second), each_image=True) == {
        "export.xml": [1, 2, 3],
        "second.xml": [51, 52, 53],
    }


@pytest.mark.parametrize(
    "files",
    [
        export(patient(series([], declared=4))),
        edited(export(), "<Type>OCT</Type>", "<Type>?CT</Type>"),
    ],
)
def test_a_series_that_lost_its_slices_is_not_taken_for_a_photograph(tmp_path, files):
    assert "no OCT B-scans" in only_error(write(tmp_path, files))


def test_a_series_of_angiography_is_skipped(given_files):
    found = outcomes(given_files(edited(export(), "<Type>OCT</Type>", "<Type>OCTA</Type>")))
    assert [each[:7] for each in found.values()] == ["Skipped"]


@pytest.mark.parametrize("localizer", [True, False])
@pytest.mark.parametrize("numbers", [[44, 45, 46], [1, 2, 4]])
def test_an_export_of_chosen_slices_is_refused(tmp_path, numbers, localizer):
    files = export(patient(series(numbers, localizer=localizer)))
    assert "missing" in only_error(write(tmp_path, files))


def test_an_export_with_no_count_says_so(tmp_path):
    assert not only_volume(write(tmp_path, export())).uncounted
    assert only_volume(write(tmp_path, edited(export(), "NumImages", "Other"))).uncounted


def test_a_bad_series_does_not_stop_the_next(given_files):
    files = export(patient(series(), series([], key=1), series(key=2)))
    del files[image_name(2)]
    fundus_only, whole, missing = outcomes(given_files(files)).values()
    assert f"Slice 2 is missing: {image_name(2)}" in missing
    assert fundus_only.startswith("Skipped")
    assert whole == [101, 102, 103]


@pytest.mark.parametrize(("mark", "eye"), [("L", None), ("?", None), ("OD", "R"), ("", "R")])
def test_the_eye_is_known_only_if_all_marks_agree(tmp_path, mark, eye):
    files = edited(export(), "<Laterality>R", f"<Laterality>{mark}", 1)
    assert only_volume(write(tmp_path, files)).eye == eye


def test_slices_listed_out_of_order(tmp_path):
    files = export(patient(series([10, 2, 1, 7, 3, 9, 4, 8, 5, 6], place=lambda _: "")))
    assert values(only_volume(write(tmp_path, files))) == list(range(1, 11))


def test_slices_acquired_out_of_order_follow_their_lines(tmp_path):
    files = export(patient(series(place=lambda number: raster({1: 1, 2: 3, 3: 2}[number]))))
    volume = only_volume(write(tmp_path, files))
    assert values(volume) == [1, 3, 2]
    assert [line[1] for line in volume.localizer.slice_lines] == pytest.approx([550, 540, 530])


@pytest.mark.parametrize("missing", [1, 17, 31])
def test_a_declared_slice_that_is_not_listed(given_files, missing):
    numbers = [number for number in range(1, 32) if number != missing]
    files = export(patient(series(numbers, declared=32)))
    assert f"Slice {missing} is missing" in only_error(given_files(files))


@pytest.mark.parametrize("declared", [3, 4])
def test_uneven_spacing_and_no_localizer(tmp_path, declared):
    uneven = series(place=lambda number: raster(number**2), localizer=False, declared=declared)
    volume = only_volume(write(tmp_path, export(patient(uneven))))
    assert (values(volume), volume.localizer, volume.spacing.slice_mm) == ([1, 2, 3], None, 0.5)


def test_a_damaged_localizer_does_not_cost_the_scan(tmp_path):
    volume = only_volume(write(tmp_path, export() | {image_name(0): b""}))
    assert (values(volume), volume.localizer) == ([1, 2, 3], None)


def test_a_radial_scan_has_no_slice_spacing(tmp_path):
    def spoke(number):
        x, y = 3 * np.cos(number), 3 * np.sin(number)
        return point("Start", 4 - x, 4 - y) + point("End", 4 + x, 4 + y)

    volume = only_volume(write(tmp_path, export(patient(series(place=spoke)))))
    assert (values(volume), volume.spacing.slice_mm, volume.non_macular) == ([1, 2, 3], None, False)
    assert len(volume.localizer.slice_lines) == 3


@pytest.mark.parametrize(
    "files",
    [
        export(patient(series([1], place=lambda _: point("Start", 1, 4) + point("Center", 3, 4)))),
        edited(export(), "<Type>Volume", "<Type>ONH-RC"),
        export(patient(series(place=lambda number: ends(*RADIALS_AND_CIRCLE[number - 1])))),
    ],
)
def test_scans_of_the_disc_are_not_macular(tmp_path, files):
    assert only_volume(write(tmp_path, files)).non_macular


@pytest.mark.parametrize(
    ("scale", "row_mm"),
    [
        ("0,0039", 0.0039),
        ("3.9E-3", 0.0039),
        *((bad, None) for bad in ("", "0", "-1", "39", "nan")),
    ],
)
def test_absurd_spacing_is_unknown(tmp_path, scale, row_mm):
    files = edited(export(), "0.0039", scale)
    assert only_volume(write(tmp_path, files)).spacing.row_mm == row_mm


@pytest.mark.parametrize("encoding", ["utf-8", "ISO-8859-1", "windows-1252", "utf-16"])
def test_names_keep_their_letters(given_files, encoding):
    files = export(
        patient(series(), patient_id="Å-01", name="Åkerström Hägg"),
        prologue=f'<?xml version="1.0" encoding="{encoding}"?>',
        encoding=encoding,
    )
    identity = only_volume(given_files(files)).identity
    assert (identity.patient_id, identity.name) == ("Å-01", "Åkerström Hägg, Jo")


def test_text_in_an_undeclared_encoding_is_refused_with_the_cause(tmp_path):
    files = export(patient(series(), name="Åberg"), encoding="latin-1")
    assert "encoding" in only_error(write(tmp_path, files) / "export.xml")


def test_image_names_match_in_any_case(given_files):
    files = {name.lower(): content for name, content in export().items()}
    assert values(only_volume(given_files(files))) == [1, 2, 3]


@pytest.mark.parametrize("entity", ['"aaaa"', 'SYSTEM "note.txt"'])
def test_entities_are_refused(tmp_path, entity):
    files = export(
        patient(series(), name="&a;"), prologue=f"<!DOCTYPE HEDX [<!ENTITY a {entity}>]>"
    )
    assert "entities" in only_error(write(tmp_path, files) / "export.xml")


@pytest.mark.parametrize("url", ["../other.png", "..\\other.png", "{}/other.png", "stored"])
def test_images_are_never_taken_from_elsewhere(tmp_path, url):
    files = edited(export(), f"file:///C:\\My Export\\{image_name(2)}", url.format(tmp_path))
    write(tmp_path, {"other.png": image_bytes(9), "eye/stored": image_bytes(9)})
    assert only_error(write(tmp_path / "eye", files) / "export.xml").startswith("Slice 2 ")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<Width>16", "<Width>2000000000", "declares B-scans of 2000000000x12"),
        ("<NumImages>4", "<NumImages>2000000000", "declares 2000000000 images"),
        (image_name(2), image_name(1), "same image file"),
        ("</BODY></HEDX>", "", "cut short"),
        ("<Type>OCT</Type>", "", "not marked as an OCT image"),
        ("</BODY>", "<Series/></BODY>", "no patient's study"),
    ],
)
def test_an_export_that_contradicts_itself(tmp_path, old, new, cause):
    assert cause in only_error(write(tmp_path, edited(export(), old, new, 1)) / "export.xml")


@pytest.mark.parametrize("each_image", [False, True])
def test_the_images_of_a_broken_export_are_refused_with_it(given_files, each_image):
    path = given_files(edited(export(), "</HEDX>", ""))
    assert "were not read: 4" in only_error(path, each_image=each_image)


def test_real_exports(data):
    amd, healthy_1, healthy_2 = (each.volume for each in read(data / "heyex-xml"))
    for volume in (amd, healthy_1, healthy_2):
        assert (volume.pixels.shape, volume.eye) == ((49, 496, 512), "R")
        assert volume.spacing.slice_mm == pytest.approx(0.122, abs=0.004)
        assert len(volume.localizer.slice_lines) == 49
    assert healthy_1.identity.patient_id is None
    assert amd.identity.patient_id == healthy_2.identity.patient_id
    assert amd.identity != healthy_2.identity
