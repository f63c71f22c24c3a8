import io
import multiprocessing
import os
import signal
import time

import numpy as np

from triage import storage, tasks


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


def test_only_abandoned_drafts_are_removed(settings):
    old, in_use = settings.HOME / "tmp" / "old", settings.HOME / "tmp" / "in-use"
    old.touch()
    in_use.touch()
    (folder := settings.HOME / "tmp" / "export" / "scan").mkdir(parents=True)
    for abandoned in (old, folder.parent):
        os.utime(abandoned, (0, 0))
    storage.remove_stale_temp_files()
    assert (old.exists(), folder.exists(), in_use.exists()) == (False, False, True)


def test_upkeep_removes_what_a_killed_process_was_writing(db, empty_home):
    def write_and_die():
        with storage.writing("exports/1-1"):
            os.kill(os.getpid(), signal.SIGKILL)

    (killed := multiprocessing.get_context("fork").Process(target=write_and_die)).start()
    killed.join()
    with storage.writing("exports/1-2"):
        drafts, lately = list((empty_home / "tmp").iterdir()), time.time() - 600
        for draft in drafts:
            os.utime(draft, (lately, lately))
        tasks.keep_up()
    assert (len(drafts), list((empty_home / "tmp").iterdir())) == (2, [])
    assert storage.exists("exports/1-2")
