import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from scoring.readers import Series, Skipped, read
from scoring.readers.pictures.unpacking import Picture, is_photograph, unpack
from scoring.scorer import Scorer
from tests.scoring.readers.build import only_error, only_volume, write
from tests.scoring.readers.picture_files import (
    beside_fundus,
    bscan,
    colour_fundus,
    false_colour,
    fundus,
    line_row,
    saved,
    with_scale_bar,
)

FORMS = {
    "beside the fundus": beside_fundus,
    "without a footer": lambda image, index: beside_fundus(image, index, footer=0),
    "beside a full-size fundus": lambda image, index: beside_fundus(image, index, side=768),
    "beside a colour fundus": lambda image, index: beside_fundus(image, view=colour_fundus()),
    "black on white": lambda image, _: ImageOps.invert(image),
    "black on white beside": lambda image, index: beside_fundus(ImageOps.invert(image), index),
    "white frame": lambda image, _: ImageOps.expand(image, (40, 9, 12, 30), "white"),
    "grey frame": lambda image, _: ImageOps.expand(image, (0, 90), "grey"),
    "black frame": lambda image, _: ImageOps.expand(image, 90, "black"),
    "framed beside": lambda image, index: ImageOps.expand(beside_fundus(image, index), 20, "white"),
}
SLICES = [bscan(seed) for seed in range(3)]


def unpacked(*images):
    pictures = [Picture.of(image) for image in images]
    return unpack(np.stack([each.grey for each in pictures]), [each.chroma for each in pictures])


def numbered(images, first=1):
    return {f"{number}.png": saved(image) for number, image in enumerate(images, first)}


def error(pixels, image):
    return np.abs(pixels.astype(int) - np.asarray(image))


@pytest.mark.parametrize("form", FORMS)
def test_a_stack_of_pictures_gives_the_b_scans_themselves(tmp_path, form):
    files = numbered(FORMS[form](image, index) for index, image in enumerate(SLICES))
    volume = only_volume(write(tmp_path, files))
    assert np.array_equal(volume.pixels, SLICES)
    assert (volume.localizer is not None) == ("beside" in form or "footer" in form)


def test_every_way_in_unpacks_pictures(tmp_path):
    pictures = [beside_fundus(image, index) for index, image in enumerate(SLICES)]
    files = {
        "0.tif": saved(pictures[0], "TIFF", save_all=True, append_images=pictures[1:]),
        "1.bmp": saved(pictures[0], "BMP"),
        "2.jpg": saved(pictures[0], "JPEG", quality=90),
    }
    pages, bitmap, jpeg = (each.volume for each in read(write(tmp_path, files), each_image=True))
    assert np.array_equal(pages.pixels, SLICES)
    assert np.array_equal(bitmap.pixels, SLICES[:1])
    assert error(jpeg.pixels[0], SLICES[0]).mean() < 5
    assert jpeg.localizer.slice_lines[0][1] == pytest.approx(line_row(0), abs=1)


@pytest.mark.parametrize("columns", [512, 768, 1024, 1536])
@pytest.mark.parametrize("scale", [0.7, 1.5])
def test_a_rescaled_export_returns_to_its_own_scale(columns, scale):
    picture = ImageOps.scale(beside_fundus(bscan(columns=columns)), scale)
    _, height, width = unpacked(picture).pixels.shape
    assert (height, width) == (496, pytest.approx(columns, abs=5))


def test_the_localizer_has_each_slices_line_and_is_clean():
    localizer = unpacked(*map(beside_fundus, SLICES, range(3))).localizer
    assert localizer.slice_lines == tuple((80, line_row(n), 416, line_row(n)) for n in range(3))
    assert error(localizer.pixels, fundus().resize((496, 496)))[30:].max() < 20


@pytest.mark.parametrize("indices", [(0, 99, 2), (0, 2, 1), (1, 1, 1)])
def test_doubtful_slice_lines_are_left_out(indices):
    assert unpacked(*map(beside_fundus, SLICES, indices)).localizer.slice_lines == ()


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.tuples(*[st.integers(1, 120)] * 4), st.sampled_from([0, 90, 128, 240, 255]))
def test_any_frame_is_taken_off(margins, level):
    assert np.array_equal(unpacked(ImageOps.expand(bscan(), margins, level)).pixels[0], bscan())


def test_a_caption_goes_with_its_frame():
    figure = ImageOps.expand(bscan(), 50, "white")
    ImageDraw.Draw(figure).text((200, 15), "Figure 2: the right eye", "black")
    assert np.array_equal(unpacked(figure).pixels[0], bscan())


def test_slices_are_cropped_alike_and_none_loses_a_row():
    padded = bscan().copy()
    padded.paste(255, (0, 0, 512, 60))
    images = [padded, bscan(1), Image.new("L", padded.size, 255)]
    framed = [ImageOps.expand(image, 30, "white") for image in images]
    assert np.array_equal(unpacked(*framed).pixels, images)


@pytest.mark.parametrize(
    "image",
    [
        bscan().rotate(3, fillcolor=255),
        bscan().transform(
            (512, 496), Image.Transform.AFFINE, (1, 0, 30, 0, 1, -150), fillcolor=255
        ),
        ImageOps.expand(bscan(columns=200), (156, 0), "black"),
        ImageOps.expand(bscan(columns=1040), (496, 0, 0, 0), "black"),
        bscan().crop((0, 190, 512, 340)),
    ],
    ids=["rotated", "shifted", "both ends lost", "a square lost", "tightly cropped"],
)
def test_a_plain_b_scan_is_left_alone(tmp_path, image):
    assert np.array_equal(only_volume(write(tmp_path, numbered([image]))).pixels[0], image)


@pytest.mark.parametrize("form", [lambda image: image, beside_fundus, ImageOps.invert])
def test_a_scale_bar_goes_and_the_retina_under_it_stays(form):
    low = bscan(depth=435)
    [pixels] = unpacked(form(with_scale_bar(low))).pixels
    marked = np.asarray(with_scale_bar(low)) != np.asarray(low)
    assert pixels.max() < 240
    assert error(pixels, low)[marked].mean() < 25
    assert (error(pixels, low)[~marked] > 30).sum() < 20


def test_coloured_lines_are_painted_out():
    picture = bscan().convert("RGB")
    draw = ImageDraw.Draw(picture)
    for row in range(200, 310, 10):
        draw.line((0, row, 511, row), "red")
    draw.line((256, 0, 256, 495), "lime")
    assert (error(unpacked(picture).pixels[0], bscan()) > 40).mean() < 0.003


def test_a_tint_is_not_false_colour():
    tinted = ImageOps.colorize(bscan(), (0, 0, 10), (255, 245, 220))
    assert error(unpacked(tinted).pixels[0], bscan()).max() < 12


@pytest.mark.parametrize("form", [lambda image, _: image, beside_fundus, FORMS["grey frame"]])
@pytest.mark.parametrize("count", [1, 3])
def test_false_colour_is_refused_by_name(tmp_path, form, count):
    files = numbered(form(false_colour(image), 0) for image in SLICES[:count])
    message = only_error(write(tmp_path, files))
    assert "false colour" in message
    assert "grey" in message


@pytest.mark.parametrize("each_image", [False, True])
def test_photographs_alone_are_skipped(tmp_path, each_image):
    files = numbered([fundus(), colour_fundus(), fundus(1)])
    results = list(read(write(tmp_path, files), each_image=each_image))
    assert {result.name for result in results if isinstance(result, Skipped)} == set(files)
    assert all("fundus photograph" in result.reason for result in results)


@pytest.mark.parametrize(("name", "first"), [("ir.png", 1), ("1.png", 2), ("4.png", 1)])
def test_a_grey_photograph_beside_a_stack_is_its_localizer(given_files, name, first):
    photographs = {name: saved(fundus()), "colour.jpg": saved(colour_fundus(), "JPEG")}
    *skipped, series = read(given_files(numbered(SLICES, first) | photographs))
    assert {each.name for each in skipped if isinstance(each, Skipped)} == set(photographs)
    assert np.array_equal(series.volume.pixels, SLICES)
    assert np.array_equal(series.volume.localizer.pixels, fundus())


def test_of_two_grey_photographs_neither_is_the_localizer(tmp_path):
    files = numbered(SLICES) | {"od.png": saved(fundus()), "os.png": saved(fundus(1))}
    *_, series = read(write(tmp_path, files))
    assert series.volume.localizer is None


def test_a_photograph_does_not_fill_a_gap(tmp_path):
    assert "differ in size" in only_error(write(tmp_path, numbered([bscan(), fundus(), bscan(1)])))


def test_a_tiffs_first_page_may_be_its_localizer(tmp_path):
    pages = saved(fundus(), "TIFF", save_all=True, append_images=SLICES)
    volume = only_volume(write(tmp_path, {"eye.tif": pages}))
    assert np.array_equal(volume.pixels, SLICES)
    assert np.array_equal(volume.localizer.pixels, fundus())


@pytest.mark.parametrize(
    "pixels",
    [
        np.full((400, 400), 120),
        np.random.default_rng(0).integers(256, size=(400, 400)),
        np.random.default_rng(0).integers(256, size=(400, 400, 3)),
        np.asarray(bscan().rotate(90)),
        np.asarray(ImageOps.invert(bscan().rotate(45))),
    ],
    ids=["blank", "noise", "colour noise", "on its side", "steep and black on white"],
)
def test_what_may_be_a_failed_scan_is_no_photograph(pixels):
    assert not is_photograph(Picture.of(pixels.astype(np.uint8)))


@pytest.fixture(scope="module")
def scorer():
    return Scorer(device="cpu")


@pytest.mark.parametrize(("eye", "band"), [("NORMAL/healthy-2", "low"), ("AMD/amd-1", "flagged")])
def test_a_real_eye_keeps_its_band_in_heyexs_picture(data, scorer, eye, band):
    volume = only_volume(data / "heyex-xml" / eye)
    view = Image.fromarray(volume.localizer.pixels)
    images = [ImageOps.invert(with_scale_bar(Image.fromarray(each))) for each in volume.pixels]
    found = unpacked(*(beside_fundus(image, view=view) for image in images))
    assert found.pixels.shape == volume.pixels.shape
    assert scorer.assess(found, maps=False).band == band
    assert is_photograph(Picture.of(view))


@pytest.mark.parametrize("folder", ["kermany", "noor", "polygons/images", "other-devices"])
def test_real_b_scans_are_left_alone(data, folder):
    paths = sorted(path for path in (data / folder).rglob("*") if path.is_file())
    for path in paths[:: len(paths) // 40]:
        [result] = read(path)
        assert isinstance(result, Series), path
        with Image.open(path) as image:
            assert np.array_equal(result.volume.pixels[0], image.convert("L")), path
