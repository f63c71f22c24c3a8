import json
import sys

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from scoring.assessment import Band
from scoring.detectors.manifest import STARTER, read_manifest
from scoring.phantom import Finding
from scoring.scorer import Scorer
from scoring.volume import Volume
from tests.scoring.eyes import phantom, starter, worst_bscan, write_bscans
from triage.cli import main

QUICK = ("--student-steps", 2, "--batch-size", 2)


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    root = tmp_path_factory.mktemp("scans")
    write_bscans(root, "NORMAL", np.concatenate([phantom(seed)[0].pixels for seed in range(4)]))
    for label, finding in (("DME", Finding.CYSTS), ("CSC", Finding.SUBRETINAL_FLUID)):
        write_bscans(root, label, [worst_bscan(seed, finding).pixels[0] for seed in range(4)])
    return root


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    """A folder such as the model hub gives."""
    folder = tmp_path_factory.mktemp("teacher")
    torch.manual_seed(0)
    model = timm.create_model("resnet10t")
    save_file(model.state_dict(), folder / "model.safetensors")
    config = {"architecture": "resnet10t", "pretrained_cfg": model.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["oct-triage", *map(str, arguments)])
        return main(), capsys.readouterr()

    return run


def test_a_site_fit_goes_on_from_the_starter_and_uses_only_normals(command, scans, tmp_path):
    out = tmp_path / "site"
    assert command("fit", scans, "--out", out, "--head-steps", 2, *QUICK)[0] == 0
    manifest = read_manifest(out)
    *earlier, latest = manifest.provenance["fits"]
    assert earlier == read_manifest().provenance["fits"]
    assert latest["normal_bscans"] + manifest.provenance["thresholds"]["normal_bscans"] == 100
    assert all(str(scans).encode() not in path.read_bytes() for path in out.iterdir())
    before, after = (load_file(folder / "weights.safetensors") for folder in (STARTER, out))
    for part in ("student.outputs.0.weight", "lesion_head.2.bias"):
        assert not torch.equal(before[part], after[part])
    wet = worst_bscan(0, Finding.CYSTS)
    found = Scorer(out).assess(wet)
    assert found.band == Band.FLAGGED
    # Its trunk has moved, and the examiner keeps to the starter's.
    assert found.examination.findings == starter().examine(wet).findings


def test_the_paper_preset_stores_its_student_and_not_its_teacher(command, scans, teacher, tmp_path):
    out = tmp_path / "paper"
    assert (
        command("fit", scans, "--out", out, "--preset=paper", "--teacher", teacher, *QUICK)[0] == 0
    )
    assert {name.split(".")[0] for name in load_file(out / "weights.safetensors")} == {"student"}
    scorer, eye = Scorer(out), phantom(0, None, 9)[0]
    found = scorer.assess(eye)
    assert found.score == max(found.slice_scores) > 0
    assert found.maps.shape == eye.pixels.shape
    assert scorer.assess(Volume(np.zeros((1, 99, 99), np.uint8))).band == Band.UNGRADABLE


@pytest.mark.slow
def test_the_metric_detector_keeps_a_group_for_each_site(command, scans, teacher, tmp_path):
    write_bscans(tmp_path / "other", "healthy", phantom(5)[0].pixels)
    options = ("--preset=metric", "--teacher", teacher, "--epochs=1", "--leave-out=CSC")
    assert command("fit", scans, tmp_path / "other", "--out", tmp_path / "m", *options)[0] == 0
    record = read_manifest(tmp_path / "m").provenance["fits"][-1]
    assert (record["normal_groups"], record["diseased_bscans"]) == (2, {"DME": 4})
    bscan = worst_bscan(0, Finding.CYSTS)
    found, host = Scorer(tmp_path / "m", "cpu").assess(bscan), starter().assess(bscan)
    assert found.score != host.score
    assert np.array_equal(found.maps, host.maps)


@pytest.mark.slow
def test_cross_validation_scores_every_scan_once(command, scans, teacher, tmp_path):
    options = ("--cross-validate=suzuki", "--teacher", teacher, "--epochs=1", "--leave-out=CSC")
    status, output = command("evaluate", scans, "--out", tmp_path, "--json", *options)
    assert status == 0, output.err
    results = json.loads(output.out)
    assert results["cross_validation"] == {"preset": "suzuki", "left_out": ["CSC"]}
    names = [scan["name"] for scan in results["scans"]]
    assert len(names) == len(set(names)) == 108


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--leave-out=warts"], "drusen"),
        (["--preset=metric", "--leave-out=CNV"], "CSC, DME"),
        (["--epochs=3"], "does not apply"),
        (["--preset=paper", f"--start-from={STARTER}"], "not a model of the paper preset"),
        (["--teacher=nonesuch"], "Cannot load the teacher"),
    ],
)
def test_a_wrong_option_is_explained_and_leaves_nothing(command, scans, tmp_path, options, message):
    status, output = command("fit", scans, "--out", tmp_path / "model", *options)
    assert status == 1
    assert message in output.err
    assert not list(tmp_path.iterdir())


def test_bad_folders_are_explained_and_no_model_is_overwritten(command, scans, tmp_path):
    assert "never overwritten" in command("fit", scans, "--out", tmp_path)[1].err
    write_bscans(tmp_path / "few", "DME", phantom(0)[0].pixels[:1])
    assert "no NORMAL folder" in command("fit", tmp_path / "few", "--out", tmp_path / "m")[1].err
    write_bscans(tmp_path / "few", "NORMAL", phantom(0)[0].pixels[:3])
    assert "B-scans" in command("fit", tmp_path / "few", "--out", tmp_path / "m")[1].err
