"""Generated Heidelberg .vol and E2E files, Topcon .fda and .fds files, and Cirrus cubes."""

import struct

import imagecodecs
import numpy as np

from tests.scoring.readers.build import indexed

FUNDUS = np.full((20, 20), 99, np.uint8)
BORN_DAYS, VISIT_DAYS = 18326.0, 45355 + (9 * 3600 + 5 * 60 + 7.5) / 86400
"""4 March 1950, and 09:05:07 on 4 March 2024."""
SCAN_TICKS = (1_709_513_100 + 11_644_473_600) * 10**7
SPACING = (0.0039, 0.0125, 0.125)


def linear(pixels):
    """The intensities that HEYEX shows as these grey levels."""
    return (np.exp(np.arange(256) / 255 * 8.285 - 8.3) - 2.44e-4).astype("<f4")[pixels]


def raster(number, gap=0.125):
    return 1, 7 - number * gap, 7, 7 - number * gap


def vol(
    pixels=None,
    *,
    lines=None,
    eye=b"OD",
    patient_id=b"007",
    spacing=SPACING,
    pattern=3,
    declared=None,
    fundus=FUNDUS,
):
    pixels = indexed() if pixels is None else pixels
    header = bytearray(b"HSF-OCT-103".ljust(2048, b"\0"))
    row_mm, column_mm, slice_mm = spacing
    slices, rows, columns = declared or pixels.shape
    struct.pack_into("<3i3d", header, 12, columns, slices, rows, column_mm, slice_mm, row_mm)
    struct.pack_into("<2i2d", header, 48, *fundus.shape[::-1], 0.0125, 0.0125)
    struct.pack_into("<4sQ2i", header, 84, eye, SCAN_TICKS, pattern, 256)
    struct.pack_into("<24sd28xd", header, 140, patient_id, BORN_DAYS, VISIT_DAYS)
    parts = [header, fundus.tobytes()]
    lines = lines or [raster(number, slice_mm) for number in range(len(pixels))]
    for image, line in zip(pixels, lines, strict=True):
        parts.append(struct.pack("<12si4d208x", b"HSF-BS-103", 256, *line))
        parts.append((linear(image) if image.dtype == np.uint8 else image).tobytes())
    return b"".join(parts)


def half_floats(pixels):
    """Unsigned, with 6 bits of exponent and 10 of mantissa."""
    bits = linear(np.arange(256)).view("<u4") + 2**12
    return ((bits >> 13) - (64 << 10)).astype("<u2")[pixels]


def e2e_patient(patient=1, patient_id=b"007", last=b"Doe"):
    person = struct.pack("<31s51s11xdc25s4x", b"Jo", last, BORN_DAYS, b"F", patient_id)
    visit = struct.pack("<6xd77x", VISIT_DAYS)
    return [((patient, -1, -1, -1), 9, person), ((patient, 1, -1, -1), 10, visit)]


def e2e_series(
    pixels=None,
    *,
    numbers=None,
    patient=1,
    series=1,
    eye=b"R",
    circles=(),
    structure="Retina",
    declared=None,
    row_mm=0.0039,
    place=raster,
    fundus=FUNDUS,
):
    pixels = indexed(numbers or (1, 2, 3)) if pixels is None else pixels
    key = (patient, 1, series)
    texts = {9005: structure, 9006: "OCT ART Volume", 9007: "Infra-Red", 9008: "OCT"}
    records = [
        ((*key, -1), kind, struct.pack("<2I256s256s", 2, 256, *[text.encode("utf-16-le")] * 2))
        for kind, text in texts.items()
    ]
    if eye:
        records.append(((*key, -1), 11, struct.pack("<14xc12x", eye)))
    if fundus is not None:
        records.append(((*key, -1), 2**30, _e2e_image(33620481, fundus, fundus.shape)))
    slices, rows, columns = declared or pixels.shape
    for number, image in zip(numbers or range(1, len(pixels) + 1), pixels, strict=True):
        details = struct.pack(
            "<4x2I4f8xf20x4I12xQ332x",
            *(rows, columns, *place(number), row_mm),
            *(columns, slices, number - 1, 2 if number in circles else 1, SCAN_TICKS),
        )
        codes = half_floats(image) if image.dtype == np.uint8 else image
        records.append(((*key, 2 * number - 2), 10004, details))
        records.append(
            ((*key, 2 * number - 2), 2**30, _e2e_image(35652097, codes, (rows, columns)))
        )
    return records


def e2e_alignment(number, *, scale=1, x_shift=0, shear=0, y_shift=0):
    forward = scale, 0, x_shift, 0, 0, 0, shear, 1, y_shift, 0, 0, 0
    back = 1 / (scale or 1), 0, -x_shift, 0, 0, 0, -shear, 1, -y_shift, 0, 0, 0
    return [((1, 1, 1, 2 * number - 2), 10012, struct.pack("<I24f", number, *forward, *back))]


def e2e_flow(numbers=(1, 2, 3), series=1):
    image = _e2e_image(35652097, indexed([200])[0], (12, 16))
    return [((1, 1, series, 2 * number - 2), 0x4000275D, image) for number in numbers]


def _e2e_image(kind, values, shape):
    return struct.pack("<5I", values.nbytes, kind, values.size, *shape) + values.tobytes()


def e2e(*groups, in_directory=8):
    """Directories, each followed by its records and pointing to the one before it."""
    records = [record for group in groups or (e2e_patient(), e2e_series()) for record in group]
    body, previous = bytearray(88), 0
    for first in range(0, len(records), in_directory):
        listed, here = records[first : first + in_directory], len(body)
        body += struct.pack("<12s24x4I", b"MDbDir", len(listed), here, previous, 0)
        body += bytes(44 * len(listed))
        for index, (ids, kind, content) in enumerate(listed):
            entry, start = here + 52 + 44 * index, len(body)
            common = struct.pack("<3I4x4i", entry, start, len(content), *ids)
            common += struct.pack("<H2xI4x", ids[3] >= 0, kind)
            body[entry : entry + 44] = common
            body += b"MDbData".ljust(16, b"\0") + common + content
        previous = here
    struct.pack_into("<36s12s24x4I", body, 0, b"CMDb", b"MDbMDir", in_directory, previous, 0, 0)
    return bytes(body)


def fda(
    pixels=None,
    *,
    eye=0,
    patient_id=b"007",
    last=b"Doe",
    spacing=SPACING,
    mode=2,
    fixation=2,
    declared=None,
    fundus=FUNDUS,
    without=(),
    more=None,
    kind=b"FDA",
):
    pixels = indexed() if pixels is None else pixels
    slices, rows, columns = declared or pixels.shape
    row_mm, column_mm, slice_mm = spacing
    sizes = column_mm * columns, slice_mm * slices, row_mm * 1000
    chunks = {
        b"@HW_INFO_03": struct.pack("16s160x", b"Triton"),
        b"@PATIENT_INFO_02": struct.pack(
            "<32s32s32s8xB3H504x", patient_id, b"Jo", last, 1, 1950, 3, 4
        ),
        b"@CAPTURE_INFO_02": struct.pack("<B105x6H", eye, 2024, 3, 4, 9, 5, 7),
        b"@IMG_JPEG": struct.pack("<B8x4I", mode, columns, rows, slices, 0xA02)
        + b"".join(map(_sized_jpeg_2000, pixels)),
        b"@PARAM_SCAN_04": struct.pack("<4B8x3d25x", 3, 26, 10, fixation, *sizes),
        b"@IMG_TRC_02": struct.pack("<4IB", *fundus.shape[1::-1], 8 * fundus[0, 0].size, 2, 1)
        + _sized_jpeg_2000(fundus) * 2,
        b"@IMG_MOT_COMP_03": struct.pack("<B4IBI2x", 0, 1, 1, 16, 1, 0, 2),
        b"@REGIST_INFO": struct.pack("<57x4I80x", 2, 4, 18, 16),
    }
    body = b"".join(
        bytes([len(name)]) + name + struct.pack("<I", len(content)) + content
        for name, content in (chunks | (more or {})).items()
        if name not in without
    )
    return struct.pack("<7s2I", b"FOCT" + kind, 2, 1000) + body + b"\0"


def fds(pixels=None, *, declared=None, version=3, **options):
    pixels = indexed() if pixels is None else pixels
    slices, rows, columns = declared or pixels.shape
    deep = (pixels.astype("<u2") * 257).tobytes()
    layout = {2: "<B4I8xBI", 3: "<B4IBI"}[version]
    colour = np.repeat(FUNDUS, 3).tobytes()
    chunks = {
        b"@IMG_SCAN_0%d" % version: struct.pack(layout, 2, columns, rows, 16, slices, 0, len(deep))
        + deep,
        b"@REGIST_SCAN_02": struct.pack("<16x4I", 2, 4, 18, 16),
        b"@IMG_TRC_02": struct.pack("<4IBI", *FUNDUS.shape, 24, 1, 0, len(colour)) + colour,
    }
    without = [b"@IMG_JPEG", b"@REGIST_INFO"]
    shape = slices, rows, columns
    return fda(pixels[:0], declared=shape, without=without, more=chunks, kind=b"FDS", **options)


def cirrus(pixels, *, patient="P007_", region="Macular", content="cube_z.img", eye="OD"):
    """`pixels` must have 1,024 rows."""
    pattern = f"{region} Cube {pixels.shape[2]}x{len(pixels)}"
    name = f"{patient}{pattern}_3-4-2024_9-5-7_{eye}_sn0123_{content}"
    return {name: np.rot90(pixels, 2, axes=(1, 2)).tobytes()}


def _sized_jpeg_2000(image):
    content = imagecodecs.jpeg2k_encode(image, codecformat="J2K", reversible=True)
    return struct.pack("<I", len(content)) + content
