"""The figures, checked by hand on a scorer whose map is the image itself."""

from types import SimpleNamespace

import numpy as np
import pytest

from scoring.assessment import Assessment, Thresholds, concerns_of
from scoring.errors import InputError
from scoring.evaluation.collect import WORST_SHOWN, Collection
from scoring.evaluation.masks import HeatFit, MaskFolder, heat_fit
from scoring.evaluation.report import render_report
from scoring.evaluation.summary import summarise
from scoring.examination import Examination
from scoring.findings import OUTLINE_FINDINGS, Finding
from scoring.labelled import list_sources, read_source
from scoring.volume import ZONES
from tests.scoring.readers.build import COLUMNS, ROWS, export, image_bytes, stack, with_grid, write

THRESHOLDS = Thresholds(flagged=100, borderline=50)
GATED, FAILS = 99, 13


class BrightnessScorer:
    manifest = SimpleNamespace(
        name="Brightness",
        digest="0" * 64,
        bscan_thresholds=THRESHOLDS,
        volume_thresholds=THRESHOLDS,
        map_scale=(50, 200),
        thresholds_for=lambda slices: THRESHOLDS,
    )

    def assess(self, volume, maps):
        scores = tuple(map(float, volume.pixels.max(axis=(1, 2))))
        if max(scores) == FAILS:
            raise MemoryError
        reason = "Too noisy" if max(scores) == GATED else None
        examination = examine(volume.pixels)
        return Assessment(
            max(scores),
            scores,
            tuple(map(float, (volume.pixels >= 50).sum(axis=(1, 2)))),
            (reason,) * len(scores),
            THRESHOLDS.band(
                max(scores), gradable=not reason, concerns=concerns_of(examination, ())
            ),
            reason,
            volume.pixels.astype(np.float16),
            examination,
        )


def examine(pixels):
    """Grey levels 1 to 4 are outlines, and the first of them is urgent."""
    labels = np.where(pixels <= 4, pixels, 0) * (len(pixels) == 1)
    findings = np.zeros((1, len(Finding)), np.float32)
    for outline, finding in OUTLINE_FINDINGS.items():
        findings[0, list(Finding).index(finding)] = (labels == outline).any()
    thickness = dict.fromkeys(ZONES, 300.0) | {"I2": None} if len(pixels) > 1 else None
    return Examination(
        findings, findings[:, 0], "", None, None, labels, None, None, thickness, None
    )


def collect(folder, files):
    write(folder, files)
    masks = MaskFolder(folder / "masks") if (folder / "masks").exists() else None
    collection = Collection(BrightnessScorer(), masks)
    for source in list_sources(folder / "scans"):
        for found in read_source(source):
            collection.add(source, found)
    return collection


def bscans(**classes):
    return {
        f"scans/{label}/{score}.png": image_bytes(score)
        for label, scores in classes.items()
        for score in scores
    }


def spot(area, grey):
    return image_bytes((np.arange(ROWS * COLUMNS) < area).reshape(ROWS, COLUMNS) * grey)


def test_every_file_is_accounted_for_and_gated_scans_count_by_score(tmp_path):
    files = bscans(NORMAL=[10, 20, 60, GATED], DME=[200, 150, FAILS], AMD=[120, 30])
    results = summarise(collect(tmp_path, files | {"scans/CNV/a": b""}))
    assert results["classes"]["NORMAL"] == {
        "scans": 4,
        "volumes": 0,
        "patients": 4,
        "bands": {"flagged": 0, "borderline": 1, "low": 2, "ungradable": 1},
        "bands_by_score": {"flagged": 0, "borderline": 1, "low": 2, "ungradable": 1},
        "gated": 0.25,
        "refused": 0,
    }
    assert [each["name"] for each in results["refused"]] == ["CNV/a", "DME/13.png"]
    assert results["classes"]["CNV"]["refused"] == 1
    assert {name: each["auc"] for name, each in results["diseases"].items()} == {
        "AMD": 0.75,
        "DME": 1,
    }
    assert results["overall"]["auc"] == 14 / 16
    assert results["overall"]["false_positives"][-1] == {
        "sensitivity": 1,
        "threshold": 30,
        "count": 2,
        "rate": 0.5,
    }
    curve = results["overall"]["curve"]
    assert np.trapezoid(curve["sensitivity"], curve["false_positive_rate"]) == 14 / 16


def test_the_worst_errors_come_first(tmp_path):
    worst = summarise(collect(tmp_path, bscans(NORMAL=range(20, 40), DME=[90, 5])))["worst"]
    assert worst["lowest_diseased"] == ["DME/5.png", "DME/90.png"]
    assert worst["highest_normal"] == [f"NORMAL/{39 - n}.png" for n in range(WORST_SHOWN)]


def test_one_class_still_gives_bands_and_profiles(tmp_path):
    files = stack(3, "scans/NORMAL/a/{}.png") | stack(5, "scans/NORMAL/b/{}.png")
    collection = collect(tmp_path, files)
    results = summarise(collection)
    assert results["overall"] is None
    assert results["profiles"]["NORMAL"][::24] == [1, 2.5, 4]
    assert "AUC needs scans of a disease" in render_report(results, collection)


def test_results_by_lesion_size(tmp_path):
    files = bscans(NORMAL=[10, 45], DME=[250])
    for area, grey in ((1, 40), (2, 60), (3, 110), (4, 120), (5, 130), (6, 140)):
        files[f"scans/DME/s{area}.png"] = spot(area, grey)
        files[f"masks/DME/s{area}.tif"] = spot(area, 1)
    lesions = summarise(collect(tmp_path, files))["lesions"]
    sizes = lesions["scans"]["sizes"]
    assert lesions["without_mask"] == ["DME/250.png"]
    assert [each["area_range"] for each in sizes.values()] == [[1, 2], [3, 4], [5, 6], [1, 6]]
    assert [each["separation"]["auc"] for each in sizes.values()][:3] == [0.75, 1, 1]
    assert [each["flagged"] for each in sizes.values()][:3] == [0, 1, 1]
    assert [each["heat"]["dice"] for each in sizes.values()][:3] == [0.5, 1, 1]
    assert lesions["scans"]["spearman"] == pytest.approx(1)
    assert lesions["scans"]["pearson"] == pytest.approx(20 / (17.5 * 70 / 3) ** 0.5)


def test_an_export_takes_the_mask_named_after_its_folder(tmp_path):
    files = {f"scans/AMD/eye/{name}": content for name, content in export().items()}
    files |= {f"masks/AMD/eye/{n}.png": spot(area, 255) for n, area in enumerate([0, 4, 9])}
    lesions = summarise(collect(tmp_path, files))["lesions"]
    assert (lesions["scans"]["areas"], lesions["slices"]["areas"]) == ([13], [4, 9])


@pytest.mark.parametrize(
    ("masks", "cause"),
    [
        ({"DME/90.png": image_bytes(1, shape=(3, 3))}, "shaped"),
        ({"DME/90.jpg": image_bytes(1, "JPEG")}, "JPEG"),
        ({"DME/90.npy": b"text"}, "not an array"),
        ({"DME/90.png": b""}, "damaged"),
        ({"DME/90.png": spot(1, 1), "DME/90.tif": spot(1, 1)}, "Both"),
        ({"NORMAL/10.png": spot(1, 1)}, "labelled normal"),
    ],
)
def test_a_bad_mask_is_reported_and_its_scan_still_counts(tmp_path, masks, cause):
    files = bscans(NORMAL=[10], DME=[90]) | {f"masks/{name}": each for name, each in masks.items()}
    results = summarise(collect(tmp_path, files))
    assert cause in results["refused_masks"][0]["error"]
    assert results["overall"]["auc"] == 1


def test_the_other_eyes_mask_is_not_taken(tmp_path):
    files = {"scans/DME/eye.left/1.png": spot(2, 90), "masks/DME/eye.right/1.png": spot(2, 1)}
    assert summarise(collect(tmp_path, files))["lesions"]["without_mask"] == ["DME/eye.left/1.png"]


def test_a_missing_mask_folder(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        MaskFolder(tmp_path / "absent")


def test_heat_fit():
    heatmap, mask = np.float16([[3, 0, 2, 2, 0]]), np.array([[1, 1, 0, 0, 0]], bool)
    assert heat_fit(heatmap, mask, 1) == HeatFit(True, 1 / 2, 1 / 3, 2 / 5, pytest.approx(3.5 / 6))
    assert not heat_fit(heatmap * 0, mask, 1).peak_on_lesion


def test_findings_and_urgency_are_counted_apart_from_the_score(tmp_path):
    collection = collect(tmp_path, bscans(NORMAL=[10, 20], CNV=[1, 2], DME=[1], Drusen=[3, 200]))
    results = summarise(collection)
    assert results["classes"]["CNV"]["bands_by_score"]["low"] == 2
    assert results["classes"]["CNV"]["bands"]["low"] == 0
    urgency, findings = results["examiner"]["urgency"], results["examiner"]["findings"]
    assert urgency["urgent"] == {"CNV": 0.5, "DME": 1, "Drusen": 0, "NORMAL": 0}
    assert urgency["wet_against_drusen"]["auc"] == pytest.approx(5 / 6)
    assert list(findings) == list(Finding)
    assert findings["subretinal_fluid"]["suspected"] == {
        "CNV": 0.5,
        "DME": 0,
        "Drusen": 0,
        "NORMAL": 0,
    }
    assert findings["subretinal_fluid"]["auc"] == {"CNV": 0.75, "DME": 0.5, "Drusen": 0.5}
    assert "Wet (CNV, DME) against drusen: AUC 0.8333" in render_report(results, collection)


def test_thickness_is_compared_where_both_have_the_zone(tmp_path):
    eye = with_grid(export(), C0="0.310", N1="0.296", I2="0.250")
    files = {f"scans/AMD/eye/{name}": content for name, content in eye.items()}
    collection = collect(tmp_path, files | stack(3, "scans/NORMAL/a/{}.png"))
    results = summarise(collection)
    compared = results["examiner"]["thickness_against_device"]
    assert list(compared) == ["C0", "N1", "all"]
    assert compared["all"] == {"count": 2, "bias": -3, "mean_error": 7, "worst_error": 10}
    assert "Thickness against the device" in render_report(results, collection)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (255, {"any": 0.75}),
        (1, {"any": 0.75}),
        (2, {"any": 0.75, "fluid": 0.75, "intraretinal_fluid": 0, "subretinal_fluid": 1 / 3}),
    ],
)
def test_outlines_are_compared_by_kind_only_with_label_maps(tmp_path, value, expected):
    files = {"scans/DME/a.png": spot(4, 1), "masks/DME/a.png": spot(6, value)}
    files |= {"scans/DME/b.png": spot(4, 2), "masks/DME/b.png": spot(2, value)}
    outlines = summarise(collect(tmp_path, files))["examiner"]["outlines"]
    dice = {name: each["dice"] for name, each in outlines.items()}
    assert dice == pytest.approx(expected)
