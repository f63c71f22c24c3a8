"""Trains the metric detector's network with an L2-constrained softmax."""

import math
from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scoring.detectors.metric import Embedder
from scoring.training.loops import int8_weights, mixed_precision

SOFTMAX_SCALE = 16.0
BATCH = 16


def steps_in_epoch(scans: int) -> int:
    return math.ceil(scans / BATCH)


def train_embedder(
    network: Embedder,
    views: Tensor,
    classes: Tensor,
    validating: Tensor,
    *,
    epochs: int,
    rate: float,
    advance: Callable[[], None],
) -> list[float]:
    """Leaves the network at the epoch with the least validation loss, and returns each epoch's."""
    training = (~validating).nonzero()[:, 0]
    with torch.no_grad():
        width = network.eval()(views[:1].float())[0].shape[1]
    classifier = nn.Linear(width, int(classes.max()) + 1).to(views.device)

    def losses(images: Tensor, truth: Tensor) -> Tensor:
        with mixed_precision(images):
            (embeddings,) = network(images.contiguous(memory_format=torch.channels_last))
        return F.cross_entropy(classifier(SOFTMAX_SCALE * embeddings), truth, reduction="none")

    history: list[float] = []
    with int8_weights(network, enabled=not network.mean_only):
        optimiser = torch.optim.Adam([*network.parameters(), *classifier.parameters()], rate)
        for _ in range(epochs):
            network.train()
            for _ in range(steps_in_epoch(len(training))):
                chosen = training[torch.multinomial(_balance(classes[training]), BATCH, True)]
                optimiser.zero_grad()
                varied = augment(views[chosen].float(), whole_scan=network.mean_only)
                torch.autograd.backward(losses(varied, classes[chosen]).mean())
                optimiser.step()
                advance()
            network.eval()
            with torch.no_grad():
                parts = validating.nonzero()[:, 0].split(BATCH)
                each = torch.cat([losses(views[part].float(), classes[part]) for part in parts])
            history.append(float(each @ _balance(classes[validating])))
            if history[-1] <= min(history):
                best = deepcopy(network.state_dict())
        network.load_state_dict(best)
    return history


def augment(views: Tensor, *, whole_scan: bool) -> Tensor:
    """Flips and rotation by up to ten degrees, as published. A band is level already, so it tilts
    less, and varies in scale, contrast and noise instead."""
    count, _, rows, columns = views.shape
    flip, turn, zoom, slide, gain, noise = torch.rand(6, count, device=views.device) * 2 - 1
    angle = turn * math.radians(10 if whole_scan else 2)
    extra = 0.0 if whole_scan else 1.0
    across, aspect = flip.sign() * (1 + 0.2 * extra * zoom), columns / rows
    transform = torch.stack(
        [
            *(angle.cos() * across, -angle.sin() / aspect, 0.1 * extra * slide),
            *(angle.sin() * across * aspect, angle.cos(), torch.zeros_like(angle)),
        ],
        1,
    )
    grid = F.affine_grid(transform.view(count, 2, 3), list(views.shape), align_corners=False)
    moved = F.grid_sample(views, grid, "bicubic", "reflection", align_corners=False)
    gain, noise = (extra * value.view(count, 1, 1, 1) for value in (gain, noise))
    return torch.addcmul(moved * (1 + 0.15 * gain), 0.25 * noise.relu(), torch.randn_like(moved))


def _balance(classes: Tensor) -> Tensor:
    """Weights that sum to one and give each class the same share."""
    weights = 1 / classes.bincount()[classes]
    return weights / weights.sum()
