import errno
from pathlib import Path

import pytest

from tests.scoring.readers import build
from tests.support.factories import eye, run_jobs, zipped
from tests.support.server import eventually
from triage import storage
from triage.intake import pipeline, watched_folder
from triage.models import Scan, Upload

STACK = {f"eye/{number}.png": build.image_bytes(number) for number in range(1, 7)}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "watched").mkdir()
    return tmp_path / "watched"


@pytest.fixture
def watcher(site, folder, settings):
    settings.WATCH_FOLDER, settings.SETTLE_SECONDS = str(folder), 0
    return watched_folder.configured()


def left(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def settle(watcher):
    watcher.look()
    watcher.look()
    while pipeline.run_next(scan=None):
        pass


def test_nothing_is_taken_while_an_export_is_being_written(watcher, folder):
    for name, content in STACK.items():
        for written in (content[:20], content):
            build.write(folder, {name: written})
            watcher.look()
    assert not Upload.objects.exists()
    watcher.look()
    watcher.look()
    assert left(folder) == sorted(STACK)
    pipeline.run_next()
    watcher.look()
    assert (Scan.objects.get().slices, list(folder.iterdir())) == (6, [])


def test_a_stack_that_resumes_after_a_long_pause_replaces_its_first_half(watcher, folder):
    for names in (list(STACK)[:3], STACK):
        build.write(folder, {name: STACK[name] for name in names if not (folder / name).exists()})
        settle(watcher)
    part, whole = Scan.objects.order_by("pk")
    assert (part.is_open, part.superseded_by, whole.slices) == (False, whole, 6)


def test_the_next_patients_images_do_not_replace_a_scan(watcher, folder, worker_model):
    for first, seed in ((1, 0), (7, 1)):
        pixels = eye(seed, slices=25).pixels[first - 1 :][:6]
        build.write(folder, build.numbered_images(pixels, first, "export/"))
        settle(watcher)
    run_jobs()
    own, mixed = Scan.objects.order_by("pk")
    assert (own.slices, own.is_open, own.completeness) == (6, True, "uncounted")
    assert (mixed.band, mixed.completeness) == ("ungradable", "discontinuous")
    assert "different eyes" in mixed.reason
    assert mixed.sources.get().upload.needs_attention


def test_what_is_refused_unfinished_or_linked_is_never_deleted(watcher, folder, tmp_path):
    outside = build.write(tmp_path / "outside", {"a.png": build.image_bytes(1)})
    build.write(folder, {"x/junk": b"\0", "a.zip.part": zipped(eye())})
    (folder / "link").symlink_to(outside)
    (folder / "b.png").symlink_to(outside / "a.png")
    settle(watcher)
    settle(watcher)
    assert left(folder) == ["a.zip.part", "b.png", f"refused/{Upload.objects.get().pk}/x/junk"]
    assert left(outside) == ["a.png"]


def test_a_file_that_cannot_be_stored_stays(watcher, folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    build.write(folder, {"a.zip": zipped(eye())})
    with monkeypatch.context() as patch:
        patch.setattr(storage, "save_original", full)
        with pytest.raises(OSError, match="No space"):
            settle(watcher)
    assert left(folder) == ["a.zip"]
    settle(watcher)
    assert Scan.objects.count() == 1


def test_a_file_that_was_overwritten_is_stored_again_before_it_goes(watcher, folder):
    for seed in (1, 2):
        build.write(folder, {"a.zip": zipped(eye(seed))})
        settle(watcher)
    watcher.look()
    assert (Scan.objects.count(), left(folder)) == (2, [])


def test_a_crash_while_clearing_leaves_no_half_stack_to_be_taken(watcher, folder, monkeypatch):
    unlink = Path.unlink

    def crash(path, **options):
        if path.name == "3.png":
            raise KeyboardInterrupt
        unlink(path, **options)

    build.write(folder, STACK)
    settle(watcher)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", crash)
        with pytest.raises(KeyboardInterrupt):
            watcher.look()
    settle(watched_folder.configured())
    assert (Upload.objects.count(), left(folder)) == (1, [])


def test_serve_watches_and_takes_loose_images_one_by_one(installation, folder):
    settings = {"OCT_TRIAGE_WATCH_FOLDER": str(folder), "OCT_TRIAGE_SETTLE_SECONDS": "0.2"}
    installation.environment |= settings
    build.write(folder, {"1.png": build.image_bytes(1), "2.png": build.image_bytes(2)})
    installation.start()
    installation.token = installation.add_token()
    assert [scan["slices"] for scan in installation.ranked(2)] == [1, 1]
    assert eventually(lambda: not left(folder))


def test_a_stack_whose_last_slice_is_unfinished_waits_and_never_looks_whole(
    watcher, folder, settings
):
    build.write(folder, STACK | {"eye/7.png.part": b"\x89PNG"})
    settings.SETTLE_SECONDS = 100
    watcher.look()
    watcher.seen["eye"].since -= 200
    watcher.look()
    assert not Upload.objects.exists()
    watcher.seen["eye"].since -= 100 * watched_folder.PATIENCE
    settle(watcher)
    assert Scan.objects.get().interruption
