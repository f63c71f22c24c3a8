"""The largest input that is read. Each limit is checked against headers, before decoding."""

MEGABYTE = 2**20

SLICES = 1024
IMAGE_SIDE = 4096
VOLUME_PIXELS = 2**30
FILE_BYTES = 128 * MEGABYTE
"""For one image or XML file, which is held in memory whole."""
ZIP_MEMBERS = 100_000
ZIP_BYTES = 8192 * MEGABYTE
"""Unpacked. Like ZIP_MEMBERS, it is shared by a zip and all the zips inside it."""
ZIP_DEPTH = 3
