"""Set thresholds from a CSV of reviews, with figures from leaving one patient out."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scoring.thresholds import Cut

FIGURES = {"ppv": "PPV", "npv": "NPV", "sensitivity": "Sensitivity", "specificity": "Specificity"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE.csv",
        help="columns patient_id, score, label and, if scans were sampled, chance (of being read)",
    )
    parser.add_argument(
        "--rule",
        choices=["ppv", "corner", "no-miss"],
        default="ppv",
        help="how to set the flagging threshold (default: %(default)s)",
    )
    parser.add_argument(
        "--target-ppv",
        type=float,
        default=0.90,
        metavar="P",
        help="what the 95%% lower bound on PPV must reach (default: %(default)s)",
    )
    parser.add_argument(
        "--target-sensitivity",
        type=float,
        default=0.99,
        metavar="S",
        help="the share of abnormal scans to keep out of the low band (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: Namespace) -> int:
    from scoring.thresholds import Rule, calibrate, read_reviews

    reviews = read_reviews(options.file)
    calibration = calibrate(
        reviews,
        Rule(options.rule),
        target_ppv=options.target_ppv,
        target_sensitivity=options.target_sensitivity,
    )
    result = {
        "rule": options.rule,
        "target_ppv": options.target_ppv if options.rule == Rule.PPV else None,
        "target_sensitivity": options.target_sensitivity,
        "reviews": len(reviews),
        "abnormal": int(reviews.abnormal.sum()),
        "patients": reviews.patients,
        "weighted": bool((reviews.weight != 1).any()),
        **_describe(calibration.flagged),
        "borderline": _describe(calibration.borderline),
        "explanation": calibration.explanation,
    }
    print(json.dumps(result) if options.json else _as_text(result))
    return 0


def _describe(cut: "Cut | None") -> dict[str, Any]:
    if cut is None:
        return {"threshold": None, "leave_one_out": None}
    estimates = {name: getattr(cut.leave_one_out, name) for name in FIGURES}
    return {
        "threshold": cut.threshold,
        "leave_one_out": {
            **{name: each and each.value for name, each in estimates.items()},
            "intervals": {name: each and [each.low, each.high] for name, each in estimates.items()},
            "folds_without_threshold": cut.folds_without_threshold,
        },
    }


def _as_text(result: dict[str, Any]) -> str:
    weighting = "weighted by chance of being read" if result["weighted"] else "unweighted"
    target = f", target {result['target_ppv']:g}" if result["target_ppv"] else ""
    lines = [
        f"Reviews: {result['reviews']:,} ({result['abnormal']:,} abnormal), {weighting}",
        f"Patients: {result['patients']:,}",
        *_cut_lines(f"Flagging threshold ({result['rule']} rule{target})", "flagged", result),
        *_cut_lines(
            f"Borderline threshold (target sensitivity {result['target_sensitivity']:g})",
            "flagged or borderline",
            result["borderline"],
        ),
    ]
    if result["threshold"] is not None and result["threshold"] == result["borderline"]["threshold"]:
        lines += ["", "The flagging threshold is sensitive enough, so no scan is borderline."]
    if result["explanation"]:
        lines += ["", result["explanation"], "Keep the present threshold where none is given."]
    return "\n".join(lines)


def _cut_lines(title: str, positives: str, cut: dict[str, Any]) -> list[str]:
    if cut["threshold"] is None:
        return ["", f"{title}: none"]
    left_out = cut["leave_one_out"]
    lines = [
        "",
        f"{title}: {cut['threshold']}",
        f"  Scans {positives}, leaving one patient out (95% interval):",
    ]
    for name, heading in FIGURES.items():
        figure = "no scans to go on"
        if interval := left_out["intervals"][name]:
            figure = f"{left_out[name]:.3f}  ({interval[0]:.3f} to {interval[1]:.3f})"
        lines.append(f"  {heading:<12} {figure}")
    if unanswered := left_out["folds_without_threshold"]:
        lines.append(
            f"  The target is only just met: {unanswered:,} of the folds had no threshold, "
            "and their patients count as not flagged."
        )
    return lines
