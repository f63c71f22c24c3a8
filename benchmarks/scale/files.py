"""Simulated scans have no files until one is opened. It then gets links to a specimen's."""

import hashlib
from contextlib import suppress
from pathlib import Path


def lend(home: Path, specimen: dict, scan: int) -> None:
    for source, name in zip(specimen["files"], names(scan, specimen["model"]), strict=True):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (home / name).hardlink_to(home / source)


def names(scan: int, model: str) -> list[str]:
    """Of its slices, its localizer and its maps."""
    checksums = (hashlib.md5(b"%d" % n).hexdigest() + "0" * 32 for n in (scan, -scan))
    return [*map(pixels_name, checksums), f"maps/{scan // 1000}/{scan}-{model}.zip"]


def pixels_name(checksum: str) -> str:
    return f"pixels/{checksum[:2]}/{checksum}.zip"
