"""The results as tables of text, for the terminal and the report alike."""

from dataclasses import dataclass

from scoring.assessment import Band
from scoring.evaluation.separation import SENSITIVITIES, Json

HEAT_HEADINGS = {
    "peak_on_lesion": "Peak on lesion",
    "lesion_covered": "Lesion covered",
    "heat_on_lesion": "Heat on lesion",
    "dice": "Dice",
    "pixel_auc": "Pixel AUC",
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""
    prose: bool = False
    """Its cells are sentences, not figures."""


def tables(results: Json) -> list[Table]:
    """Of the anomaly score."""
    found = [_separation(results), _bands(results)]
    if lesions := results["lesions"]:
        found += [_sizes(lesions, level) for level in lesion_levels(results)] or [
            Table("Lesions", [], [], "No diseased scan has a mask that marks a lesion.")
        ]
    if refusals := results["refused"]:
        found.append(_refusals("Refused", refusals, "These count in no other figure."))
    if refusals := results["refused_masks"]:
        found.append(_refusals("Refused masks", refusals, "These scans count as having no mask."))
    return found


def lesion_levels(results: Json) -> list[str]:
    """Slices say nothing new where every scan is one B-scan."""
    levels = ["scans", "slices"] if results["total"]["volumes"] else ["scans"]
    return [level for level in levels if results["lesions"] and results["lesions"][level]]


def comparisons(results: Json) -> list[tuple[str, Json]]:
    diseases = [(label, each) for label, each in results["diseases"].items() if each]
    return [*diseases, ("All diseases", results["overall"])] if len(diseases) > 1 else diseases


def _separation(results: Json) -> Table:
    title = "Diseased against normal"
    if not results["overall"]:
        return Table(title, [], [], "AUC needs scans of a disease, and of NORMAL or healthy.")
    rows = [
        [
            label,
            f"{each['diseased']:,}",
            estimate(each, "auc"),
            estimate(each, "ap"),
            *(f"{point['count']:,} ({point['rate']:.1%})" for point in each["false_positives"]),
        ]
        for label, each in comparisons(results)
    ]
    return Table(
        title,
        ["Disease", "Scans", "AUC", "AP", *(f"FP at {target:.0%}" for target in SENSITIVITIES)],
        rows,
        f"FP: false positives among {results['overall']['normal']:,} normal scans, at that "
        "sensitivity. Intervals are 95%, bootstrapped by patient. Ungradable scans count by score.",
    )


def _bands(results: Json) -> Table:
    rows = [
        [
            label,
            *(f"{each[key]:,}" for key in ("scans", "patients")),
            *(f"{each['bands_by_score'][band]:,}" for band in Band),
            cell(each["gated"], ".1%"),
            f"{each['refused']:,}",
        ]
        for label, each in [*results["classes"].items(), ("Total", results["total"])]
    ]
    headings = ["Class", "Scans", "Patients", *(band.title() for band in Band), "Gated", "Refused"]
    return Table("Bands by the score alone, at the model's starting thresholds", headings, rows)


def _sizes(lesions: Json, level: str) -> Table:
    results = lesions[level]
    rows = [
        [
            size.title(),
            f"{each['count']:,}",
            "{:,} to {:,}".format(*each["area_range"]),
            estimate(each["separation"], "auc"),
            f"{each['flagged']:.1%}",
            *(cell(each["heat"][name], ".2f") for name in HEAT_HEADINGS),
        ]
        for size, each in results["sizes"].items()
    ]
    return Table(
        f"{level.title()} by lesion size",
        ["Lesion", level.title(), "Area (px)", "AUC", "Flagged", *HEAT_HEADINGS.values()],
        rows,
        f"Burden against area, over {level} with a lesion: "
        f"Spearman {cell(results['spearman'], '.3f')}, "
        f"Pearson {cell(results['pearson'], '.3f')}. "
        f"Diseased scans left out for lack of a mask: {len(lesions['without_mask']):,}.",
    )


def _refusals(title: str, refusals: list[Json], note: str) -> Table:
    rows = [[each["name"], each["error"]] for each in refusals]
    return Table(title, ["File", "Reason"], rows, note, prose=True)


def estimate(comparison: Json | None, name: str) -> str:
    if not comparison:
        return "-"
    interval = comparison[f"{name}_interval"]
    return f"{comparison[name]:.4f}" + (" ({:.4f} to {:.4f})".format(*interval) if interval else "")


def cell(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
