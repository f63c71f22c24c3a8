"""Measure a model on labelled folders, and write the results as JSON and an HTML report."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scoring.commands.fit import METRIC_PRESETS, add_training_arguments
from scoring.commands.model_options import add_model_arguments, load_scorer
from scoring.errors import InputError

if TYPE_CHECKING:
    from scoring.evaluation.collect import Collection
    from scoring.evaluation.tables import Table

RESULTS_FILE, REPORT_FILE = "results.json", "report.html"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "root", type=Path, metavar="FOLDER", help="holds NORMAL/ and a folder for each disease"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("evaluation"),
        metavar="DIR",
        help=f"where to write {RESULTS_FILE} and {REPORT_FILE} (default: %(default)s)",
    )
    parser.add_argument(
        "--masks",
        type=Path,
        metavar="DIR",
        help="lesion masks or label maps, laid out and named like the scans",
    )
    parser.add_argument("--json", action="store_true", help="print the JSON instead of tables")
    add_model_arguments(parser)
    parser.add_argument(
        "--cross-validate",
        choices=METRIC_PRESETS,
        help="fit this detector on three quarters of the patients and score the rest, four times",
    )
    add_training_arguments(parser)


def run(options: Namespace) -> int:
    from scoring.evaluation.examiner_tables import examiner_tables
    from scoring.evaluation.report import render_report
    from scoring.evaluation.summary import summarise
    from scoring.evaluation.tables import tables

    collection = _collect(options)
    results = summarise(collection)
    if options.cross_validate:
        results["cross_validation"] = {
            "preset": options.cross_validate,
            "left_out": options.leave_out,
        }
    as_json = json.dumps(results, allow_nan=False)
    with _writing(options.out):
        (options.out / RESULTS_FILE).write_text(as_json + "\n", "utf-8")
        (options.out / REPORT_FILE).write_text(render_report(results, collection), "utf-8")
    shown = map(_as_text, tables(results) + examiner_tables(results))
    print(as_json if options.json else "\n\n".join(shown))
    print(f"\nWrote {options.out / RESULTS_FILE} and {options.out / REPORT_FILE}", file=sys.stderr)
    return int(bool(collection.refused or collection.refused_masks))


def _collect(options: Namespace) -> "Collection":
    from scoring.evaluation.collect import Collection
    from scoring.evaluation.masks import MaskFolder
    from scoring.labelled import list_sources, read_source
    from scoring.progress import progress_bars
    from scoring.readers.concurrency import reading_ahead

    if options.masks and options.masks.resolve() == options.root.resolve():
        raise InputError("The masks must be in a folder apart from the scans.")
    masks = MaskFolder(options.masks) if options.masks else None
    # The masks, or an earlier run's output, may lie among the class folders.
    not_scans = {(options.out / name).resolve() for name in (RESULTS_FILE, REPORT_FILE)}
    not_scans |= {path.resolve() for path in masks.root.glob("*")} if masks else set()
    sources = [each for each in list_sources(options.root) if each.path.resolve() not in not_scans]
    with _writing(options.out):
        options.out.mkdir(parents=True, exist_ok=True)
    if options.cross_validate:
        from scoring.commands.cross_validation import cross_validate

        with progress_bars() as bars:
            return cross_validate(options, sources, masks, bars)
    if options.teacher or options.epochs or options.leave_out:
        raise InputError("--teacher, --epochs and --leave-out need --cross-validate.")
    found = ((done, each) for done, source in enumerate(sources) for each in read_source(source))
    with reading_ahead(found) as examples, progress_bars() as bars:
        task = bars.add_task("Scoring", total=len(sources))
        collection = Collection(load_scorer(options), masks)
        for done, example in examples:
            bars.update(task, completed=done)
            collection.add(sources[done], example)
    return collection


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Results cannot be saved in {folder}: {error.strerror}.") from error


def _as_text(table: "Table") -> str:
    from scoring.batch import terminal_text

    rows = [table.headings, *table.rows] if table.rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.rjust(width) if column and not table.prose else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    return "\n".join(terminal_text(line) for line in (table.title, *lines, table.note) if line)
