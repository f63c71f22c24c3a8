import csv
import json
import sys
from datetime import date, datetime

import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools.coco import COCO

from scoring.commands.training_scans import TrainingScans
from scoring.labelled import list_sources, read_source
from scoring.phantom import Finding
from scoring.volume import Identity
from tests.support.factories import eye, make_scan, receive, run_jobs, zipped
from tests.support.feedback import decide, read_scan
from tests.support.reports import report, unpack
from triage import cli, storage
from triage.models import Action, AuditEntry, Scan
from triage.reports import coco

MARKS = [
    {"slice": 1, "finding": "drusen", "tool": "box", "box": [200, 180, 60, 40]},
    {"slice": 3, "finding": "other", "tool": "brush", "runs": [[200, 10, 5], [201, 12, 7]]},
    {"slice": 4, "finding": "artefact", "tool": "box", "box": [0, 0, 9, 9]},
]


def volume(seed, finding=None, patient=1, day=4):
    return eye(
        seed,
        finding,
        identity=Identity(f"Secret-{patient}", "Secret", date(1951, 6, 7)),
        acquired_at=datetime(2019, 3, day, 10, 11, 12),
        device="Secret clinic's scanner",
    )


def take_in(site, volumes):
    receive(site, zipped(*volumes), "Secret.zip")
    run_jobs()
    Scan.objects.update(known_label="Secret")
    return list(Scan.objects.order_by("pk"))


def labels(root):
    return list(csv.DictReader((root / "labels.csv").read_text().splitlines()))


def test_it_keeps_pixels_and_marks_and_names_nobody(site, reader, admin, worker_model, tmp_path):
    scans = take_in(site, [volume(1, Finding.DRUSEN), volume(2, day=14)])
    decide(reader, scans[0], "abnormal", note="Secret", marks=MARKS)
    decide(reader, scans[1], "ungradable")
    content = report(admin, site, "research.tar")
    members, root = unpack(content, tmp_path), tmp_path / "research"

    for secret in ("Secret", "Clinic", "reader", "<Year>", "2019-", "1951-", f"{date.today()}"):
        assert secret.encode() not in content
    assert {(one.mtime, one.uname) for one in members} == {(0, "")}
    first, second = labels(root)
    assert (first["patient"], first["day"], second["day"]) == (second["patient"], "0", "10")
    assert second["path"].startswith("ungradable/")
    assert first["patient"].encode() not in report(admin, site, "research.tar")
    assert AuditEntry.objects.filter(action=Action.RESEARCH_EXPORT, scan_ref=scans[0].pk).exists()

    (source,) = list_sources(root / "scans")
    (example,) = read_source(source)
    pixels = storage.load_stack(storage.pixels_name(scans[0].pixels_checksum))
    assert np.array_equal(example.volume.pixels, pixels)
    assert example.volume.spacing.row_mm == scans[0].row_mm
    assert (example.volume.acquired_at, example.volume.localizer) == (None, None)

    dataset = COCO(root / "coco.json")
    for mark, found in zip(MARKS, dataset.anns.values(), strict=True):
        picture = np.asarray(Image.open(root / dataset.imgs[found["image_id"]]["file_name"]))
        assert np.array_equal(picture, pixels[mark["slice"]])
        assert dataset.cats[found["category_id"]]["name"] == mark["finding"]
        mask = np.asarray(Image.open(root / "masks" / source.name / f"{mark['slice']:04}.png")) > 0
        assert np.array_equal(dataset.annToMask(found), mask) == (mark["finding"] != "artefact")


def test_fit_and_evaluate_read_it(site, reader, admin, worker_model, tmp_path, monkeypatch, capsys):
    healthy, sick = take_in(site, [volume(2), volume(1, Finding.DRUSEN)])
    decide(reader, healthy, "normal")
    decide(reader, sick, "abnormal", marks=MARKS)
    unpack(report(admin, site, "research.tar"), tmp_path)
    root = tmp_path / "research"

    training = TrainingScans(root / "scans", lambda name, steps: lambda: None)
    (normal,), (taught,) = training.normals(held_out=None), training.taught(["NORMAL"])
    assert (len(normal.pixels), taught.disease) == (5, "ABNORMAL")
    assert normal.identity == taught.volume.identity

    options = ("--masks", root / "masks", "--out", tmp_path / "out", "--json")
    monkeypatch.setattr(
        sys, "argv", ["oct-triage", "evaluate", *map(str, (root / "scans", *options))]
    )
    assert cli.main() == 0
    summary = json.loads(capsys.readouterr().out)
    total = summary["total"]
    assert (total["volumes"], total["patients"], total["refused"]) == (2, 1, 0)
    assert summary["refused_masks"] == []
    assert summary["lesions"]["scans"]["areas"] == [60 * 40 + 5 + 7]


def test_only_final_decisions_of_its_site_and_days_are_in_it(
    site, reader, admin, stranger, tmp_path
):
    read_scan(reader, site, 1, "normal", images=True)
    read_scan(reader, site, 9, "normal", images=True)  # Awaits a blind second reading.
    read_scan(stranger, stranger.sites.get(), 1, "normal", images=True)
    make_scan(site, 1, images=True)
    for days, count in (({}, 1), ({"until": "2020-01-01"}, 0)):
        unpack(report(admin, site, "research.tar", **days), tmp_path)
        assert len(labels(tmp_path / "research")) == count
        assert len(COCO(tmp_path / "research/coco.json").imgs) == 3 * count


@settings(derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2)))
def test_run_lengths_give_back_the_mask(mask):
    runs = coco.run_lengths(mask)
    assert np.array_equal(np.repeat(np.arange(len(runs)) % 2, runs), mask.ravel(order="F"))
