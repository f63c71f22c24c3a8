import io
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from triage import storage


@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=3)))
def test_pixels_come_back_unchanged(pixels):
    checksum = storage.save_pixels(pixels)
    assert checksum == storage.save_pixels(np.asfortranarray(pixels))
    assert np.array_equal(storage.load_stack(storage.pixels_name(checksum)), pixels)


def test_the_checksum_tells_shapes_apart():
    pixels = np.zeros((1, 2, 6), np.uint8)
    assert storage.save_pixels(pixels) != storage.save_pixels(pixels.reshape(1, 3, 4))


def test_an_original_is_private_and_flushed_with_its_folder(monkeypatch, settings):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda handle: flushed.append(os.fstat(handle).st_ino))
    checksum, size = storage.save_original(io.BytesIO(b"abc"))
    path = settings.HOME / storage.original_name(checksum)
    assert (checksum[:8], size) == ("ba7816bf", 3)
    assert {path.stat().st_ino, path.parent.stat().st_ino} <= set(flushed)
    assert path.stat().st_mode & 0o077 == path.parent.stat().st_mode & 0o077 == 0


def test_a_write_that_breaks_off_leaves_nothing(settings):
    class Broken(io.BytesIO):
        def read(self, size):
            raise ConnectionResetError

    before = set(settings.HOME.rglob("*"))
    with pytest.raises(ConnectionResetError):
        storage.save_original(Broken())
    assert set(settings.HOME.rglob("*")) == before


def test_only_abandoned_drafts_are_removed(settings):
    old, in_use = settings.HOME / "tmp" / "old", settings.HOME / "tmp" / "in-use"
    old.touch()
    in_use.touch()
    os.utime(old, (0, 0))
    storage.remove_stale_drafts()
    assert (old.exists(), in_use.exists()) == (False, True)
