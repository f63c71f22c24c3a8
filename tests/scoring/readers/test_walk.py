import os
import zipfile

import pytest

from scoring.readers import limits, read, without_skipped
from scoring.readers.concurrency import reading_ahead
from tests.scoring.readers.build import (
    export,
    image_bytes,
    only_error,
    outcomes,
    stack,
    write,
    zipped,
)

CLUTTER = [
    "__MACOSX/a/._1.png",
    "a/._1.png",
    "a/Thumbs.db",
    ".DS_Store",
    "a/desktop.ini",
    "README.txt",
]


def test_nested_folders_and_zips_without_their_clutter(given_files):
    files = stack(2, "a/{}.png") | stack(3, "b/c/{}.png") | dict.fromkeys(CLUTTER, b"clutter")
    files["b/inner.zip"] = zipped({f"eye/{name}": content for name, content in export().items()})
    assert outcomes(given_files(files)) == {
        "a": [1, 2],
        "b/c": [1, 2, 3],
        "b/inner.zip/eye/export.xml": [1, 2, 3],
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(128) + b"DICM", "DICOM"),
        (image_bytes(1, "TIFF")[:128] + b"DICM", "DICOM"),
        (b"HSF-OCT-103", "cut short"),
        (b"E2EMultipleVolumeFile", "cut short"),
        (b"FOCT", "cut short"),
        (b"%PDF-1.7", "Skipped: other is a PDF"),
        (b"\x1f\x8b\x08", "archive other than a zip"),
        (zipped({"[Content_Types].xml": b""}), "Skipped: other is an office"),
        (b"BMI,age\n21,60\n", "not in a known format"),
        (b"", "empty"),
        (zipped({}), "no scans"),
        (zipped(stack(2))[:-30], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_by_name_and_the_rest_goes_on(given_files, content, cause):
    found = outcomes(given_files(stack(2) | {"other": content}))
    assert cause in found.pop("other")
    assert found == {"": [1, 2]}


def test_only_clutter(given_files):
    assert "no scans" in only_error(given_files(dict.fromkeys(CLUTTER, b"clutter")))


def test_a_path_that_is_not_there(tmp_path):
    assert "No such file" in only_error(tmp_path / "absent")


def test_links_and_pipes(tmp_path):
    write(tmp_path, stack(2, "eye/{}.png"))
    (tmp_path / "eye/loop").symlink_to(tmp_path)
    (tmp_path / "broken").symlink_to(tmp_path / "absent")
    os.mkfifo(tmp_path / "pipe")
    found = outcomes(tmp_path)
    assert "No such file" in found.pop("broken")
    assert "not a regular file" in found.pop("pipe")
    assert found == {"eye": [1, 2]}


def test_latin_1_file_names_give_storable_places(tmp_path):
    write(tmp_path, stack(2, os.fsdecode(b"\xc5berg/{}.png")))
    assert outcomes(tmp_path) == {"\ufffdberg": [1, 2]}


def test_a_zip_with_backslashes(tmp_path):
    write(tmp_path, {"z": zipped(stack(2, "a\\{}.png") | stack(3, "b\\{}.png"))})
    assert outcomes(tmp_path / "z") == {"a": [1, 2], "b": [1, 2, 3]}


def encrypted():
    content = bytearray(zipped(stack(1)))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *(
            (zipped(stack(1, path)), "points outside")
            for path in ("../{}", "/{}", "C:\\{}", "a\\..\\..\\{}")
        ),
        (zipped(stack(1, "a/{}") | stack(1, "a\\{}")), "two files named"),
        (zipped(stack(1), zipfile.ZIP_BZIP2), "unusual compression"),
        (encrypted(), "password"),
        (zipped({"b": zipped({"c": zipped({"d": zipped(stack(1))})})}), "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_zips(tmp_path, content, cause):
    assert cause in only_error(write(tmp_path, {"z": content}))


@pytest.mark.parametrize(("limit", "value"), [("ZIP_MEMBERS", 5), ("ZIP_BYTES", 150_000)])
def test_inner_zips_share_the_limits(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    inner = zipped({f"{n}.bmp": image_bytes(n, "BMP", (200, 200)) for n in (1, 2)})
    found = outcomes(write(tmp_path, {"z": zipped({"a": inner, "b": inner})}))
    assert found["z/a"] == [1, 2]
    assert "limit of" in found["z/b"]


def test_volumes_are_decoded_one_at_a_time(tmp_path):
    results = read(write(tmp_path, stack(2, "a/{}.png") | stack(2, "b/{}.png")))
    next(results)
    write(tmp_path, stack(3, "b/{}.png"))
    assert len(next(results).volume.pixels) == 3


def test_reading_ahead_keeps_order_and_stays_one_ahead():
    numbers = iter(range(9))
    with reading_ahead(numbers) as ahead:
        assert [next(ahead), next(ahead)] == [0, 1]
    assert next(numbers) == 3


def test_documents_are_skipped_but_alone_they_are_no_scan(given_files):
    documents = {"manifest.csv": b"file,eye\n", "notes.txt": "å".encode("utf-16"), "a": b"%PDF-1"}
    path, skipped = given_files(documents), []
    [refusal] = without_skipped(read(path), skipped.append)
    assert refusal.error == "It holds no scans. a is a PDF document, not a scan."
    assert [each.name for each in skipped] == sorted(documents)
