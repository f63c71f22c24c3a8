"""Fit a model."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scoring.errors import InputError

if TYPE_CHECKING:
    from scoring.training.fitting import Recipe
    from scoring.training.metric_fitting import MetricRecipe

METRIC_PRESETS = ("metric", "suzuki")
FROM_TEACHER: dict[str, Any] = {"head_steps": 3200, "student_steps": 1200, "batch_size": 64}
PAPER: dict[str, Any] = {"head_steps": 0, "student_steps": 3000, "batch_size": 16}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folders", type=Path, nargs="+", metavar="FOLDER", help="a site's NORMAL/ and other classes"
    )
    add("--out", type=Path, required=True, metavar="BUNDLE", help="a new folder for the model")
    add(
        "--preset",
        choices=("default", "paper", *METRIC_PRESETS),
        default="default",
        help="default and paper use only the normal scans; metric and suzuki the diseases too",
    )
    add("--start-from", type=Path, metavar="BUNDLE", help="go on from this, not the starter")
    add("--head-steps", type=_count, metavar="N", help="steps on drawn lesions")
    add("--student-steps", type=_count, metavar="N", help="steps of distillation")
    add("--batch-size", type=partial(_count, least=2), metavar="N")
    add_training_arguments(parser)
    add(
        "--healthy",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="more normal scans, in NORMAL/, that only help to set the thresholds",
    )
    add("--about", default="", metavar="TEXT", help="where the scans are from, for the manifest")
    add("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")


def add_training_arguments(parser: ArgumentParser) -> None:
    """Those that cross-validation takes too."""
    add = parser.add_argument
    add("--teacher", metavar="NAME", help="start afresh from this timm model or its folder")
    add("--epochs", type=partial(_count, least=1), metavar="N", help="of the metric detector")
    add(
        "--leave-out",
        action="append",
        default=[],
        metavar="KIND",
        help="a lesion not to draw or, for the metric detector, a disease folder not to train on",
    )
    add("--seed", type=_count, default=0)


def run(options: Namespace) -> int:
    from scoring.commands.training_scans import TrainingScans, check_left_out, stages_on
    from scoring.progress import progress_bars
    from scoring.training.fitting import fit
    from scoring.training.metric_fitting import fit_metric
    from scoring.training.synthesis.lesions import LESIONS

    _refuse_unused(options)
    with progress_bars() as bars:
        stage = stages_on(bars)
        sites = [TrainingScans(folder, stage) for folder in options.folders]
        extra = [TrainingScans(folder, stage) for folder in options.healthy]
        healthy = chain(
            *(site.normals(held_out=True) for site in sites),
            *(site.normals(held_out=None) for site in extra),
        )
        if options.preset in METRIC_PRESETS:
            check_left_out(options.leave_out, {name for site in sites for name in site.diseases})
            taught = chain(*(site.taught(options.leave_out) for site in sites))
            recipe = metric_recipe(options.preset, options, options.start_from)
            fitting = partial(fit_metric, taught, recipe=replace(recipe, about=options.about))
        else:
            check_left_out(options.leave_out, LESIONS)
            normal = chain(*(site.normals(held_out=False) for site in sites))
            fitting = partial(fit, normal, recipe=_recipe(options))
        manifest = fitting(healthy, options.out, device=options.device, stage=stage)
    fitted_on = manifest.provenance["fits"][-1]["normal_bscans"]
    print(f"Fitted on {fitted_on:,} normal B-scans. Saved {options.out} ({manifest.digest[:12]}).")
    return 0


def metric_recipe(preset: str, options: Namespace, host: Path | None) -> "MetricRecipe":
    from scoring.training.metric_fitting import PRESETS

    recipe = PRESETS[preset]
    return replace(
        recipe,
        method=replace(recipe.method, backbone=options.teacher or recipe.method.backbone),
        epochs=options.epochs or recipe.epochs,
        host=host or recipe.host,
        seed=options.seed,
    )


def _recipe(options: Namespace) -> "Recipe":
    from scoring.training.fitting import Recipe

    leave_out = tuple(options.leave_out)
    recipe = Recipe(options.preset, leave_out=leave_out, seed=options.seed, about=options.about)
    if options.start_from:
        recipe = replace(recipe, start_from=options.start_from)
    elif options.preset == "paper":
        teacher = options.teacher or "wide_resnet50_2.tv_in1k"
        recipe = replace(recipe, start_from=None, teacher=teacher, **PAPER)
    elif options.teacher:
        recipe = replace(recipe, start_from=None, teacher=options.teacher, **FROM_TEACHER)
    given = {name: getattr(options, name) for name in FROM_TEACHER}
    return replace(recipe, **{name: value for name, value in given.items() if value is not None})


def _refuse_unused(options: Namespace) -> None:
    unused = {"default": ["epochs"], "paper": ["epochs", "head_steps", "leave_out"]}
    for name in unused.get(options.preset, FROM_TEACHER):
        if getattr(options, name) not in (None, []):
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} does not apply to the {options.preset} preset.")
    if options.teacher and options.start_from and options.preset not in METRIC_PRESETS:
        raise InputError("Give --teacher to start afresh or --start-from to go on, not both.")


def _count(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"give a whole number, {least} or more")
    return int(text)
