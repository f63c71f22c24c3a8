"""What comes with a scan is skipped, and what may be a B-scan never is."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from pydicom import uid

from scoring.phantom import generate_eye
from scoring.readers.dicom.kinds import STORAGE
from tests.scoring.readers.build import indexed, only_error, only_volume, outcomes, write
from tests.scoring.readers.dicom_files import capture, image, instance, named, tomography

WRAPPERS = [
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.VLPhotographicImageStorage,
    uid.OphthalmicPhotography8BitImageStorage,
    f"{STORAGE}999",
]


@pytest.fixture
def saved(tmp_path):
    return lambda *datasets: write(tmp_path, named(datasets))


@pytest.fixture(scope="module")
def bscan():
    return generate_eye(1, None, slices=5).pixels[2]


def fundus():
    view = Image.new("L", (256, 256), 150)
    for angle in np.linspace(0, 2 * np.pi, 14, endpoint=False):
        end = 170 + 300 * np.cos(angle), 128 + 300 * np.sin(angle)
        ImageDraw.Draw(view).line([(170, 128), end], 90, 3)
    return np.asarray(view.filter(ImageFilter.GaussianBlur(1)))


def page():
    sheet = Image.new("RGB", (400, 500), "white")
    for row in range(20, 480, 40):
        ImageDraw.Draw(sheet).text((20, row), "Central subfield thickness 270 " * 2, "navy")
    return np.asarray(sheet)


@pytest.mark.parametrize(
    "companion",
    [
        instance(f"{STORAGE}66.8", Modality="SEG", FloatPixelData=bytes(16)),
        instance(f"{STORAGE}66.8", Modality="OPT", Rows=2, FloatPixelData=bytes(16)),
        image(f"{STORAGE}77.1.5.7", indexed(), Modality="OPT"),
        image(f"{STORAGE}77.1.5.8", indexed(), Modality="OPTBSV"),
        image(f"{STORAGE}999", indexed(), Modality="OPM"),
        instance(f"{STORAGE}999", Modality="OPT"),
        instance(uid.RawDataStorage, Modality="OPV"),
        instance("1.2.3.4", EncapsulatedDocument=b"%PDF"),
        tomography(ImageType=["DERIVED", "PRIMARY", "FLOW"]),
        tomography(ImageType=["DERIVED", "PRIMARY", "ENFACE"]),
        tomography(SeriesDescription="OCTA Flow Cube"),
        capture(page()),
        capture(page(), Modality="OPT", SeriesDescription="Macular thickness"),
        capture(indexed()[0], Modality="OP"),
    ],
)
def test_a_companion_is_skipped(saved, companion):
    found = outcomes(saved(tomography(), companion))
    assert (found["1.dcm"], found["2.dcm"][:7]) == ([1, 2, 3], "Skipped")


@pytest.mark.parametrize("structural", ["Volume", "Angiography 6x6 mm"])
def test_an_angiography_is_skipped_only_beside_its_structural_twin(saved, structural):
    study = {"StudyInstanceUID": "1.2"}
    labels = {"SeriesDescription": "Angiography 6x6 mm", "ImageType": ["DERIVED", "PRIMARY"]}
    flow = tomography(indexed([7, 8, 9]), **labels, **study)
    assert outcomes(saved(flow)) == {"1.dcm": [7, 8, 9]}
    found = outcomes(saved(flow, tomography(SeriesDescription=structural, **study)))
    assert (found["2.dcm"], "blood flow" in found["1.dcm"]) == ([1, 2, 3], True)


@pytest.mark.parametrize("description", ["Structure and flow", "Clinic workflow"])
def test_a_structural_volume_that_mentions_flow_is_read(saved, description):
    assert outcomes(saved(tomography(SeriesDescription=description))) == {"1.dcm": [1, 2, 3]}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("tint", [None, (1, 0.5, 0.2)])
def test_pixels_tell_a_fundus_from_a_bscan_in_any_wrapper(saved, bscan, wrapper, tint):
    view = (fundus()[..., None] * tint).astype(np.uint8) if tint else fundus()
    scan = np.dstack([bscan] * 3) if tint else bscan
    [reason] = outcomes(saved(capture(view, wrapper, Modality="OPT"))).values()
    assert "fundus photograph" in reason
    volume = only_volume(saved(capture(scan, wrapper, Modality="OPT")))
    assert np.array_equal(volume.pixels[0], bscan)


@pytest.mark.parametrize("modality", ["OT", "OP"])
def test_a_captured_screen_gives_its_bscan_and_fundus_view(saved, bscan, modality):
    view = np.asarray(Image.fromarray(fundus()).resize((len(bscan),) * 2))
    screen = np.dstack([np.hstack([view, bscan])] * 3)
    volume = only_volume(saved(capture(screen, Modality=modality)))
    assert (volume.pixels[0].shape, volume.localizer.pixels.shape) == (bscan.shape, view.shape)


def test_a_captured_bscan_too_steep_to_look_layered_is_read(saved, bscan):
    steep = np.stack([np.roll(column, place - 256) for place, column in enumerate(bscan.T)], 1)
    assert only_volume(saved(capture(np.dstack([steep] * 3)))).pixels.shape[0] == 1


def test_an_unlabelled_capture_that_cannot_be_judged_is_refused(saved):
    assert "Export the scan" in only_error(saved(capture(np.dstack([indexed()[0]] * 3))))


def test_an_unknown_class_that_may_hold_bscans_is_refused(saved):
    assert "Export the scan" in only_error(saved(image(f"{STORAGE}999", indexed(), Modality="OPT")))
