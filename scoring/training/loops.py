"""The two training loops: heads on drawn lesions, then the student on normal scans alone."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from scoring.detectors.distillation import distillation_loss
from scoring.detectors.network import Distillation, RetinaNetwork
from scoring.detectors.outputs import Network
from scoring.flatten import COLUMNS, STRIP_ROWS, resize, to_band, to_band_rows
from scoring.training.synthesis.batches import draw_batch
from scoring.training.synthesis.canvas import Canvas
from scoring.training.synthesis.normals import Normals

Advance = Callable[[], None]
Batch = tuple[Tensor, Tensor, Tensor]

HEAD_RATE = 2e-3
TRUNK_SHARE = 0.3
SUSPECT_SHARE = 0.06
INT8_LEVELS = 64


def bands_of(canvas: Canvas) -> Tensor:
    return to_band(canvas.image[:, :STRIP_ROWS].clamp(0, 1) * 255)


def drawn_batches(normals: Normals, size: int, kinds: Collection[str]) -> Iterator[Batch]:
    """Endless batches of bands, their lesion targets and their columns' statuses."""
    # Drawing costs a GPU about the same for several batches as for one.
    at_once = 6 if normals.strips.is_cuda else 1
    while True:
        canvas = draw_batch(normals, size * at_once, kinds=kinds, faulty=bool(kinds))
        covered = F.avg_pool2d(to_band_rows(canvas.lesion[:, :STRIP_ROWS]), 4)
        parts = bands_of(canvas), (2 * covered).clamp_max(1), canvas.status[:, 0, 8::16]
        yield from zip(*(part.split(size) for part in parts), strict=True)


def train_heads(
    network: RetinaNetwork,
    batches: Iterator[Batch],
    steps: int,
    advance: Advance,
    *,
    fresh: bool,
) -> None:
    rate = HEAD_RATE if fresh else HEAD_RATE / 10
    heads = (network.context, network.lesion_head, network.columns, network.status_head)
    groups = [
        # A slow trunk keeps the general features that the student needs from its teacher.
        {"params": list(network.teacher.parameters()), "lr": rate * TRUNK_SHARE},
        {"params": [weight for head in heads for weight in head.parameters()], "lr": rate},
    ]

    def loss() -> Tensor:
        bands, target, status = next(batches)
        with mixed_precision(bands):
            lesion, status_logits = network.heads(network.teacher(_channels_last(bands)))
        status_loss = F.cross_entropy(status_logits, status, label_smoothing=0.01)
        return lesion_loss(lesion, target) + 0.5 * status_loss

    network.train()
    with int8_weights(network.teacher):
        _optimise(groups, loss, steps, advance)
    network.eval()


def lesion_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy at each position, and at the few positions that decide a slice's score."""
    # Tissue that a lesion pushes aside is not quite healthy, so a little heat there costs little.
    displaced = (F.max_pool2d(target, (15, 3), 1, (7, 1)) > 0) & (target < 0.05)
    everywhere = F.binary_cross_entropy_with_logits(logits, target, 1 - 0.85 * displaced)
    near_lesion = F.max_pool2d(target, 7, 1, 3) > 0
    false_alarm = logits.masked_fill(near_lesion, -30).flatten(1).topk(3).values.mean(1)
    found = logits.masked_fill(target < 0.2, -30).flatten(1).amax(1)
    diseased = target.amax((1, 2)) > 0.45
    # Some scans filed as normal are not, and some drawn lesions cannot be seen: past a point, a
    # wrong answer costs no more.
    missed = _bounded(F.softplus(-found)) * diseased
    return 12 * everywhere + 0.5 * (_bounded(F.softplus(false_alarm)) + missed).mean()


@torch.no_grad()
def without_suspects(network: Network, normals: Normals) -> Normals:
    """Drops the scans that look most diseased: a few in a hundred filed as normal are not."""
    peaks = []
    for strips in normals.strips.split(64):
        bands = to_band(resize(strips[:, :STRIP_ROWS], (STRIP_ROWS, COLUMNS)))
        peaks.append(network(bands)[0].flatten(1).topk(8).values.mean(1))
    return normals[torch.cat(peaks).argsort()[: round(len(normals) * (1 - SUSPECT_SHARE))]]


def train_student(
    network: Distillation, batches: Iterator[Tensor], steps: int, advance: Advance, *, fresh: bool
) -> None:
    def loss() -> Tensor:
        images = _channels_last(next(batches))
        with mixed_precision(images):
            with torch.no_grad():
                levels = network.teacher(images)
            return distillation_loss(network.distances(levels))

    network.eval().student.train()
    rate = 5e-3 if fresh else 1e-3
    _optimise([{"params": network.student.parameters(), "lr": rate}], loss, steps, advance)
    network.eval()


@torch.no_grad()
def standardise_novelty(network: RetinaNetwork, batches: Iterable[Tensor]) -> None:
    """Each depth has its own usual distance: the choroid is far less regular than the layers."""
    maps = torch.cat([network.distance_map(network.teacher(bands)) for bands in batches])
    spread = maps.std((0, 2))
    network.usual_distance.copy_(maps.mean((0, 2))[:, None])
    network.distance_spread.copy_(spread.clamp_min(spread.median())[:, None])


def _optimise(
    groups: list[dict[str, Any]], loss: Callable[[], Tensor], steps: int, advance: Advance
) -> None:
    optimiser = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    warm_up = max(1, steps // 12)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
    )
    for _ in range(steps):
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        torch.nn.utils.clip_grad_norm_(weights, 2.0)
        optimiser.step()
        schedule.step()
        advance()


class _OnInt8Grid(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        with torch.no_grad():
            step = weight.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-9) / INT8_LEVELS
            error = (weight / step).round() * step - weight
        return weight + error


@contextmanager
def int8_weights(module: nn.Module, *, enabled: bool = True) -> Iterator[None]:
    """Trains with weights rounded as the int8 runtime rounds them, and leaves them so.

    The CPU and the GPU then score with the very same trunk.
    """
    convolutions = [part for part in module.modules() if enabled and isinstance(part, nn.Conv2d)]
    for convolution in convolutions:
        parametrize.register_parametrization(convolution, "weight", _OnInt8Grid())
    try:
        yield
    finally:
        for convolution in convolutions:
            parametrize.remove_parametrizations(convolution, "weight")


def _bounded(loss: Tensor) -> Tensor:
    return 2 * torch.log1p(loss / 2)


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)


def mixed_precision(like: Tensor) -> torch.autocast:
    # Without the processor's own bfloat16 instructions this would be slower than float32.
    native = like.is_cuda or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(like.device.type, torch.bfloat16, enabled=native)
