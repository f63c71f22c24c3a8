"""The largest input that is read. Each limit is checked against headers, before decoding."""

from scoring.errors import InputError

MEGABYTE = 2**20

SLICES = 1024
IMAGE_SIDE = 4096
VOLUME_PIXELS = 2**30
VOLUME_BYTES = 2048 * MEGABYTE
"""For a grid of deep numbers, which is held in memory whole."""
FILE_BYTES = 128 * MEGABYTE
"""For one image or XML file, which is held in memory whole."""
ZIP_MEMBERS = 100_000
ZIP_BYTES = 8192 * MEGABYTE
"""Unpacked. Like ZIP_MEMBERS, it is shared by a zip and all the zips inside it."""
ZIP_DEPTH = 3


def check_volume(slices: int, rows: int = 1, columns: int = 1) -> None:
    if min(slices, rows, columns) < 1:
        raise InputError("It declares a scan with no pixels.")
    if slices > SLICES:
        raise InputError(f"It has {slices:,} slices, over the limit of {SLICES:,}.")
    if max(rows, columns) > IMAGE_SIDE:
        raise InputError(f"It is over the limit of {IMAGE_SIDE:,} pixels a side.")
    if slices * rows * columns > VOLUME_PIXELS:
        raise InputError(f"It has more than the limit of {VOLUME_PIXELS:,} pixels.")
