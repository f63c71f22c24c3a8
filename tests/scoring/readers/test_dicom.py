import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate, generate_frames

from scoring.readers import read
from scoring.volume import Spacing
from tests.scoring.readers.build import (
    indexed,
    only_error,
    only_volume,
    outcomes,
    values,
    write,
    zipped,
)
from tests.scoring.readers.dicom_files import (
    encoded,
    image,
    instance,
    item,
    measures,
    named,
    photograph,
    report,
    slice_by_slice,
    tomography,
)

RAMP = np.arange(256, dtype=np.uint8).reshape(1, 16, 16)
UNNUMBERED = {"FrameContentSequence": None}


@pytest.fixture
def saved(tmp_path):
    return lambda *datasets: write(tmp_path, named(datasets))


def test_uids_device_and_one_frame(saved):
    scan = tomography(RAMP, NumberOfFrames=None)
    volume = only_volume(saved(scan))
    assert (volume.study_uid, volume.series_uid) == (scan.StudyInstanceUID, scan.SeriesInstanceUID)
    assert (volume.pixels.shape, volume.device) == ((1, 16, 16), "Generated")


def test_patients_series_and_eyes_in_one_folder(given_files):
    same = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.2.3"}
    datasets = [
        *slice_by_slice(indexed([1, 2]), **same),
        *slice_by_slice(indexed([3, 4]), **same, ImageLaterality="L"),
        *slice_by_slice(indexed([5, 6]), **same, PatientID="008", ImageLaterality=None),
        *slice_by_slice(indexed([7, 8])),
        tomography(indexed([9, 10]), **same),
    ]
    volumes = [each.volume for each in read(given_files(named(datasets[1::2] + datasets[::2])))]
    assert sorted((values(v), v.identity.patient_id, v.eye) for v in volumes) == [
        ([1, 2], "007", "R"),
        ([3, 4], "007", "L"),
        ([5, 6], "008", None),
        ([7, 8], "007", "R"),
        ([9, 10], "007", "R"),
    ]


@pytest.mark.parametrize("content", [{}, UNNUMBERED])
def test_both_eyes_in_one_file(saved, content):
    def frame(number):
        anatomy = [item(FrameLaterality="RL"[number % 2])]
        return {"FrameAnatomySequence": anatomy, **content}

    results = read(saved(tomography(indexed([1, 2, 3, 4]), ImageLaterality="B", frame=frame)))
    assert [(each.name, each.volume.eye, values(each.volume)) for each in results] == [
        ("1.dcm#1", "L", [1, 3]),
        ("1.dcm#2", "R", [2, 4]),
    ]


@pytest.mark.parametrize(
    ("image_mark", "series_mark", "frame_mark", "eye"),
    [(None, "L", None, "L"), (None, None, "L", "L"), ("R", "L", None, None), ("R", "R", "L", None)],
)
def test_eye_marks_must_agree(saved, image_mark, series_mark, frame_mark, eye):
    shared = [item(FrameAnatomySequence=[item(FrameLaterality=frame_mark)])]
    marks = {"ImageLaterality": image_mark, "Laterality": series_mark}
    assert only_volume(saved(tomography(**marks, SharedFunctionalGroupsSequence=shared))).eye == eye


def plane(number):
    position = item(ImagePositionPatient=[0, -0.03 * number, 0.04 * number])
    return {"PlanePositionSequence": [position], **UNNUMBERED}


def test_order_and_distance_from_plane_positions(saved):
    volume = only_volume(saved(tomography(numbers=[2, 10, 1, 3], frame=plane)))
    assert values(volume) == [1, 2, 3, 10]
    assert volume.spacing.slice_mm == pytest.approx(0.05)


def test_order_from_numbers_or_else_as_stored(saved):
    assert values(only_volume(saved(tomography(numbers=[2, 3, 1])))) == [1, 2, 3]
    unnumbered = tomography(numbers=[2, 3, 1], frame=lambda _: UNNUMBERED)
    assert values(only_volume(saved(unnumbered))) == [2, 3, 1]
    files = slice_by_slice(numbers=[3, 1, 2], PerFrameFunctionalGroupsSequence=None)
    assert values(only_volume(saved(*files))) == [1, 2, 3]
    files[0].InstanceNumber = 4
    assert "Slice 3 is missing" in only_error(saved(*files))


def test_spacing_for_each_frame_or_absent(saved):
    own = tomography(
        SharedFunctionalGroupsSequence=None,
        frame=lambda _: {"PixelMeasuresSequence": measures(0.002, 0.03, 0.05)},
    )
    assert only_volume(saved(own)).spacing == Spacing(0.002, 0.03, 0.05)
    absent = tomography(SharedFunctionalGroupsSequence=None, DepthSpatialResolution=0.007)
    assert only_volume(saved(absent)).spacing == Spacing()


def test_a_concatenation_is_joined_only_when_whole(saved, tmp_path):
    common = {
        "ConcatenationUID": "1.2.3",
        "StudyInstanceUID": "1.2",
        "InConcatenationTotalNumber": 2,
    }
    first = tomography(numbers=[1, 2], InConcatenationNumber=1, **common)
    second = tomography(numbers=[3, 4], InConcatenationNumber=2, **common)
    assert "part of the scan is missing" in only_error(saved(first))
    assert values(only_volume(saved(second, first))) == [1, 2, 3, 4]


def test_a_lone_slice_of_a_series_needs_each_image(saved):
    folder = saved(slice_by_slice()[2])
    assert "Send all the files" in only_error(folder)
    assert values(only_volume(folder, each_image=True)) == [3]


def test_a_study_with_a_folder_for_each_series(given_files):
    study = {"StudyInstanceUID": "1.2"}
    fundus = photograph(**study)
    slices = slice_by_slice(localizer=fundus, **study)
    files = named(slices[:2], "a/{}") | named(slices[2:], "b/{}") | named([fundus], "c/{}")
    volume = only_volume(given_files(files))
    assert values(volume) == [1, 2, 3]
    assert volume.localizer.pixels[0, 0] == 99
    assert volume.localizer.slice_lines == ((2, 18, 18, 18), (2, 17, 18, 17), (2, 16, 18, 16))


def test_folders_anonymised_to_the_same_uids_stay_apart(given_files):
    same = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.3", "SOPInstanceUID": "1.4"}
    files = named(slice_by_slice(indexed([1, 2]), **same), "a/{}")
    files |= named(slice_by_slice(indexed([3, 4]), **same), "b/{}")
    assert outcomes(given_files(files)) == {"a/1": [1, 2], "b/1": [3, 4]}


@pytest.mark.parametrize("other", [{"PatientID": "008"}, {"ImageLaterality": "L"}])
def test_another_patients_or_eyes_localizer_is_not_shown(saved, other):
    fundus = photograph(**other)
    scan, skipped = read(saved(tomography(localizer=fundus), fundus))
    assert scan.volume.localizer is None
    assert "localizer" in skipped.reason


def test_a_copy_of_a_slice_is_skipped_and_a_rival_is_refused(saved):
    slices = slice_by_slice()
    found = outcomes(saved(*slices, slices[0]))
    assert found == {"1.dcm": [1, 2, 3], "4.dcm": "Skipped: 4.dcm is a copy of 1.dcm."}
    folder = saved(*slices)
    slices[0].PixelData = indexed([9]).tobytes()
    write(folder, {"4.dcm": encoded(slices[0])})
    assert "Two slices have the number 1" in only_error(folder)


def test_objects_that_are_not_scans_are_skipped(saved):
    index = instance(uid.MediaStorageDirectoryStorage)
    thickness = image(uid.OphthalmicThicknessMapStorage, RAMP, Modality="OPM")
    found = outcomes(saved(tomography(), report(), thickness, index, photograph()))
    assert found.pop("1.dcm") == [1, 2, 3]
    kinds = ("PDF", "Thickness Map", "Directory", "localizer")
    for name, kind in zip(sorted(found), kinds, strict=True):
        assert found[name].startswith("Skipped")
        assert kind in found[name]


def scrambled():
    scan = tomography(syntax=uid.JPEG2000Lossless)
    frames = [bytearray(frame) for frame in generate_frames(scan.PixelData, number_of_frames=3)]
    for frame in frames:
        frame[::7] = bytes(byte ^ 0x5A for byte in frame[::7])
    scan.PixelData = encapsulate([*map(bytes, frames)])
    return scan


@pytest.mark.parametrize(
    "dataset",
    [
        scrambled(),
        instance(uid.OphthalmicTomographyImageStorage),
        instance(uid.RawDataStorage, Modality="OPT"),
        instance("1.2.276.0.75.2.2.42.6"),
        image(uid.SecondaryCaptureImageStorage, RAMP, Modality="OT"),
        tomography(syntax=uid.DeflatedExplicitVRLittleEndian),
    ],
    ids=["scrambled", "no pixels", "raw data", "private", "screenshot", "deflated"],
)
def test_a_hidden_scan_is_refused_with_what_to_export(saved, dataset):
    assert "Export the scan as standard DICOM" in only_error(saved(dataset))


@pytest.mark.parametrize(
    ("syntax", "bits"), [(uid.JPEGBaseline8Bit, 8), (uid.JPEGExtended12Bit, 12)]
)
def test_lossy_jpeg(saved, syntax, bits):
    pixels = RAMP if bits == 8 else RAMP.astype(np.uint16) << 4
    volume = only_volume(saved(tomography(pixels, syntax=syntax, BitsStored=bits)))
    assert np.abs(volume.pixels.astype(int) - RAMP).max() <= 1


def test_a_jpeg_frame_cut_short_is_not_filled_in(saved):
    scan = tomography(RAMP, syntax=uid.JPEGBaseline8Bit)
    scan.PixelData = encapsulate([next(generate_frames(scan.PixelData, number_of_frames=1))[:-20]])
    assert "damaged" in only_error(saved(scan))


@pytest.mark.parametrize("bits", [9, 10, 12, 15, 16])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless])
def test_inverted_deep_pixels(saved, bits, syntax):
    pixels = 2**bits - 1 - (RAMP.astype(np.uint16) << (bits - 8))
    tags = {"BitsStored": bits, "PhotometricInterpretation": "MONOCHROME1"}
    assert (only_volume(saved(tomography(pixels, syntax=syntax, **tags))).pixels == RAMP).all()


def test_signed_pixels_are_read_unless_negative(saved):
    pixels = RAMP.astype(np.int16) * 16
    assert (only_volume(saved(tomography(pixels, PixelRepresentation=1))).pixels == RAMP).all()
    assert "ambiguous" in only_error(saved(tomography(pixels - 9, PixelRepresentation=1)))


@pytest.mark.parametrize("planar", [0, 1])
def test_colour(saved, planar):
    rgb = np.stack([RAMP[0], RAMP[0].T, RAMP[0, ::-1]], axis=-1)
    tags = {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PlanarConfiguration": planar}
    scan = tomography(RAMP, **tags)
    scan.PixelData = (rgb.transpose(2, 0, 1) if planar else rgb).tobytes()
    assert (only_volume(saved(scan)).pixels[0] == Image.fromarray(rgb).convert("L")).all()


@pytest.mark.parametrize(
    "tags",
    [
        {"AnatomicRegionSequence": [item(CodeMeaning="Optic nerve head")]},
        {"AnatomicRegionSequence": [item(CodeValue="81016008", CodeMeaning="Sehnervenkopf")]},
        {"ScanPatternTypeCodeSequence": [item(CodeValue="128287")]},
        {"SeriesDescription": "Optic Disc Cube 200x200"},
        {"SeriesDescription": "Cube", "ProtocolName": "Optic Disc Cube 200x200"},
        {"PerformedProtocolCodeSequence": [item(CodeMeaning="3D Disc")]},
        {
            "frame": lambda _: {
                "OphthalmicFrameLocationSequence": [item(OphthalmicImageOrientation="NONLINEAR")]
            }
        },
    ],
)
def test_scans_of_the_disc_are_non_macular(saved, tags):
    assert only_volume(saved(tomography(**tags))).non_macular


def location(points, shape):
    place = item(ReferenceCoordinates=np.ravel(points).tolist(), OphthalmicImageOrientation=shape)
    return {"OphthalmicFrameLocationSequence": [place]}


def radials_then_circles(number):
    angles = np.linspace(0, 2 * np.pi, 16) if number > 4 else np.array([0, np.pi]) + number / 2
    points = 10 + 8 * np.c_[np.sin(angles), np.cos(angles)]
    return location(points, "NONLINEAR" if number > 4 else "LINEAR")


def test_radial_lines_are_of_the_disc_only_when_circles_go_with_them(saved):
    same = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.2.3"}
    radials = tomography(numbers=[1, 2, 3, 4], frame=radials_then_circles, **same)
    circles = tomography(frame=lambda number: radials_then_circles(number + 4), **same)
    assert only_volume(
        saved(tomography(numbers=range(1, 8), frame=radials_then_circles))
    ).non_macular
    assert not only_volume(saved(radials)).non_macular
    assert [each.volume.non_macular for each in read(saved(radials, circles))] == [True, True]


def test_a_straight_line_given_point_by_point_is_no_circle(saved):
    def frame(number):
        return location([(number, column) for column in range(16)], "NONLINEAR")

    assert not only_volume(saved(tomography(frame=frame))).non_macular


def test_a_series_of_the_macula_in_a_visits_glaucoma_protocol(saved):
    scan = tomography(SeriesDescription="Macular Cube 512x128", ProtocolName="RNFL and GCC")
    assert not only_volume(saved(scan)).non_macular


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_large_private_block_is_passed_over(tmp_path, monkeypatch, syntax, is_nested):
    monkeypatch.setattr("scoring.readers.limits.FILE_BYTES", 2**20)
    holder = scan = tomography(syntax=syntax)
    if is_nested:
        holder = item()
        scan.private_block(0x0009, "Maker", create=True).add_new(1, "SQ", [holder])
        scan[0x00091001].is_undefined_length = True
    holder.private_block(0x0051, "Maker", create=True).add_new(0x13, "OB", bytes(2**23))
    content = encoded(scan)
    write(tmp_path, {"a": content, "b": zipped({"a": content}), "c": content[: 2**22]})
    assert values(only_volume(tmp_path / "b")) == [1, 2, 3]
    assert "cut short" in only_error(tmp_path / "c")
    tracemalloc.start()
    try:
        assert values(only_volume(tmp_path / "a")) == [1, 2, 3]
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_no_preamble_and_a_long_header(tmp_path):
    scan, file = tomography(), io.BytesIO()
    scan.private_block(0x0041, "Maker", create=True).add_new(1, "OB", bytes(2**19))
    del scan.file_meta
    dcmwrite(file, scan, implicit_vr=True, little_endian=True)
    assert values(only_volume(write(tmp_path, {"a": file.getvalue()}))) == [1, 2, 3]


def test_an_empty_last_slice_takes_its_series_with_it(given_files):
    found = outcomes(given_files(named(slice_by_slice()) | {"3.dcm": b""}))
    assert "3.dcm is damaged, and may be one of the slices" in found["1.dcm"]


@pytest.mark.filterwarnings("ignore:::pydicom")
def test_no_cut_makes_a_scan_look_like_something_else(tmp_path):
    content = encoded(tomography(syntax=uid.RLELossless))
    for length in range(len(content)):
        assert only_error(write(tmp_path, {"a": content[:length]}))


@pytest.mark.parametrize("stack", [str, lambda _: "1"])
def test_frames_that_are_all_numbered_one(saved, stack):
    def frame(number):
        return {"FrameContentSequence": [item(StackID=stack(number), InStackPositionNumber=1)]}

    assert values(only_volume(saved(tomography(frame=frame)))) == [1, 2, 3]


def test_files_that_are_all_first_in_their_stack(saved):
    content = {"FrameContentSequence": [item(StackID="1", InStackPositionNumber=1)]}
    files = slice_by_slice(numbers=[3, 1, 2], frame=lambda _: content)
    assert values(only_volume(saved(*files))) == [1, 2, 3]


def test_a_private_object_does_not_take_a_series_with_it(saved):
    found = outcomes(saved(*slice_by_slice(), instance("1.2.3.4")))
    assert found["1.dcm"] == [1, 2, 3]
    assert "private object" in found["4.dcm"]
