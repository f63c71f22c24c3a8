"""Measures naming, urgency, thickness and outlines, from files through `Scorer.assess`:
`python -m benchmarks.examiner_accuracy DATA [PART ...]`.

`validation`, `drawn` and `framing` use patients who were held back from fitting, and are the parts
to choose by. The rest are evaluation sets.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import numpy as np

from scoring.assessment import Band
from scoring.findings import Finding, Outline
from scoring.measurements import etdrs_thickness
from scoring.metrics import curve
from scoring.readers import read
from scoring.scorer import Scorer
from scoring.training.examiner.answers import drawn_answers
from scoring.training.examiner.curriculum import Curriculum
from scoring.training.examiner.sources import Drawn, labelled_scans, outlined_scans
from scoring.volume import Volume


def volume_of(path):
    return next(read(path)).volume


def assess_all(scorer, paths):
    return [scorer.assess(volume_of(path), maps=False) for path in paths]


def by_folder(scorer, root):
    return {one.name: assess_all(scorer, sorted(one.iterdir())) for one in sorted(root.iterdir())}


def tabulate(groups):
    for name, found in groups.items():
        bands = Counter(str(one.band) for one in found)
        urgent = sum(one.examination.urgent for one in found)
        named = Counter(str(each) for one in found for each in one.examination.suspected)
        fovea = sum(one.examination.fovea is not None for one in found)
        print(f"  {name}: {len(found)} scans, {urgent} urgent, {fovea} with a fovea, {dict(bands)}")
        print(f"    suspected: {dict(named.most_common())}")


def wet_against_drusen(groups):
    wet, dry = groups["CNV"] + groups["DME"], groups["DRUSEN"]
    urgencies = [one.examination.urgency for one in wet + dry]
    auc = curve(urgencies, np.arange(len(urgencies)) < len(wet)).auc
    print(f"  Wet against drusen: AUC {auc:.4f}")


def validation(scorer, data):
    scans = [scan for scan in labelled_scans(data) + outlined_scans(data) if scan.held_out]
    found = assess_all(scorer, [scan.path for scan in scans])
    groups, overlaps = {}, {Drawn.CYST: [], Drawn.SUBRETINAL_FLUID: [], "all fluid": []}
    for scan, one in zip(scans, found, strict=True):
        groups.setdefault(scan.diagnosis, []).append(one)
        if scan.polygons:
            labels = one.examination.labels[0]
            masks = scan.masks(*labels.shape)
            within, under = labels == Outline.INTRARETINAL_FLUID, labels == Outline.SUBRETINAL_FLUID
            pairs = [(within, masks[Drawn.CYST]), (under, masks[Drawn.SUBRETINAL_FLUID])]
            pairs.append((within | under, pairs[0][1] | pairs[1][1]))
            for counts, (ours, theirs) in zip(overlaps.values(), pairs, strict=True):
                counts.append((2 * (ours & theirs).sum(), ours.sum() + theirs.sum(), theirs.any()))
    tabulate(groups)
    wet_against_drusen(groups)
    for kind, counts in overlaps.items():
        shared, total, outlined = np.array(counts).T
        each = shared[outlined > 0] / total[outlined > 0]
        print(
            f"  Dice, {getattr(kind, 'name', kind).lower()}: {shared.sum() / total.sum():.3f} "
            f"pooled, {each.mean():.3f} on average over the {len(each)} scans that have it"
        )


def kermany(scorer, data):
    groups = by_folder(scorer, data / "kermany/eval")
    tabulate(groups)
    wet_against_drusen(groups)
    holes = sum(Finding.MACULAR_HOLE in one.examination.suspected for one in groups["DME"])
    print(f"  DME named a hole: {holes} of {len(groups['DME'])}")


def noor(scorer, data):
    tabulate(by_folder(scorer, data / "noor"))


def devices(scorer, data):
    tabulate(by_folder(scorer, data / "other-devices"))


def eyes(scorer, data):
    """The device centres its grid on the scan, and we on the fovea, so both are compared."""
    errors = {"on the fovea": [], "on the scan's centre": []}
    for export in sorted(data.glob("heyex-xml/*/*/*.xml")):
        zones = ElementTree.parse(export).iterfind(".//ThicknessGrid/Zone")
        theirs = {z.findtext("Name"): 1000 * float(z.findtext("AvgThickness")) for z in zones}
        volume = volume_of(export.parent)
        assessment = scorer.assess(volume, maps=False)
        found = assessment.examination
        volumes = {str(finding): nl for finding, nl in found.volumes_nl.items()}
        print(f"  {export.parent.name}: {assessment.band}, urgency {found.urgency:.3f}")
        print(f"    fovea {found.fovea}, suspected {list(map(str, found.suspected))}, nl {volumes}")
        middle = (np.array(found.layers.shape[::2]) - 1) / 2
        lines = volume.localizer.slice_lines
        centred = etdrs_thickness(found.layers, volume.spacing, middle, volume.eye, lines)
        for (name, each), ours in zip(errors.items(), (found.thickness, centred), strict=True):
            apart = {zone: round((ours[zone] or np.nan) - theirs[zone], 1) for zone in theirs}
            each += apart.values()
            print(f"    less the device's, {name}: {apart}")
    for name, each in errors.items():
        sizes = np.abs(each)
        print(
            f"  Zones centred {name}: {sizes.mean():.1f} um on average, {sizes.max():.1f} at "
            f"worst, {np.mean(each):+.1f} with its sign"
        )


def healthy(scorer, data):
    """The healthy whole eyes, as they might come from elsewhere. Each should stay `low`."""
    rng = np.random.default_rng(0)
    for folder in sorted(data.glob("heyex-xml/NORMAL/*")):
        eye = volume_of(folder)
        sparse = replace(eye.spacing, slice_mm=eye.spacing.slice_mm * 2)
        half = eye.pixels[1::2]
        noisy = (half + rng.normal(0, 20, half.shape)).clip(0, 255).astype(np.uint8)
        forms = {
            "without spacing": Volume(eye.pixels),
            "every other slice": Volume(half, sparse),
            "every fourth, without spacing": Volume(eye.pixels[2::4]),
            "noisy": Volume(noisy, sparse),
            "darker": Volume((255 * (half / 255) ** 1.4).astype(np.uint8), sparse),
            "framed": Volume(np.pad(half, [[0], [40], [40]], constant_values=255)),
        }
        for name, volume in forms.items():
            found = scorer.assess(volume, maps=False)
            highest = max(found.examination.urgency, *found.examination.findings.values())
            concerns = list(map(str, found.concerns))
            print(f"  {folder.name}, {name}: {found.band} {concerns}, at most {highest:.2f}")


def drawn(scorer, data):
    """Lesions drawn on held-back normal scans: the only check on some findings, and on lines."""
    with TemporaryDirectory() as folder:
        lessons = Curriculum(data, Path(folder), None).drawn_for_validation()
        answers = drawn_answers(lessons)
        found = [scorer.examine(strip.numpy()) for strip in lessons.strips]
        truth = lessons.lines.numpy().copy()
    for index, finding in enumerate(Finding):
        named = np.array([finding in one.suspected for one in found])
        shown, absent = named[answers[:, index] == 1], named[answers[:, index] == 0]
        print(
            f"  {finding}: {shown.sum()} of {len(shown)}; wrongly {absent.sum()} of {len(absent)}"
        )
    lines = np.stack([one.layers[0].reshape(3, -1, 2).mean(2) for one in found])
    for name, chosen in (("all", ...), ("with fluid in the retina", answers[:, 0] == 1)):
        errors = np.nanmean(np.abs(lines - truth)[chosen], (0, 2))
        traced = np.isfinite(lines[chosen][np.isfinite(truth[chosen])]).mean()
        print(f"  Rows from the drawn lines, {name}: {errors.round(2)}, with {traced:.1%} traced")


def framing(scorer, data):
    """Bands of validation scans that change when the picture is padded or cropped."""
    rng = np.random.default_rng(0)

    def padded(pixels, **how):
        return np.pad(pixels, ((0, 0), (200, 824 - pixels.shape[1]), (0, 0)), **how)

    def noisy(pixels, _):
        canvas = rng.normal(15, 8, (1, 1024, pixels.shape[2])).clip(0, 255).astype(np.uint8)
        canvas[:, : pixels.shape[1]] = pixels
        return canvas

    def cropped(pixels, layers):
        top, bottom = int(np.nanmin(layers)) - 40, int(np.nanmax(layers)) + 60
        return pixels[:, max(0, top) : bottom]

    changes = {
        "black to 1,024 rows": lambda pixels, _: padded(pixels),
        "white to 1,024 rows": lambda pixels, _: padded(pixels, constant_values=255),
        "the edge repeated to 1,024 rows": lambda pixels, _: padded(pixels, mode="edge"),
        "noise to 1,024 rows": noisy,
        "grey on every side": lambda p, _: np.pad(p, [[0], [90], [150]], constant_values=128),
        "cropped to the retina": cropped,
    }
    scans = [scan for scan in labelled_scans(data) if scan.held_out]
    scans = [scan for i, scan in enumerate(scans) if scan.diagnosis != "NORMAL" or i % 4 == 0]
    moved = {name: Counter() for name in changes}
    for scan in scans:
        volume = volume_of(scan.path)
        before = scorer.assess(volume, maps=False)
        if before.band == Band.UNGRADABLE:
            continue
        for name, change in changes.items():
            pixels = change(volume.pixels, before.examination.layers)
            band = scorer.assess(replace(volume, pixels=pixels), maps=False).band
            if band != before.band:
                moved[name][f"{scan.diagnosis} {before.band} to {band}"] += 1
    for name, counts in moved.items():
        print(f"  {name}: {counts.total()} of {len(scans)} {dict(counts)}")


PARTS = {
    part.__name__: part
    for part in (validation, drawn, framing, eyes, healthy, kermany, noor, devices)
}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    scorer = Scorer(device="cpu")
    for name in options.parts or PARTS:
        print(name)
        PARTS[name](scorer, options.data)


if __name__ == "__main__":
    main()
