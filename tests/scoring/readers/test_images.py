import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from scoring.readers import limits
from tests.scoring.readers.build import (
    image_bytes,
    only_error,
    only_volume,
    outcomes,
    stack,
    values,
    write,
)

RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)


def read_one(folder, content, name="scan"):
    return only_volume(write(folder, {name: content}) / name).pixels[0]


def refuse_one(folder, content):
    return only_error(write(folder, {"scan": content}) / "scan")


def png(width, height, depth, colour, rows):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    )


@pytest.mark.parametrize("name", ["scan", "scan.jpg", "scan.xml", "scan.zip"])
@pytest.mark.parametrize(
    ("form", "mode"),
    [
        *((form, mode) for form in ("PNG", "TIFF", "BMP") for mode in ("L", "P", "RGB", "RGBA")),
        ("PNG", "LA"),
        ("TIFF", "CMYK"),
    ],
)
def test_lossless_forms_give_the_same_pixels_under_any_name(tmp_path, form, mode, name):
    content = image_bytes(RAMP, form, RAMP.shape, mode=mode)
    assert (read_one(tmp_path, content, name) == RAMP).all()


def test_a_palette_gives_its_colours_not_its_indices(tmp_path):
    image = Image.fromarray(RAMP)
    image.putpalette(np.repeat(255 - RAMP.ravel(), 3).tobytes())
    image.save(tmp_path / "scan.png")
    assert (only_volume(tmp_path / "scan.png").pixels[0] == 255 - RAMP).all()


@pytest.mark.parametrize(
    ("form", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("TIFF", "<i4")]
)
@pytest.mark.parametrize("factor", [257, 256, 4095 / 255, 16, 4, 1])
def test_deep_images_are_scaled_not_clipped(tmp_path, form, dtype, factor):
    content = image_bytes(np.rint(RAMP * float(factor)), form, RAMP.shape, dtype)
    assert (read_one(tmp_path, content) == RAMP).all()


def test_a_dark_slice_keeps_the_scale_of_its_volume(given_files):
    files = {f"{n}.png": image_bytes(v * 16, dtype=np.uint16) for n, v in enumerate([3, 250, 40])}
    assert values(only_volume(given_files(files))) == [3, 250, 40]


@pytest.mark.parametrize(
    "content",
    [
        image_bytes(0.5, "TIFF", dtype=np.float32),
        image_bytes(-5, "TIFF", dtype=np.int32),
        png(1, 1, 16, 2, b"\0" + struct.pack(">3H", 4000, 4000, 4000)),
    ],
    ids=["float", "negative", "12-bit colour"],
)
def test_ambiguous_grey_levels_are_refused(tmp_path, content):
    assert "ambiguous grey levels" in refuse_one(tmp_path, content)


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
def test_an_image_is_turned_as_viewers_show_it(tmp_path, form):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 3
    content = image_bytes(RAMP, form, RAMP.shape, exif=tags)
    assert (read_one(tmp_path, content) == RAMP[::-1, ::-1]).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", ["PNG", "TIFF", "BMP", "JPEG"])
def test_a_file_cut_short(tmp_path, form):
    noise = np.random.default_rng(0).integers(256, size=(64, 64))
    content = image_bytes(noise, form, noise.shape)
    assert "cut short" in refuse_one(tmp_path, content[: len(content) * 3 // 4])


@pytest.mark.parametrize("side", [limits.IMAGE_SIDE + 1, 2**31 - 1])
def test_a_huge_declared_size_allocates_nothing(tmp_path, side):
    Image.init()
    tracemalloc.start()
    error = refuse_one(tmp_path, png(side, side, 8, 0, b"\0"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "limit of 4,096 pixels a side" in error
    assert peak < 4 * limits.MEGABYTE


def test_an_animated_png_is_never_read_as_its_first_frame(given_files):
    frames = image_bytes(1, save_all=True, append_images=[Image.new("L", (16, 12), 2)])
    found = outcomes(given_files(stack(2) | {"frames": frames}))
    assert "animated" in found.pop("frames")
    assert found == {"": [1, 2]}


@pytest.mark.parametrize(
    ("limit", "value"), [("SLICES", 2), ("VOLUME_PIXELS", 400), ("FILE_BYTES", 9)]
)
def test_limits(given_files, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    assert "limit of" in only_error(given_files(stack(3)))


def test_a_volume_at_the_slice_limit(given_files):
    files = dict.fromkeys((f"{n}.png" for n in range(limits.SLICES)), image_bytes(7))
    assert values(only_volume(given_files(files))) == [7] * 1024
