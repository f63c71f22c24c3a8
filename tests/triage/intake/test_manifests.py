from datetime import UTC, date, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from scoring.errors import InputError
from tests.scoring.readers import dicom_files as dicom
from tests.scoring.readers.build import image_bytes, zipped
from tests.support.factories import with_token
from tests.support.manifests import HEADER, patient_ids, read, upload, workbook
from tests.support.programme import configure
from triage.audit import COMMAND_LINE
from triage.intake import folders, manifests, pipeline
from triage.models import Scan, Upload

ROW = {"file": "a.png", "patient_id": "007", "eye": "R", "date": "2024-03-25", "label": "DME"}


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "a.png,007,R,2024-03-25,DME",
        "\ufeffA study\r\n\r\nFile name;MRN;Laterality;Scan date;Diagnosis\r\n;;;;\r\n"
        "a.png; 007 ;od;25.03.2024;DME\r\n",
        HEADER + 'a.png,="007",right eye,3/25/2024 9:30 AM,DME',
        HEADER + "a.png,007,Right,25-Mar-2024,DME",
        workbook(list(ROW), ["a.png", "007", "R", datetime(2024, 3, 25, 9), "DME"]),
        workbook(["A study"], list(ROW), ["a.png", 7, "R", 20240325, "DME"], id_format="000"),
        workbook(list(ROW), list(ROW.values()), second_sheet="Notes on the study"),
    ],
    ids=range(7),
)
def test_a_row_reads_the_same_however_it_was_saved(content):
    [entry] = read(content).entries
    assert {name: entry[name] for name in ROW} == ROW


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "a,1,R,03/04/2024,", "Line 2.*could be 4 March or 3 April"),
        (HEADER + "a,1,R,25/03/2024,\nb,1,R,03/25/2024,\nc,1,R,01/02/2024,", "Line 4.*could be"),
        (HEADER + "a,1,R,25/03/24,", "four-digit year"),
        (HEADER + "a,1,R,2024-02-30,", "not a day"),
        (HEADER + "a,1,both,,", "neither right"),
        (HEADER + "a,1.23E+15,,,", "rounded by a spreadsheet"),
        (HEADER + ",1,R,,", "file is empty"),
        (HEADER.encode() + b"a,\xe5sa,,,", "CSV UTF-8"),
        ("patient_id,eye\n1,R", "no file column"),
        (workbook(list(ROW), ["a", 12345678901234567]), "rounded by a spreadsheet"),
        (HEADER + "a,1,R,2050-01-02,", "Line 2.*in the future"),
        (HEADER + "a,1,R,45376,", "day number. Format the column as dates"),
        (HEADER + "a,#REF!,,,", "spreadsheet's error"),
        ("file,patient_id,Patient ID\na,1,2", "more than one patient_id"),
        (workbook(list(ROW), ["a", datetime(2024, 3, 12)], id_format="d-mmm"), "stored as a date"),
        (workbook(list(ROW), ["a", 42.4], id_format="0000"), "number format"),
        (workbook(list(ROW), ["a", 42000], id_format="0,"), "number format"),
        (workbook(list(ROW), ["=A1", "1"]), "Line 2: the file is a formula with no saved value"),
        (workbook(["notes"], second_sheet="more"), "Sheet 1: No header.*Sheet 2: No header"),
        (workbook(list(ROW), ["a", "1"])[:900], "damaged"),
    ],
    ids=range(20),
)
def test_what_cannot_be_read_in_one_way_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(
    st.lists(st.dates(date(1950, 1, 1), date(2050, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %B %Y"]),
)
def test_a_date_is_right_or_refused(days, layout):
    text = HEADER + "".join(f"a,,,{day:{layout}},\n" for day in days)
    if layout[:5] in ("%d/%m", "%m/%d", "%d.%m") and all(day.day <= 12 for day in days):
        if any(day.day != day.month for day in days):
            with pytest.raises(InputError, match="could be"):
                read(text)
    else:
        assert [entry["date"] for entry in read(text).entries] == list(map(str, days))


@given(st.booleans(), st.integers(0), st.binary(max_size=4))
def test_a_damaged_manifest_is_read_or_refused(is_workbook, place, junk):
    whole = workbook(list(ROW), list(ROW.values())) if is_workbook else f"{HEADER}a,1,R,,".encode()
    place %= len(whole)
    try:
        found = read(whole[:place] + junk + whole[place + len(junk) :]).entries
    except InputError as error:
        found = str(error)
    assert found


FILES = ["p1/OD/1.png", "p2/OD/1.png", "p2/Ö.vol", "more.zip"]


def places(written):
    matches = manifests.match(read(f"file,eye\n{written},R"), FILES, "study")
    return [entry["file"] for entry in matches.for_files(FILES)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("p1", ["p1"]),
        (".\\P1\\od\\", ["p1/OD"]),
        ("C:\\scans\\study\\p2\\OD", ["p2/OD"]),
        ("o\u0308", ["p2/Ö.vol"]),
        ("more.zip/eye-1", ["more.zip/eye-1"]),
        ("p3/OD", []),
    ],
)
def test_a_row_finds_its_one_place(written, expected):
    assert places(written) == expected


@pytest.mark.parametrize("written", ["OD", "1.png"])
def test_a_name_that_fits_two_places_is_refused(written):
    with pytest.raises(InputError, match=r"could be p1/OD.* or p2/OD"):
        places(written)


def test_rows_fill_gaps_and_conflicts_and_strays_are_reported(admin):
    files = {"a/1.png": image_bytes(50), "a/2.png": image_bytes(60)}
    files["b.dcm"] = dicom.encoded(dicom.tomography())
    result = upload(admin, files, "a,0042,OS,2024-03-25,DME\nb.dcm,7,R,,CNV\nc,1,,,")
    stack, own = (Scan.objects.get(slices=count) for count in (2, 3))
    assert (stack.patient.identifier, stack.eye, stack.known_label) == ("0042", "L", "DME")
    assert stack.acquired_date == date(2024, 3, 25)
    assert (own.patient.identifier, own.known_label) == ("007", "")
    assert (
        "line 3 gives the patient_id '7', but the file has '007'" in result["items"][0]["message"]
    )
    assert "line 4: there is no file or folder 'c'" in result["warning"]
    assert result["needs_attention"]


@pytest.mark.parametrize(("each_image", "patients"), [(False, []), (True, ["1", "2"])])
def test_images_of_two_patients_never_become_one_volume(admin, each_image, patients):
    files = {"1.png": image_bytes(50), "2.png": image_bytes(60)}
    result = upload(admin, files, "1.png,1,,,\n2.png,2,,,", each_image=each_image)
    assert [scan.patient.identifier for scan in Scan.objects.order_by("pk")] == patients
    assert result["needs_attention"] != each_image


def test_a_bad_manifest_stores_nothing(admin):
    assert upload(admin, {"a.png": image_bytes(1)}, "a,1,R,01/02/2024,").status_code == 400
    assert not Upload.objects.exists()


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("Hospital number", "H7", "H7"),
        ("Hosp. No.", "H7", "H7"),
        ("NHS number", "943 476 5919", "943 476 5919"),
        ("Patient #", "7", "7"),
        ("ID", "0042", "0042"),
        ("Patient,MRN", "Jo Test,42", "42"),
        ("Patient,ID", "Jo Test,42", "42"),
        ("ID,Patient", "1,42", "42"),
        ("NHS no,Hospital no", "943,H7", "H7"),
        ("MRN,patient_id", "9,42", "42"),
        ("MRN,Hospital number", "42,42", "42"),
        ("ID", "1", ""),
        ("Patient,MRN", "Jo Test,", ""),
    ],
)
def test_the_id_comes_from_the_surest_column(heading, cells, expected):
    manifest = read(f"file,{heading}\na,{cells}")
    assert ([entry["patient_id"] for entry in manifest.entries], manifest.problems) == (
        [expected],
        [],
    )


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (b"file,Kennung,eye\na.png,42,R", "not used: Kennung"),
        (b"file,MRN,Hospital number\na.png,42,43", "'MRN' and 'Hospital number' could each be"),
        ("a.png,,R,,", "says whose it is"),
        ("a.png,#N/A,R,,", "says whose it is"),
        (workbook(list(ROW), ["a.png", '="P"&42']), "line 2: the patient_id is a formula"),
    ],
    ids=range(5),
)
def test_a_patient_left_unknown_needs_attention_and_can_be_named_later(admin, manifest, message):
    files = {"a.png": image_bytes(50)}
    result = upload(admin, files, manifest)
    assert (result["needs_attention"], patient_ids()) == (True, [""])
    assert message in f"{result['warning']} {result['items'][0]['message']}"
    assert not upload(admin, files, "a.png,42,,,")["needs_attention"]
    assert patient_ids() == ["42"]


def test_a_scan_with_no_row_needs_attention(admin):
    files = {"a.png": image_bytes(50), "b.png": image_bytes(60), "notes.txt": b"text"}
    result = upload(admin, files, "a.png,42,,,", each_image=True)
    assert (result["needs_attention"], patient_ids()) == (True, ["42", ""])
    [item] = [item for item in result["items"] if item["conflicts"]]
    assert (item["name"], item["message"][:6]) == ("b.png", "No row")


def test_a_part_of_a_study_with_no_row_needs_attention_though_imported_before(site, tmp_path):
    (tmp_path / "a.png").write_bytes(image_bytes(50))
    [part] = folders.split(folders.listing(tmp_path), True)
    for is_missing in (False, True):
        folders.take(
            COMMAND_LINE, site, part, "", each_image=True, missing_from_manifest=is_missing
        )
        pipeline.run_next(scan=None)
    assert [one.needs_attention for one in Upload.objects.order_by("pk")] == [False, True]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("p/1.png,42,,,", ""),
        ("p/1.png,42,,,\np/2.png,,,,", ""),
        ("p/1.png,42,,,\np/2.png,anon,,,", ""),
        ("p/1.png,42,,,\np/2.png,42,,,", "42"),
        ("p,42,,,\np/2.png,,,,DME", "42"),
    ],
)
def test_an_image_is_not_filed_under_its_neighbours_patient(admin, rows, expected):
    result = upload(admin, {"p/1.png": image_bytes(50), "p/2.png": image_bytes(60)}, rows)
    assert (result["needs_attention"], patient_ids()) == (not expected, [expected])


@pytest.mark.parametrize(
    ("own", "listed", "expected"), [("UNKNOWN", "42", "42"), ("7", "anon", "7")]
)
def test_a_placeholder_gives_way_to_a_real_id(admin, own, listed, expected):
    files = {"a.dcm": dicom.encoded(dicom.tomography(PatientID=own))}
    assert not upload(admin, files, f"a.dcm,{listed},,,")["needs_attention"]
    assert patient_ids() == [expected]


def test_a_typed_id_fills_in_for_a_placeholder_without_hiding_the_files_real_id(admin):
    files = {f"{own}/scan.dcm": dicom.encoded(dicom.tomography(PatientID=own)) for own in "07"}
    file = SimpleUploadedFile("study.zip", zipped(files))
    with_token(admin).post("/api/v1/uploads/", {"file": file, "patient_id": "42"})
    pipeline.run_next(scan=None)
    assert (set(patient_ids()), Upload.objects.get().needs_attention) == ({"42"}, False)


@pytest.mark.parametrize(("zone", "is_accepted"), [("UTC", False), ("Pacific/Auckland", True)])
def test_the_future_is_by_the_sites_clock(admin, site, monkeypatch, zone, is_accepted):
    configure(site, time_zone=zone)
    monkeypatch.setattr(timezone, "now", lambda: datetime(2024, 3, 24, 20, tzinfo=UTC))
    upload(admin, {"a.png": image_bytes(1)}, "a,1,R,2024-03-25,")
    assert Upload.objects.exists() == is_accepted


def test_a_row_replaces_a_files_date_that_is_in_the_future(admin):
    files = {"a.dcm": dicom.encoded(dicom.tomography(AcquisitionDateTime="20990101120000"))}
    assert not upload(admin, files, "a.dcm,,,2024-03-25,")["needs_attention"]
    assert Scan.objects.get().acquired_date == date(2024, 3, 25)
