import io
import json
from argparse import ArgumentParser
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from scoring.commands import score
from scoring.errors import InputError
from scoring.measurements import ZONES
from scoring.phantom import Finding, generate_eye, write_export
from scoring.volume import Identity
from tests.scoring.readers.build import image_bytes, write


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        parser = ArgumentParser()
        score.add_arguments(parser)
        status = score.run(parser.parse_args(arguments))
        lines = capsys.readouterr().out.splitlines()
        return status, list(map(json.loads, lines)) if "--json" in arguments else lines

    return run


@pytest.fixture(scope="module")
def eye():
    return generate_eye(1, Finding.SUBRETINAL_FLUID, slices=5)


def test_a_line_for_each_scan_and_refusal(run, eye):
    write_export(eye, Path("eye"))
    status, (refusal, scan) = run("--json", "absent", "./eye/")
    assert status == 1
    assert (refusal["source"], set(refusal)) == ("absent", {"source", "series", "error"})
    assert (scan["source"], scan["series"]) == ("./eye/", "export.xml")
    assert (scan["patient_id"], scan["eye"], scan["slices"]) == ("SYNTHETIC-0001", eye.eye, 5)
    assert (scan["band"], scan["worst_slice"], len(scan["slice_scores"])) == ("flagged", 2, 5)
    assert scan["burden"] > 0
    assert not {"map", "layers", "labels", "reason"} & set(scan)
    assert (len(scan["findings"]), scan["suspected"][0]) == (9, "subretinal_fluid")
    assert scan["urgent"] is True
    assert scan["urgency"] > 0.9
    assert (scan["concerns"], scan["fovea"][0]) == (["urgent", "suspected"], 2)
    assert scan["thickness"] == dict.fromkeys(ZONES)  # Five slices are too far apart.
    assert scan["volumes_nl"]["subretinal_fluid"] > 50


def test_maps_never_collide_and_name_no_patient(run, eye):
    write_export(eye, Path("Doe"))
    scans = (
        run("--json", "--maps", "maps", "Doe", "Doe")[1] + run("--json", "--maps", "maps", "Doe")[1]
    )
    assert [scan["map"] for scan in scans] == [f"maps/map-0000{n}.npy" for n in (1, 2, 3)]
    assert np.load(scans[0]["map"]).shape == eye.pixels.shape
    assert [scans[2][name] for name in ("layers", "labels")] == [
        "maps/layers-00003.npy",
        "maps/labels-00003.npy",
    ]
    layers, labels = np.load(scans[0]["layers"]), np.load(scans[0]["labels"])
    assert (layers.shape, layers.dtype) == ((5, 3, 512), np.float32)
    assert (labels.shape, labels.dtype, labels[2].max()) == (eye.pixels.shape, np.uint8, 2)


def test_each_image_and_an_ungradable_scan(run, eye):
    images = {"blank.png": 0, "retina.png": eye.pixels[2]}
    write(Path("set"), {name: image_bytes(each, shape=(496, 512)) for name, each in images.items()})
    status, [refusal] = run("--json", "set")
    assert status == 1
    assert "--each-image" in refusal["error"]
    status, (blank, retina) = run("--json", "--each-image", "set")
    assert (status, blank["band"], retina["band"], retina["slices"]) == (
        0,
        "ungradable",
        "flagged",
        1,
    )
    assert blank["reason"]
    assert (blank["suspected"], blank["urgent"], blank["fovea"]) == ([], False, None)
    assert (retina["thickness"], retina["volumes_nl"]) == (None, None)
    assert np.isfinite(blank["score"])


def test_the_table_passes_on_no_control_codes(run, eye):
    write_export(replace(eye, identity=Identity("A\nlow\x9b")), Path("eye"))
    _, (headings, scan, *remarks, refusal, reason) = run("eye", "absent")
    assert headings.split()[:2] == ["Band", "Score"]
    assert scan.split()[0] == "flagged"
    assert scan.split()[-2:] == ["A?low?", "eye/export.xml"]
    assert remarks[0].strip() == "Sight-threatening disease is suspected."
    assert remarks[1].strip().startswith("Suspected: subretinal fluid")
    assert refusal.startswith("refused")
    assert "No such file" in reason


def test_rows_stay_whole_under_the_progress_bar_of_a_terminal(run, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "40")
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    with redirect_stdout(terminal), redirect_stderr(terminal):
        run("absent")
    assert "Loading the model" in terminal.getvalue()
    assert "The file cannot be read: No such file or directory." in terminal.getvalue()


def test_a_bad_model_or_map_folder_stops_the_command(run):
    Path("file").touch()
    with pytest.raises(InputError, match="not a model bundle"):
        run("--model", "absent", "file")
    with pytest.raises(InputError, match="Maps cannot be saved"):
        run("--maps", "file", "file")


def test_a_report_is_no_fault_beside_a_scan_but_is_refused_alone(run, eye):
    write_export(eye, Path("eye"))
    write(Path("eye"), {"report.pdf": b"%PDF-1.7"})
    status, [scan] = run("--json", "eye")
    assert (status, scan["slices"]) == (0, 5)
    status, [refusal] = run("--json", "eye/report.pdf")
    assert status == 1
    assert "holds no scans" in refusal["error"]
