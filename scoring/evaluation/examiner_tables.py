"""The results for findings, urgency and measurements as tables of text."""

from scoring.assessment import Band
from scoring.evaluation.separation import Json
from scoring.evaluation.tables import Table, cell, estimate

APART = (
    "These were learned with disease labels, so their figures do not compare with those of a "
    "score that was fitted on normal scans alone."
)


def examiner_tables(results: Json) -> list[Table]:
    examiner = results["examiner"]
    found = [
        _urgency(results),
        _findings(examiner),
        _measurements(examiner["measurements"]),
        _against_device(examiner["thickness_against_device"]),
        _outlines(examiner["outlines"]),
    ]
    introduction = Table("Findings, urgency and measurements", [], [], APART)
    return [introduction, *(table for table in found if table.rows)]


def _urgency(results: Json) -> Table:
    urgency = results["examiner"]["urgency"]
    rows = [
        [label, f"{share:.1%}", *(f"{results['classes'][label]['bands'][b]:,}" for b in Band)]
        for label, share in urgency["urgent"].items()
    ]
    note = "Wet against drusen needs a class named DRUSEN, and one named CNV, DME or wet."
    if compared := urgency["wet_against_drusen"]:
        wet = ", ".join(urgency["wet_classes"])
        note = f"Wet ({wet}) against drusen: AUC {estimate(compared, 'auc')}."
    headings = ["Class", "Urgent", *(band.title() for band in Band)]
    return Table("Urgency, and bands once findings have raised them", headings, rows, note)


def _findings(examiner: Json) -> Table:
    labels = list(examiner["measurements"])
    rows = [
        [_words(name), *(_share_and_auc(each, label) for label in labels)]
        for name, each in examiner["findings"].items()
    ]
    note = "In brackets: the AUC of the finding's confidence, for that class against normal scans."
    return Table("Scans in which a finding is suspected", ["Finding", *labels], rows, note)


def _share_and_auc(finding: Json, label: str) -> str:
    auc = finding["auc"].get(label)
    return f"{finding['suspected'][label]:.1%}" + ("" if auc is None else f" ({auc:.3f})")


def _measurements(classes: Json) -> Table:
    rows = [["Fovea found", *(f"{each['fovea_found']:.1%}" for each in classes.values())]]
    for kind, title in (("thickness", "{} (µm)"), ("volumes_nl", "{} (nl)")):
        for name in dict.fromkeys(name for each in classes.values() for name in each[kind]):
            ranges = (_range(each[kind].get(name)) for each in classes.values())
            rows.append([title.format(_words(name)), *ranges])
    note = "Medians and ranges. Thickness and volumes need whole volumes with spacing."
    return Table("Measurements", ["Measure", *classes], rows, note)


def _range(figures: Json | None) -> str:
    if figures is None:
        return "-"
    return "{:.1f} ({:.1f} to {:.1f})".format(figures["median"], *figures["range"])


def _against_device(zones: Json) -> Table:
    errors = ("bias", "mean_error", "worst_error")
    rows = [
        [_words(zone), f"{each['count']:,}", *(cell(each[name], ".1f") for name in errors)]
        for zone, each in zones.items()
    ]
    return Table(
        "Thickness against the device's (µm)",
        ["Zone", "Compared", *map(_words, errors)],
        rows,
        "Bias is ours less the device's. Our grid is centred on the fovea; theirs may not be.",
    )


def _outlines(kinds: Json) -> Table:
    rows = [
        [_words(name), f"{each['masked']:,}", f"{each['outlined']:,}", f"{each['dice']:.3f}"]
        for name, each in kinds.items()
    ]
    return Table(
        "Outlines against masks",
        ["Outline", "Masked (px)", "Outlined (px)", "Dice"],
        rows,
        "Kinds are told apart if the masks are label maps with values 0 to 4.",
    )


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
