"""The choice of model and device, which `score` and `evaluate` share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scoring.scorer import Scorer


def add_model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=Path, metavar="BUNDLE", help="a model's folder (default: the starter)"
    )
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")


def load_scorer(options: Namespace) -> "Scorer":
    from scoring.detectors.manifest import STARTER
    from scoring.scorer import Scorer

    return Scorer(options.model or STARTER, options.device)
