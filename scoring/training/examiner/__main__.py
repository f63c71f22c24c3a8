"""Fits the examiner: `python -m scoring.training.examiner DATA WORK OUT [--start-from EARLIER]`.

DATA holds `kermany/fit` and `polygons`. WORK keeps the drawn scans and a checkpoint, so a fit that
is stopped goes on when it is run again. The shipped weights took two fits, each with its own WORK:
the first with `--steps 2000 --rate 6e-3 --seed 0`, then one with the defaults that starts from it.
"""

import argparse
import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from scoring.detectors.bundle import storable
from scoring.detectors.int8 import compile_int8
from scoring.detectors.manifest import MANIFEST_FILE, STARTER, digest_of_folder, read_manifest
from scoring.examiner.loading import load_examining_int8
from scoring.examiner.network import ExaminerNetwork
from scoring.examiner.release import HEADS_FILE, INT8_FILE, NETWORK_FILE
from scoring.training.examiner.curriculum import Curriculum
from scoring.training.examiner.head_fitting import fit_heads, look
from scoring.training.examiner.lessons import Lessons
from scoring.training.examiner.loop import inputs_of, teach


def write_network(network: ExaminerNetwork, curriculum: Curriculum, out: Path) -> None:
    network.eval().to(memory_format=torch.contiguous_format)
    save_file(storable(network.state_dict()), out / NETWORK_FILE)
    drawn, real = curriculum.drawn(0), curriculum.real(0)
    batches = torch.arange(160).split(16)
    examples = (Lessons.join([drawn.pick(part), real.pick(part[:4])]) for part in batches)
    compile_int8(network, map(inputs_of, examples), out / INT8_FILE)


def seal(out: Path, recipe: dict[str, object]) -> None:
    manifest = {"recipe": recipe, "trunk_of": read_manifest(STARTER).digest}
    (out / MANIFEST_FILE).write_text(json.dumps(manifest))
    manifest["digest"] = digest_of_folder(out)
    (out / MANIFEST_FILE).write_text(json.dumps(manifest, indent=2, sort_keys=True) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--start-from", type=Path, metavar="EARLIER")
    parser.add_argument("--turns", type=int, default=3, help="rounds of drawing")
    parser.add_argument("--steps", type=int, default=2200)
    parser.add_argument("--rate", type=float, default=4e-3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for folder in (options.work, options.out):
        folder.mkdir(parents=True, exist_ok=True)

    curriculum = Curriculum(options.data, options.work, options.start_from)
    drawn = [curriculum.drawn(turn) for turn in range(options.turns)]
    real = [curriculum.real(turn) for turn in range(options.turns)]
    torch.manual_seed(options.seed)
    network = ExaminerNetwork()
    if options.start_from:
        network.load_state_dict(load_file(options.start_from / NETWORK_FILE))
    checkpoint = options.work / "checkpoint.pt"
    teach(network, drawn, real, options.steps, options.rate, options.seed, checkpoint, print)

    with torch.no_grad():
        write_network(network, curriculum, options.out)
        heads = fit_heads(look(curriculum, load_examining_int8(STARTER, options.out)))
    (options.out / HEADS_FILE).write_bytes(heads.to_bytes())
    recipe = {name: getattr(options, name) for name in ("turns", "steps", "rate", "seed")}
    seal(options.out, recipe | {"second_fit": bool(options.start_from)})


if __name__ == "__main__":
    main()
