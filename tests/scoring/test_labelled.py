import pytest

from scoring.errors import InputError
from scoring.labelled import list_sources, read_source
from scoring.readers import Refusal
from tests.scoring.readers.build import export, image_bytes, patient, series, stack, write, zipped


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def examples(root):
    return [each for source in list_sources(root) for each in read_source(source)]


def test_loose_images_are_bscans_and_the_rest_are_volumes(tmp_path):
    files = stack(2, "Healthy/{}.png") | stack(3, "Healthy/eye/{}.png") | under("AMD", export())
    files |= {"DME/eye.zip": zipped(stack(4)), "DME/Thumbs.db": b"", "labels.csv": b""}
    found = [
        (e.name, e.source.normal, len(e.volume.pixels)) for e in examples(write(tmp_path, files))
    ]
    assert found == [
        ("AMD/export.xml", False, 3),
        ("DME/eye.zip", False, 4),
        ("Healthy/1.png", True, 1),
        ("Healthy/2.png", True, 1),
        ("Healthy/eye", True, 3),
    ]


def test_patients(tmp_path):
    names = ["DME/DME-7-1.png", "DME/dme-7-2.png", "NORMAL/NORMAL-7-1/1.png", "DME/DME-8-1.png"]
    files = dict.fromkeys([*names, "DME/a.png", "NORMAL/a.png"], image_bytes(1))
    for folder, name in (("x", "Doe"), ("y", "Doe"), ("z", "Roe")):
        files |= under(f"AMD/{folder}", export(patient(series(), name=name)))
    scans = {}
    for example in examples(write(tmp_path, files)):
        scans.setdefault(example.patient, []).append(example.name)
    assert len(scans) == 6
    assert [group for group in scans.values() if len(group) > 1] == [
        ["AMD/x/export.xml", "AMD/y/export.xml"],
        ["DME/DME-7-1.png", "DME/dme-7-2.png", "NORMAL/NORMAL-7-1/1.png"],
    ]


def test_a_refusal_names_its_place(tmp_path):
    assert examples(write(tmp_path, {"DME/a": b""})) == [Refusal("DME/a", "The file is empty.")]


def test_a_folder_without_classes(tmp_path):
    with pytest.raises(InputError, match="class folders"):
        list_sources(write(tmp_path, stack(2)))
    with pytest.raises(InputError, match="No such file"):
        list_sources(tmp_path / "absent")
