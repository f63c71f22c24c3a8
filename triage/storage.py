"""Files under the home folder. Each appears whole and flushed to disk, or not at all.

A stack of slices or maps is a zip with one member a slice, `N.npy.zst`, so that one slice can be
read without the rest.
"""

import hashlib
import io
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import zstandard
from django.conf import settings
from numpy.typing import NDArray

from scoring.volume import Pixels
from triage.models import Score

CHUNK_BYTES = 1024**2
STALE_DRAFT_SECONDS = 24 * 3600
# Speckle never repeats, so searching it for matches only costs time.
PACKING = zstandard.ZstdCompressionParameters.from_level(1, hash_log=8, min_match=7)

Opener = Callable[[], IO[bytes]]
Content = IO[bytes] | Mapping[str, Opener]
"""One file, or files by name, which are stored unchanged in one uncompressed zip."""


class _Hashing(io.RawIOBase):
    def __init__(self, target: IO[bytes]) -> None:
        self.target, self.digest = target, hashlib.sha256()

    def write(self, data: Any) -> int:
        self.digest.update(data)
        return self.target.write(data)


def original_path(checksum: str) -> Path:
    return Path(settings.HOME, "originals", checksum[:2], checksum)


def pixels_path(checksum: str) -> Path:
    return Path(settings.HOME, "pixels", checksum[:2], f"{checksum}.zip")


def maps_path(score: Score) -> Path:
    return _maps_folder(score.scan_id) / f"{score.scan_id}-{score.model.digest}.zip"


def every_maps_path(scan_id: int) -> Iterable[Path]:
    """With any whose score was never stored."""
    return _maps_folder(scan_id).glob(f"{scan_id}-*.zip")


def _maps_folder(scan_id: int) -> Path:
    return Path(settings.HOME, "maps", str(scan_id // 1000))


def spool_path(name: str) -> Path:
    return Path(settings.HOME, "spool", name)


def save_original(
    content: Content, where: Callable[[str], Path] = original_path
) -> tuple[str, int]:
    """Returns the SHA-256 and the size."""

    def write(target: IO[bytes]) -> Path:
        hashing = _Hashing(target)
        if isinstance(content, Mapping):
            with ZipFile(hashing, "w") as archive:
                for name, opener in content.items():
                    with opener() as file, archive.open(name, "w", force_zip64=True) as member:
                        shutil.copyfileobj(file, member, CHUNK_BYTES)
        else:
            shutil.copyfileobj(content, hashing, CHUNK_BYTES)
        return where(hashing.digest.hexdigest())

    path = _save(write)
    return path.name, path.stat().st_size


def save_copy(source: Path, path: Path) -> None:
    def write(target: IO[bytes]) -> Path:
        target.write(source.read_bytes())
        return path

    _save(write)


def save_text(text: str, path: Path) -> None:
    save_original(io.BytesIO(text.encode()), lambda _: path)


def pixels_checksum(pixels: Pixels) -> str:
    """The same whatever format they came in."""
    digest = hashlib.sha256("x".join(map(str, pixels.shape)).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()


def save_pixels(pixels: Pixels) -> str:
    checksum = pixels_checksum(pixels)
    _save_stack(pixels, pixels_path(checksum))
    return checksum


def save_maps(score: Score, maps: NDArray[np.float16]) -> None:
    """Values too cold ever to be shown are stored as -inf, which takes almost no room."""
    cold = np.float16(score.model.map_cold)
    # Half precision is slow on a CPU, and above zero its bits are in the order of its values.
    kind = np.int16 if cold > 0 else np.float16
    unseen, least = np.float16(-np.inf).view(kind), cold.view(kind)
    shown = (np.where(one < least, unseen, one).view(np.float16) for one in maps.view(kind))
    _save_stack(shown, maps_path(score))


def load_slice(path: Path, index: int) -> NDArray[Any]:
    with ZipFile(path) as stack:
        return _read(stack, index)


def load_slices(path: Path, indexes: Iterable[int]) -> list[NDArray[Any]]:
    with ZipFile(path) as stack:
        return [_read(stack, index) for index in indexes]


def load_stack(path: Path) -> NDArray[Any]:
    with ZipFile(path) as stack:
        first = _read(stack, 0)
        whole = np.empty((len(stack.infolist()), *first.shape), first.dtype)
        whole[0] = first
        for index in range(1, len(whole)):
            # Every member has the first one's header, which is slow to parse.
            plain = zstandard.decompress(stack.read(f"{index}.npy.zst"))
            whole[index].reshape(-1)[:] = np.frombuffer(
                plain, first.dtype, offset=len(plain) - first.nbytes
            )
        return whole


def remove_stale_drafts() -> None:
    """A process that is killed leaves its half-written files behind."""
    for draft in Path(settings.HOME, "tmp").iterdir():
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - STALE_DRAFT_SECONDS:
                draft.unlink()


def _read(stack: ZipFile, index: int) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(zstandard.decompress(stack.read(f"{index}.npy.zst"))))
    return array


def _save_stack(slices: Iterable[NDArray[Any]], path: Path) -> None:
    def write(target: IO[bytes]) -> Path:
        compressor = zstandard.ZstdCompressor(compression_params=PACKING)
        with ZipFile(target, "w") as stack:
            for index, array in enumerate(slices):
                plain = io.BytesIO()
                np.save(plain, np.ascontiguousarray(array))
                stack.writestr(f"{index}.npy.zst", compressor.compress(plain.getbuffer()))
        return path

    _save(write)


def _save(write: Callable[[IO[bytes]], Path]) -> Path:
    """`write` fills a draft and says where it belongs."""
    handle, draft = tempfile.mkstemp(dir=settings.HOME / "tmp")
    try:
        with os.fdopen(handle, "wb") as target:
            path = write(target)
            target.flush()
            os.fsync(handle)
        _make_folder(path.parent)
        Path(draft).replace(path)
        _flush_folder(path.parent)
        return path
    finally:
        Path(draft).unlink(missing_ok=True)


def _make_folder(folder: Path) -> None:
    if not folder.exists():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _flush_folder(folder.parent)


def _flush_folder(folder: Path) -> None:
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
