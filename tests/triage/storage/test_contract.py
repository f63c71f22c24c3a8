"""What a folder and a bucket must do alike."""

import io
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from scoring.detectors.manifest import STARTER, open_bundle
from triage import storage
from triage.storage import bundles

pytestmark = pytest.mark.usefixtures("each_store")
in_one_store = settings(
    max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def read(name):
    with storage.open(name) as file:
        return file.read()


@in_one_store
@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=3)))
def test_pixels_come_back_unchanged(pixels):
    checksum = storage.save_pixels(pixels)
    assert checksum == storage.save_pixels(np.asfortranarray(pixels))
    assert np.array_equal(storage.load_stack(storage.pixels_name(checksum)), pixels)


places = st.sampled_from([0, 2**15, 2**20, 2**21]).flatmap(lambda at: st.integers(at, at + 2))


@in_one_store
@given(size=places, reads=st.lists(st.tuples(st.booleans(), places, places), max_size=4))
def test_a_stored_file_seeks_and_reads_as_its_bytes_do(size, reads):
    content = Random(size).randbytes(size)
    assert (
        storage.save("exports/a", [content[:5], content[5:]]) == storage.size("exports/a") == size
    )
    expected = io.BytesIO(content)
    with storage.open("exports/a") as file:
        for seeks, offset, length in reads:
            if seeks:
                assert file.seek(offset) == expected.seek(offset)
            assert (file.read(length), file.tell()) == (expected.read(length), expected.tell())
        assert file.read() == expected.read()


def test_any_run_of_slices_can_be_read_by_many_at_once():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 300, 500), dtype=np.uint8)
    name = storage.pixels_name(storage.save_pixels(pixels))
    runs = [list(range(first, 9))[:count] for first in range(9) for count in (1, 8)] + [[7, 2]]
    with ThreadPoolExecutor(8) as pool:
        loaded = list(pool.map(lambda run: storage.load_slices(name, run), runs))
    assert all(np.array_equal(got, pixels[run]) for run, got in zip(runs, loaded, strict=True))


def test_a_large_original_comes_back_whole_and_leaves_no_copy(empty_home):
    content = Random(0).randbytes(20 * 2**20 + 1)
    checksum, size = storage.save_original(io.BytesIO(content))
    with storage.local_copy(storage.original_name(checksum)) as path:
        assert (path.read_bytes() == content, size) == (True, len(content))
        assert not list((empty_home / "tmp").iterdir())


def test_a_file_is_replaced_whole_or_not_at_all(empty_home):
    def broken():
        yield b"half"
        raise ConnectionResetError

    for content in (b"first", b"second"):
        storage.save("exports/a", io.BytesIO(content))
    for name in ("exports/a", "exports/b"):
        with pytest.raises(ConnectionResetError):
            storage.save(name, broken())
    assert (storage.names("exports/"), read("exports/a")) == (["exports/a"], b"second")
    assert not list((empty_home / "tmp").iterdir())


def test_a_deleted_file_is_missing():
    storage.save("exports/a", [b""])
    assert storage.exists("exports/a")
    for _ in range(2):
        storage.delete("exports/a")
    assert not storage.exists("exports/a")
    for use in (storage.open, storage.size, storage.load_stack):
        with pytest.raises(FileNotFoundError):
            use("exports/a")


def test_names_are_of_one_folder_and_by_age():
    for name in ("maps/0/1-a.zip", "maps/0/1-b.zip", "maps/0/12-a.zip", "maps/0/1-c/deeper"):
        storage.save(name, [b"x"])
    assert storage.names(storage.maps_prefix(1)) == ["maps/0/1-a.zip", "maps/0/1-b.zip"]
    assert len(storage.names("maps/0/", older_than=-60)) == 3
    assert storage.names("maps/0/", older_than=60) == storage.names("spool/") == []


def test_a_kept_bundle_opens_and_its_damage_shows():
    digest = bundles.keep(STARTER).digest
    assert (open_bundle(bundles.path(digest)).digest, bundles.is_whole(digest)) == (digest, True)
    storage.save(bundles.name(digest, "int8.onnx"), [b"damaged"])
    assert not bundles.is_whole(digest)
