"""The faults that OCT readers are known for, tried on every format that could have them."""

import struct
import subprocess
import sys
import tracemalloc
from dataclasses import astuple, replace
from datetime import date, datetime

import numpy as np
import pytest

from scoring.phantom import Finding, generate_eye
from scoring.readers import limits
from scoring.volume import Identity, Spacing
from tests.scoring.readers import dicom_files as dicom
from tests.scoring.readers.build import (
    export,
    indexed,
    only_error,
    only_volume,
    outcomes,
    values,
    write,
)
from tests.scoring.readers.device_files import SPACING, e2e, e2e_patient, e2e_series, fda, fds, vol
from tests.scoring.readers.forms import FORMS, WITH_SPACING
from tests.scoring.readers.research_files import metaimage, nifti, tiff

EVERY_LEVEL = np.random.default_rng(0).permutation(np.arange(12 * 20 * 30).astype(np.uint8))
NOISE = EVERY_LEVEL.reshape(12, 20, 30)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_slices_in_the_same_order(given_files, form):
    assert np.array_equal(only_volume(given_files(FORMS[form](NOISE))).pixels, NOISE)


def test_every_form_in_one_folder_under_the_wrong_extension(given_files):
    files = {}
    for number, form in enumerate(FORMS):
        if list(own := FORMS[form](indexed([number, number + 1, 255]))) in (["scan"], ["oct.mha"]):
            files[f"{number}.{('png', 'xml', 'dcm', 'zip')[number % 4]}"] = own.popitem()[1]
    numbers = {name: int(name.split(".")[0]) for name in files}
    assert len(files) > 12
    assert outcomes(given_files(files)) == {name: [n, n + 1, 255] for name, n in numbers.items()}


@pytest.fixture(scope="module")
def scorer():
    from scoring.scorer import Scorer

    return Scorer()


def assert_alike_in_every_form(folder, scorer, pixels, spacing):
    bands, assessed = set(), {}
    for number, form in enumerate(FORMS):
        volume = only_volume(write(folder / str(number), FORMS[form](pixels, astuple(spacing))))
        assert np.array_equal(volume.pixels, pixels), form
        # Pixels and spacing are all that the model sees, so equal ones need scoring only once.
        key = tuple(mm and round(mm, 6) for mm in astuple(volume.spacing))
        if key not in assessed:
            assessed[key] = scorer.assess(volume, maps=False)
        bands.add(assessed[key].band)
    assert len(bands) == 1, assessed


def test_a_generated_eye_has_one_band(tmp_path, scorer):
    eye = generate_eye(1, Finding.CYSTS, slices=3)
    assert_alike_in_every_form(tmp_path, scorer, eye.pixels, eye.spacing)


@pytest.mark.parametrize("name", ["AMD/amd-1", "NORMAL/healthy-1"])
def test_a_real_eye_has_one_band(tmp_path, scorer, data, name):
    eye = only_volume(data / "heyex-xml" / name)
    # Across the whole eye: only a format with spacing can tell that a part is off centre.
    sparse = replace(eye.spacing, slice_mm=12 * eye.spacing.slice_mm)
    assert_alike_in_every_form(tmp_path, scorer, eye.pixels[::12], sparse)


@pytest.mark.parametrize("form", WITH_SPACING)
def test_spacing_is_read_unless_it_is_absurd(tmp_path, form):
    spacing = only_volume(write(tmp_path, FORMS[form](NOISE))).spacing
    assert astuple(spacing) == pytest.approx(SPACING)
    assert only_volume(write(tmp_path, FORMS[form](NOISE, (50, 50, 900)))).spacing == Spacing()


@pytest.mark.parametrize("form", ["DICOM", "DICOM, a file a slice", ".vol", "E2E", ".fda", ".fds"])
def test_patient_eye_and_time(tmp_path, form):
    volume = only_volume(write(tmp_path, FORMS[form](indexed())))
    name = None if form == ".vol" else "Doe, Jo"
    assert volume.identity == Identity("007", name, date(1950, 3, 4))
    assert (volume.eye, volume.acquired_at) == ("R", datetime(2024, 3, 4, 9, 5, 7))
    assert not volume.non_macular


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_names_and_ids_keep_their_letters(tmp_path, encoding):
    text = "Åström-Wähä".encode(encoding)
    declared = {"utf-8": "ISO_IR 192", "latin-1": "ISO_IR 100"}[encoding]
    files = dicom.named(
        dicom.tomography(PatientID=text, PatientName=text + b"^Jo", SpecificCharacterSet=charset)
        for charset in (declared, None)
    )
    files["e2e"] = e2e(e2e_patient(patient_id=text, last=text), e2e_series())
    files |= {"fda": fda(patient_id=text, last=text), "vol": vol(patient_id=text)}
    for name in files:
        identity = only_volume(write(tmp_path, files) / name).identity
        assert identity.patient_id == "Åström-Wähä"
        assert identity.name == (None if name == "vol" else "Åström-Wähä, Jo")


def test_a_missing_eye_is_not_taken_from_the_name_or_a_neighbour(tmp_path):
    files = {
        "OD.vol": vol(eye=b""),
        "OD.e2e": e2e(e2e_patient(), e2e_series(eye=None)),
        "OD.fda": fda(eye=9),
        "OD.dcm": dicom.encoded(dicom.tomography(ImageLaterality=None)),
        "OD.nii": nifti(indexed()),
        "OD.tif": tiff(indexed()),
    }
    write(tmp_path, files | {"left.vol": vol(eye=b"OS"), "left.fda": fda(eye=1)})
    assert {only_volume(tmp_path / name).eye for name in files} == {None}
    assert {only_volume(tmp_path / name).eye for name in ("left.vol", "left.fda")} == {"L"}


THIRTY, DECLARED = indexed(range(1, 31)), (31, 12, 16)
ALL_BUT_7 = [number for number in range(1, 32) if number != 7]
GAPS = {
    "DICOM frames": ({"a": dicom.encoded(dicom.tomography(numbers=ALL_BUT_7))}, 7),
    "DICOM files": (dicom.named(dicom.slice_by_slice(numbers=ALL_BUT_7)), 7),
    "DICOM, the first file": (dicom.named(dicom.slice_by_slice(numbers=[2, 3])), 1),
    "DICOM, the last file": (dicom.named(dicom.slice_by_slice(ImagesInAcquisition=4)), 4),
    "DICOM pixels": (
        dicom.named(
            [dicom.tomography(THIRTY, NumberOfFrames=31, PerFrameFunctionalGroupsSequence=None)]
        ),
        31,
    ),
    ".vol": ({"a": vol(THIRTY, declared=DECLARED)}, 31),
    "E2E": ({"a": e2e(e2e_series(numbers=ALL_BUT_7, declared=DECLARED))}, 7),
    "E2E, the first": ({"a": e2e(e2e_series(numbers=range(2, 32), declared=DECLARED))}, 1),
    "E2E, the last": ({"a": e2e(e2e_series(THIRTY, declared=DECLARED))}, 31),
    ".fda": ({"a": fda(THIRTY, declared=DECLARED)}, 31),
    ".fds": ({"a": fds(THIRTY, declared=DECLARED)}, 31),
    "TIFF": ({"a": tiff(THIRTY, description="ImageJ=1.54\nimages=31\n")}, 31),
    "NIfTI": ({"a": nifti(indexed(range(31)))[: -12 * 16]}, 31),
    "MetaImage": (metaimage(THIRTY, DimSize="16 12 31"), 31),
}


@pytest.mark.parametrize("case", GAPS)
def test_a_missing_slice_is_named(given_files, case):
    files, number = GAPS[case]
    assert f"slice {number} is missing" in only_error(given_files(files)).lower()


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
def test_a_file_cut_short(tmp_path, form, kept):
    files = FORMS[form](NOISE)
    last = next(reversed(files))
    files[last] = files[last][: int(len(files[last]) * kept)]
    found = outcomes(write(tmp_path, files)).values()
    assert all(isinstance(each, str) and not each.startswith("Skipped") for each in found), found


def declaring(shape):
    slices, rows, columns = shape
    sizes = {"NumberOfFrames": slices, "Rows": rows, "Columns": columns}
    sizes["PerFrameFunctionalGroupsSequence"] = None
    header = bytearray(nifti(indexed()))
    struct.pack_into("<3h", header, 42, *shape[::-1])
    mha = metaimage(indexed(), data_file="LOCAL", DimSize=f"{columns} {rows} {slices}")
    return mha | {
        "dicom": dicom.encoded(dicom.tomography(**sizes)),
        "jpeg": dicom.encoded(dicom.tomography(syntax=dicom.uid.JPEG2000Lossless, **sizes)),
        "vol": vol(declared=shape),
        "e2e": e2e(e2e_series(declared=shape)),
        "fda": fda(declared=shape),
        "fds": fds(declared=shape),
        "nifti": bytes(header),
    }


@pytest.mark.parametrize("shape", [(1024, 1024, 1024), (3, 4096, 4096), (30_000, 30_000, 30_000)])
def test_a_huge_declared_size_allocates_nothing(tmp_path, shape):
    files = declaring(shape)
    outcomes(write(tmp_path, files))  # imports
    tracemalloc.start()
    found = outcomes(tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.keys() == files.keys()
    assert all(isinstance(each, str) for each in found.values())
    assert peak < 8 * limits.MEGABYTE


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("limit", "value"), [("SLICES", 2), ("IMAGE_SIDE", 15), ("VOLUME_PIXELS", 500)]
)
def test_limits(tmp_path, monkeypatch, form, limit, value):
    write(tmp_path, FORMS[form](indexed()))
    monkeypatch.setattr(limits, limit, value)
    assert "limit of" in only_error(tmp_path)


@pytest.mark.parametrize("factor", [257, 16])
def test_deep_grey_levels_are_scaled_not_clipped(tmp_path, factor):
    deep = NOISE.astype(np.uint16) * factor
    files = {"tiff": tiff(deep), "nifti": nifti(deep), "fda": fda(deep)}
    files |= metaimage(deep.astype(">u2"), data_file="LOCAL")
    lossless = (dicom.uid.ExplicitVRLittleEndian, dicom.uid.RLELossless, dicom.uid.JPEGLosslessSV1)
    files |= dicom.named(dicom.tomography(deep, syntax=syntax) for syntax in lossless)
    write(tmp_path, files)
    for name in files:
        assert np.array_equal(only_volume(tmp_path / name).pixels, NOISE), name


def test_uneven_spacing_and_no_localizer_are_accepted(tmp_path):
    def uneven(number):
        return 1, 7 - number**2 / 10, 7, 7 - number**2 / 10

    def plane(number):
        return {"PlanePositionSequence": [dicom.item(ImagePositionPatient=[0, 0, number**2 / 8])]}

    files = {
        "vol": vol(lines=[*map(uneven, (1, 2, 3))], fundus=np.empty((0, 0))),
        "e2e": e2e(e2e_series(place=uneven, fundus=None)),
        "fda": fda(without=[b"@IMG_TRC_02"]),
        "dicom": dicom.encoded(dicom.tomography(frame=plane)),
    }
    for name in files:
        volume = only_volume(write(tmp_path, files) / name)
        assert (values(volume), volume.localizer) == ([1, 2, 3], None)


def test_reading_an_xml_export_imports_no_other_formats_library(tmp_path):
    script = (
        "import sys, pathlib, scoring.readers as readers;"
        "[found] = readers.read(pathlib.Path(sys.argv[1]));"
        "print(len(found.volume.pixels),"
        "{'pydicom', 'imagecodecs', 'nibabel'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, write(tmp_path, export())]
    assert subprocess.check_output(command, text=True) == "3 set()\n"
