"""Leaves each kind of drawn lesion out of a short fit, then looks for that kind on other normals:
`python -m benchmarks.unseen_lesions FOLDER [--teacher NAME] [KIND ...]`. It wants a GPU.

A KIND may join several with "+", to leave them out together.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from scoring.detectors import bundle
from scoring.detectors.flattened import FlattenedMethod
from scoring.labelled import list_sources, read_source
from scoring.metrics import curve
from scoring.scorer import choose_device
from scoring.training import loops
from scoring.training.fitting import Recipe, is_held_out
from scoring.training.synthesis.batches import draw_batch
from scoring.training.synthesis.lesions import LESIONS
from scoring.training.synthesis.normals import Normals, prepare_normals

HEAD_STEPS, STUDENT_STEPS, BATCH, TRIALS = 700, 300, 32, 400


def split_normals(folder):
    parts = {False: [], True: []}
    for source in list_sources(folder):
        for example in read_source(source) if source.normal else ():
            pixels = torch.from_numpy(example.volume.pixels).to(choose_device(None))
            parts[is_held_out(example.patient)].append(prepare_normals(pixels, pixels.shape[1]))
    return Normals.join(parts[False]), Normals.join(parts[True])


def fit_without(left_out, normals, teacher):
    torch.manual_seed(0)
    network = bundle.build_network(bundle.DEFAULT, {"teacher": teacher}, pretrained=True)
    network.to(normals.strips.device, memory_format=torch.channels_last)
    lessons = loops.drawn_batches(normals, BATCH, set(LESIONS) - set(left_out))
    loops.train_heads(network, lessons, HEAD_STEPS, lambda: None, fresh=True)
    healthy = (bands for bands, *_ in loops.drawn_batches(normals, BATCH, ()))
    loops.train_student(network, healthy, STUDENT_STEPS, lambda: None, fresh=True)
    loops.standardise_novelty(network, islice(healthy, 12))
    return network


@torch.no_grad()
def score_parts(network, normals, kinds):
    """The lesion head's and the student's parts of the score, (2, scans)."""
    canvas = draw_batch(normals, TRIALS, kinds=kinds, diseased=1)
    shown = canvas.lesion.sum((1, 2)) > 10 if kinds else slice(None)
    pixels = (canvas.image[shown].clamp(0, 1) * 255).byte()
    findings, _ = FlattenedMethod().analyse(pixels, pixels.shape[1:], network, maps=False)
    return torch.stack([findings.lesion, findings.novelty]).cpu().numpy()


def report(name, healthy, diseased):
    head, student = np.concatenate([healthy, diseased], axis=1)
    labels = np.arange(len(head)) >= healthy.shape[1]
    aucs = (curve(scores, labels).auc for scores in (head, student, head + student))
    print(f"| {name} | " + " | ".join(f"{auc:.3f}" for auc in aucs) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("kinds", nargs="*", default=list(LESIONS))
    parser.add_argument("--teacher", default=Recipe.teacher)
    options = parser.parse_intermixed_args()
    fitted_on, held_out = split_normals(options.folder)
    print("| Left out | Lesion head | Student | Both |\n|---|---|---|---|")
    for name in options.kinds:
        kinds = name.split("+")
        network = fit_without(kinds, fitted_on, options.teacher)
        report(name, score_parts(network, held_out, ()), score_parts(network, held_out, kinds))


if __name__ == "__main__":
    main()
