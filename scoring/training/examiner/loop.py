"""Teaches the examiner's network its lines, outlines and signs."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from scoring.examiner.network import (
    CELL_ROWS,
    LINES,
    OUTLINED,
    ExaminerNetwork,
    outline_logits,
    to_cells,
)
from scoring.findings import Outline
from scoring.training.examiner.lessons import MATERIAL, MATERIAL_OR_DETACHMENT, TRUNK_STEP, Lessons
from scoring.training.loops import mixed_precision

DRAWN_A_STEP, OUTLINED_A_STEP = 8, 4
CROP = 160
SAVE_EVERY = 100


def teach(
    network: ExaminerNetwork,
    drawn: Sequence[Lessons],
    outlined: Sequence[Lessons],
    steps: int,
    rate: float,
    seed: int,
    checkpoint: Path,
    report: Callable[[int, list[float]], None],
) -> None:
    """Goes on from `checkpoint` if it exists."""
    network.train().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.03)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]
    recent = []
    for step in range(done + 1, steps + 1):
        torch.manual_seed(seed * 1_000_000 + step)
        optimiser.param_groups[0]["lr"] = rate * min(step / 40, 1, 1.6 * (1.005 - step / steps))
        batch = Lessons.join([_crops(drawn, DRAWN_A_STEP), _crops(outlined, OUTLINED_A_STEP)])
        losses = _losses(network, batch)
        optimiser.zero_grad()
        torch.autograd.backward(losses.sum())
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        recent.append(losses.detach())
        if step % SAVE_EVERY == 0 or step == steps:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"step": step}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            report(step, torch.stack(recent).mean(0).tolist())
            recent.clear()
    network.eval()


def inputs_of(lessons: Lessons) -> tuple[Tensor, Tensor, Tensor]:
    cells = to_cells(lessons.strips.float())
    return cells, lessons.fine_trunk * TRUNK_STEP, lessons.coarse_trunk * TRUNK_STEP


def _crops(turns: Sequence[Lessons], count: int) -> Lessons:
    """Half-width pieces, with the sides nearly as often as the middle."""
    lessons = turns[int(torch.randint(len(turns), ()))]
    width = lessons.strips.shape[2]
    starts = (16 * torch.randint(-1, (width - CROP) // 16 + 2, (count,))).clamp(0, width - CROP)
    chosen = torch.randint(len(lessons.strips), (count,))

    def crop(part: Tensor) -> Tensor:
        step = width // part.shape[-1]
        places = zip(chosen.tolist(), starts.tolist(), strict=True)
        return torch.stack([part[i].narrow(-1, at // step, CROP // step) for i, at in places])

    return Lessons(*map(crop, lessons))


def _losses(network: ExaminerNetwork, batch: Lessons) -> Tensor:
    cells, *trunk = inputs_of(batch)
    gain, bias = torch.randn(2, len(cells), 1, 1, 1)
    inputs = cells * (1 + 0.1 * gain) + 0.15 * bias, *trunk
    with mixed_precision(cells):
        found = network(*(part.contiguous(memory_format=torch.channels_last) for part in inputs))
    lines, outlines, signs = (part.float().contiguous() for part in found[:3])
    return torch.stack(
        [
            *_line_losses(lines, batch.lines),
            *_outline_losses(outline_logits(outlines), batch.outlines),
            _sign_loss(signs.amax(2), batch.signs),
        ]
    )


def _line_losses(found: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Which cell each line is in, and where it lies as seen from the cells next to it."""
    known = rows.isfinite()[:, :, None]
    place = ((rows.nan_to_num() + 0.5) / CELL_ROWS - 0.5)[:, :, None]
    cells = (place.floor() + torch.arange(2.0)[:, None]).clamp(0, found.shape[2] - 1)
    offsets = place - cells
    shares = (1 - offsets.abs()).clamp_min(0) * known
    likelihood = found[:, :LINES].log_softmax(2).gather(2, cells.long())
    guessed = found[:, LINES:].gather(2, cells.long())
    error = F.smooth_l1_loss(guessed, offsets, reduction="none", beta=0.1)
    count = known.sum().clamp_min(1)
    return -(likelihood * shares).sum() / count, 2 * (error * shares).sum() / count


def _outline_losses(logits: Tensor, outlines: Tensor) -> tuple[Tensor, Tensor]:
    def halved(mask: Tensor) -> Tensor:
        return (mask[..., ::2, :].float() + mask[..., 1::2, :]) / 2

    target = halved(torch.stack([outlines == kind for kind in OUTLINED], 1))
    sure = torch.ones_like(target)
    # The polygons' material runs on under the epithelium, where the lines will cut it off.
    sure[:, -1] = halved(outlines != Outline.UNDER_EPITHELIUM)
    entropy = F.binary_cross_entropy_with_logits(logits, target, sure)
    shown = logits.sigmoid() * sure
    # Each scan counts alike, so that small cysts matter beside large ones.
    overlap, total = (shown * target).sum((2, 3)), (shown + target).sum((2, 3))
    present = target.amax((2, 3)) > 0
    missed = (1 - (2 * overlap + 5) / (total + 5)) * present
    return 25 * entropy, 0.8 * missed.sum() / present.sum().clamp_min(3)


def _sign_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy in each column, and in the columns that decide a slice."""
    either = logits[:, MATERIAL : MATERIAL + 2].logsumexp(1, keepdim=True)
    logits = either.where(target == MATERIAL_OR_DETACHMENT, logits)
    known, target = target.isfinite(), target.nan_to_num().clamp_max(1)
    entropy = F.binary_cross_entropy_with_logits(logits, target, known.float())
    false_alarm = F.softplus(logits.masked_fill(~known | (target > 0), -30).amax(2))
    missed = F.softplus(-logits.masked_fill(target == 0, -30).amax(2)) * target.amax(2)
    return 6 * entropy + 2 * (torch.log1p(false_alarm) + torch.log1p(missed)).mean()
