"""Score scans, with no database."""

import itertools
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scoring.commands.model_options import add_model_arguments, load_scorer
from scoring.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from scoring.assessment import Assessment
    from scoring.examination import Examination
    from scoring.readers import Refusal, Series, Skipped
    from scoring.scorer import Scorer

Record = dict[str, Any]
ROW = "{:<10}  {:>7}  {:>9}  {:>6}  {:>5}  {:<3}  {:<14}  {}"
HEADINGS = ("Band", "Score", "Burden", "Slices", "Worst", "Eye", "Patient", "Scan")
NOTES = ("error", "reason", "warning", "map", "layers", "labels")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="an export, image, zip or folder")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each scan")
    parser.add_argument(
        "--maps", type=Path, metavar="DIR", help="save heatmaps, lines and outlines here as .npy"
    )
    parser.add_argument(
        "--each-image",
        action="store_true",
        help="take every image in a folder or zip as a separate scan",
    )
    add_model_arguments(parser)


def run(options: Namespace) -> int:
    from scoring.progress import progress_bars
    from scoring.readers import read, without_skipped
    from scoring.readers.concurrency import reading_ahead

    map_folder = _MapFolder(options.maps) if options.maps else None
    found = (
        (position, result)
        for position, path in enumerate(options.paths)
        for result in without_skipped(read(Path(path), each_image=options.each_image), _note)
    )
    refused = False
    with reading_ahead(found) as results, progress_bars() as bars:
        bars.console.soft_wrap = True  # results pass through it, and each must stay one line
        task = bars.add_task("Loading the model", total=len(options.paths))
        scorer = load_scorer(options)
        if not options.json:
            print(ROW.format(*HEADINGS))
        for done, (position, result) in enumerate(results):
            bars.update(task, completed=position, description=f"Scoring scan {done + 1:,}")
            record = {"source": options.paths[position], "series": result.name}
            record |= _outcome(result, scorer, map_folder)
            refused |= "error" in record
            print(json.dumps(record) if options.json else _as_text(record), flush=True)
    return int(refused)


def _note(skipped: "Skipped") -> None:
    from scoring.batch import terminal_text

    print(terminal_text(f"Skipped {skipped.name}".strip() + f": {skipped.reason}"), file=sys.stderr)


class _MapFolder:
    """Numbered names say nothing of the patient, and no earlier map is overwritten."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Maps cannot be saved in {folder}: {error.strerror}.") from error
        self.folder, self.numbers = folder, itertools.count(1)

    def save(self, assessment: "Assessment") -> dict[str, str]:
        maps, examination = assessment.maps, assessment.examination
        assert maps is not None
        assert examination is not None
        arrays: dict[str, NDArray[Any]]
        arrays = {"map": maps, "layers": examination.layers, "labels": examination.labels}
        while True:
            number = next(self.numbers)
            paths = {name: self.folder / f"{name}-{number:05d}.npy" for name in arrays}
            if not any(map(os.path.lexists, paths.values())) and all(
                _save_new(paths[name], array) for name, array in arrays.items()
            ):
                return {name: str(path) for name, path in paths.items()}


def _save_new(path: Path, array: "NDArray[Any]") -> bool:
    import numpy as np

    try:
        with path.open("xb") as file:
            np.save(file, array)
    except FileExistsError:
        return False
    except OSError as error:
        raise InputError(f"{path} cannot be saved: {error.strerror or error}.") from error
    return True


def _outcome(result: "Series | Refusal", scorer: "Scorer", maps: _MapFolder | None) -> Record:
    from scoring.batch import assess_or_refuse
    from scoring.readers import Refusal
    from scoring.volume import UNCOUNTED

    if isinstance(result, Refusal):
        return {"error": result.error}
    assessment = assess_or_refuse(scorer, result.name, result.volume, maps=maps is not None)
    if isinstance(assessment, Refusal):
        return {"error": assessment.error}
    record = {
        "patient_id": result.volume.identity.patient_id,
        "eye": result.volume.eye,
        "slices": len(result.volume.pixels),
        "score": assessment.score,
        "slice_scores": assessment.slice_scores,
        "worst_slice": assessment.worst_slice,
        "burden": assessment.burden,
        "band": assessment.band,
        "concerns": assessment.concerns,
    }
    if assessment.examination:
        record |= _examined(assessment.examination)
    if assessment.reason:
        record["reason"] = assessment.reason
    if result.volume.uncounted:
        record["warning"] = UNCOUNTED
    if maps:
        record |= maps.save(assessment)
    return record


def _examined(examination: "Examination") -> Record:
    names = ("findings", "suspected", "urgency", "urgent", "fovea", "thickness", "volumes_nl")
    return {name: getattr(examination, name) for name in names}


def _remarks(record: Record) -> list[str]:
    """Findings and figures, as lines under a scan's row."""
    from scoring.assessment import Band, Concern

    named = [finding.label.lower() for finding in record["suspected"]]
    lines = [c.label + "." for c in record["concerns"] if c is not Concern.SUSPECTED]
    if named:
        lines.append(f"Suspected: {', '.join(named)}.")
    elif record["band"] == Band.FLAGGED:
        lines.append("Unclassified: no named finding is suspected.")
    if central := (record["thickness"] or {}).get("C0"):
        lines.append(f"Central thickness: {central:.0f} um.")
    volumes = (record["volumes_nl"] or {}).items()
    if outlined := [f"{finding.label.lower()} {nl:,.0f} nl" for finding, nl in volumes if nl >= 1]:
        lines.append(f"Outlined: {', '.join(outlined)}.")
    return lines


def _as_text(record: Record) -> str:
    from scoring.batch import terminal_text

    source, series = record["source"], record["series"]
    scan = source + series if series[:1] in ("", "#") else f"{source.rstrip('/')}/{series}"
    if "error" in record:
        cells = ["refused", *"------", scan]
    else:
        cells = [
            record["band"],
            f"{record['score']:.2f}",
            f"{record['burden']:,.0f}",
            record["slices"],
            record["worst_slice"] + 1,
            record["eye"] or "-",
            record["patient_id"] or "-",
            scan,
        ]
    remarks = _remarks(record) if "findings" in record else []
    notes = [f"{'':12}{note}" for note in remarks + [record[key] for key in NOTES if key in record]]
    return "\n".join(map(terminal_text, [ROW.format(*cells), *notes]))
