"""Reverse distillation (Aresta et al. 2025): a student rebuilds a frozen teacher's features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


def enlarge(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0)


class Student(nn.Module):
    """Squeezes the teacher's levels into one small code, and rebuilds each level from it.

    `channels` are the teacher's and `widths` the student's, from the finest level to the coarsest.
    """

    def __init__(self, channels: Sequence[int], widths: Sequence[int]) -> None:
        super().__init__()
        code = widths[-1]
        self.bottleneck = nn.Sequential(
            conv_block(sum(channels), code, kernel=1),
            conv_block(code, code, stride=2),
            conv_block(code, code),
        )
        coarser = [*widths[1:], code]
        self.stages = nn.ModuleList(map(conv_block, coarser, widths))
        self.outputs = nn.ModuleList(
            nn.Conv2d(width, out, 1) for width, out in zip(widths, channels, strict=True)
        )

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        *finer, coarsest = levels
        pooled = [F.avg_pool2d(level, 2 ** (len(finer) - i)) for i, level in enumerate(finer)]
        state = self.bottleneck(torch.cat([*pooled, coarsest], 1))
        rebuilt: list[Tensor] = []
        for index in reversed(range(len(levels))):
            state = self.stages[index](enlarge(state))
            rebuilt.insert(0, self.outputs[index](state))
        return rebuilt


def distance(teacher: Tensor, student: Tensor, *, squared_error: bool) -> Tensor:
    """(N, C, H, W) twice -> (N, H, W): 1 - cosine, plus the channels' mean squared difference."""
    teacher, student = teacher.float(), student.float()
    norms = ((teacher * teacher).sum(1) * (student * student).sum(1)).clamp_min(1e-16).sqrt()
    angle = 1 - (teacher * student).sum(1) / norms
    return angle + (teacher - student).square().mean(1) if squared_error else angle


def distillation_loss(distances: Sequence[Tensor]) -> Tensor:
    return torch.stack([level.mean() for level in distances]).sum()


def summed_map(distances: Sequence[Tensor], size: Sequence[int]) -> Tensor:
    """Every level's distances, resized to `size` and added: (N, rows, columns)."""
    resized = [F.interpolate(level[:, None], list(size), mode="bilinear") for level in distances]
    return torch.cat(resized, 1).sum(1)


def sum_of_maxima(distances: Sequence[Tensor]) -> Tensor:
    return torch.stack([level.amax((1, 2)) for level in distances]).sum(0)


def severity(maps: Tensor, floor: float) -> Tensor:
    """The mean of each map's values above `floor`, or zero where there are none."""
    above = maps > floor
    return (maps * above).sum((1, 2)) / above.sum((1, 2)).clamp_min(1)
