"""Fit a model on normal scans."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from scoring.errors import InputError

if TYPE_CHECKING:
    from scoring.detectors.fitting import Recipe, Stage
    from scoring.labelled import Example
    from scoring.volume import Volume

FROM_TEACHER = {"head_steps": 3200, "student_steps": 1200, "batch_size": 64}
PAPER = {"head_steps": 0, "student_steps": 3000, "batch_size": 16}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="holds the normal scans in NORMAL/")
    add("--out", type=Path, required=True, metavar="BUNDLE", help="a new folder for the model")
    add("--preset", choices=("default", "paper"), default="default")
    start = parser.add_mutually_exclusive_group().add_argument
    start("--start-from", type=Path, metavar="BUNDLE", help="go on from this, not the starter")
    start("--teacher", metavar="NAME", help="start afresh from this timm ResNet or its folder")
    add("--head-steps", type=_count, metavar="N", help="steps on drawn lesions")
    add("--student-steps", type=_count, metavar="N", help="steps of distillation")
    add("--batch-size", type=partial(_count, least=2), metavar="N")
    add("--leave-out", action="append", default=[], metavar="KIND", help="a lesion not to draw")
    add(
        "--healthy",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="more normal scans, in NORMAL/, that only help to set the thresholds",
    )
    add("--about", default="", metavar="TEXT", help="where the scans are from, for the manifest")
    add("--seed", type=_count, default=0)
    add("--device", help="cpu or cuda (default: a GPU if there is one)")


def run(options: Namespace) -> int:
    from scoring.detectors.fitting import fit, is_held_out
    from scoring.progress import progress_bars

    recipe = _recipe(options)
    with progress_bars() as bars:

        def stage(name: str, steps: int) -> Callable[[], None]:
            return partial(bars.advance, bars.add_task(name, total=steps))

        def part(name: str, held_out: bool) -> Iterator["Volume"]:
            for example in _normal_examples(options.folder, name, stage):
                if is_held_out(example.patient) == held_out:
                    yield example.volume

        extra = [
            _normal_examples(folder, "Setting thresholds", stage) for folder in options.healthy
        ]
        healthy = chain(part("Setting thresholds", True), (e.volume for e in chain(*extra)))
        manifest = fit(
            part("Reading", False), healthy, options.out, recipe, device=options.device, stage=stage
        )
    fitted_on = manifest.provenance["fits"][-1]["normal_bscans"]
    print(f"Fitted on {fitted_on:,} normal B-scans. Saved {options.out} ({manifest.digest[:12]}).")
    return 0


def _recipe(options: Namespace) -> "Recipe":
    from dataclasses import replace

    from scoring.detectors.fitting import Recipe
    from scoring.synthesis.lesions import LESIONS

    if set(options.leave_out) - set(LESIONS) or set(options.leave_out) == set(LESIONS):
        raise InputError(f"--leave-out takes some of these kinds: {', '.join(LESIONS)}.")
    recipe = Recipe(
        options.preset, leave_out=tuple(options.leave_out), seed=options.seed, about=options.about
    )
    if options.start_from:
        recipe = replace(recipe, start_from=options.start_from)
    elif options.preset == "paper":
        teacher = options.teacher or "wide_resnet50_2.tv_in1k"
        recipe = replace(recipe, start_from=None, teacher=teacher, **PAPER)  # type: ignore[arg-type]
    elif options.teacher:
        recipe = replace(recipe, start_from=None, teacher=options.teacher, **FROM_TEACHER)  # type: ignore[arg-type]
    given = {name: getattr(options, name) for name in FROM_TEACHER}
    return replace(recipe, **{name: value for name, value in given.items() if value is not None})


def _normal_examples(root: Path, name: str, stage: "Stage") -> Iterator["Example"]:
    """The folder is checked at once, and read when the result is."""
    from scoring.labelled import list_sources, read_source
    from scoring.readers import Refusal

    sources = [source for source in list_sources(root) if source.normal]
    if not sources:
        raise InputError(f"{root} has no NORMAL folder. Models are fitted on normal scans only.")

    def examples() -> Iterator["Example"]:
        advance = stage(name, len(sources))
        for source in sources:
            for result in read_source(source):
                if isinstance(result, Refusal):
                    raise InputError(f"{root / result.name}: {result.error}")
                yield result
            advance()

    return examples()


def _count(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"give a whole number, {least} or more")
    return int(text)
