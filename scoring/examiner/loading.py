"""Joins the examiner's network to a model that has the starter's trunk."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from scoring.detectors import bundle
from scoring.detectors.manifest import STARTER, Manifest, digest_of_folder
from scoring.detectors.outputs import Network
from scoring.errors import InputError
from scoring.examiner.network import ExaminerNetwork
from scoring.examiner.release import INT8_FILE, NETWORK_FILE, WEIGHTS, examiner_digest

if TYPE_CHECKING:
    from scoring.detectors.network import Distillation

_SITES_OWN = ("student.", "usual_distance", "distance_spread")
"""What a model may change and still share its pass: the examiner reads none of it."""


class Examining(nn.Module):
    """Bands and cells -> the model's outputs, its trunk's coarse level, and the examiner's."""

    def __init__(self, model: "Distillation", examiner: ExaminerNetwork) -> None:
        super().__init__()
        self.model, self.examiner = model, examiner

    def forward(self, bands: Tensor, cells: Tensor) -> tuple[Tensor, ...]:
        levels = self.model.teacher(bands)
        return (*self.model.outputs(levels), levels[1], *self.examiner(cells, *levels))


def load_examining(model: Path, manifest: Manifest, weights: Path) -> Examining:
    examiner = ExaminerNetwork()
    examiner.load_state_dict(load_file(weights / NETWORK_FILE))
    return Examining(bundle.load_network(model, manifest), examiner).eval()


def load_examining_int8(model: Path, weights: Path) -> Network:
    from scoring.detectors.int8 import load_int8

    scoring = load_int8(model / bundle.INT8_FILE, with_trunk=True)
    examiner = load_int8(weights / INT8_FILE)

    def network(bands: Tensor, cells: Tensor) -> tuple[Tensor, ...]:
        *scored, fine, coarse = scoring(bands)
        return (*scored, coarse, *examiner(cells, fine, coarse))

    return network


def shares_trunk(model: Path, manifest: Manifest) -> bool:
    """True of the starter, and of the models that a site learns from it."""
    if manifest.preset != bundle.DEFAULT or not (model / bundle.INT8_FILE).exists():
        return False
    if model == STARTER:
        return True
    with (
        safe_open(STARTER / bundle.WEIGHTS_FILE, "pt") as ours,
        safe_open(model / bundle.WEIGHTS_FILE, "pt") as theirs,
    ):
        names = ours.keys()
        return names == theirs.keys() and all(
            ours.get_tensor(name).equal(theirs.get_tensor(name))
            for name in names
            if not name.startswith(_SITES_OWN)
        )


@cache
def check_installed() -> None:
    if digest_of_folder(WEIGHTS) != examiner_digest():
        raise InputError("The examiner's weights are damaged. Install OCT Triage again.")
