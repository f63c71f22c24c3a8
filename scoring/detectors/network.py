"""The networks: a ResNet teacher with its student and, in the default preset, two heads."""

from pathlib import Path
from typing import cast

import timm
import torch
from timm.models import FeatureInfo
from torch import Tensor, nn
from torch.nn import functional as F

from scoring.detectors.distillation import Student, conv_block, distance, enlarge, summed_map
from scoring.errors import InputError
from scoring.flatten import BAND_ROWS
from scoring.quality import Status


def load_teacher(name: str, levels: tuple[int, ...], *, pretrained: bool) -> nn.Module:
    """`name` is a timm model, or a folder with its config.json and model.safetensors."""
    try:
        return timm.create_model(
            f"local-dir:{name}" if pretrained and Path(name).is_dir() else name,
            pretrained=pretrained,
            features_only=True,
            out_indices=levels,
            in_chans=1,
        )
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot load the teacher {name}: {error}") from error


class Distillation(nn.Module):
    """Images -> the distance between teacher and student at each level, (N, rows, columns)."""

    def __init__(self, teacher: nn.Module, widths: tuple[int, ...], squared_error: bool) -> None:
        super().__init__()
        self.teacher = teacher
        self.channels: list[int] = cast(FeatureInfo, teacher.feature_info).channels()
        self.student = Student(self.channels, widths)
        self.squared_error = squared_error

    def distances(self, levels: list[Tensor]) -> list[Tensor]:
        return [
            distance(taught, rebuilt, squared_error=self.squared_error)
            for taught, rebuilt in zip(levels, self.student(levels), strict=True)
        ]

    def outputs(self, levels: list[Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.distances(levels))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return self.outputs(self.teacher(images))


class RetinaNetwork(Distillation):
    """One trunk is the student's teacher and feeds the lesion and status heads.

    Bands (N, 1, BAND_ROWS, W) -> lesion logits (N, BAND_ROWS / 4, W / 4); novelty, the distance in
    standard deviations of normal scans (N, BAND_ROWS / 8, W / 8); status logits (N, K, W / 16).
    """

    LEVELS = (2, 3)
    usual_distance: Tensor
    distance_spread: Tensor

    def __init__(self, teacher: nn.Module) -> None:
        super().__init__(teacher, widths=(64, 128), squared_error=False)
        fine, coarse = self.channels
        self.context = conv_block(coarse, 96, kernel=1)
        self.lesion_head = nn.Sequential(
            conv_block(fine + 96, 64, kernel=1), conv_block(64, 64), nn.Conv2d(64, 4, 1)
        )
        self.columns = nn.Sequential(
            conv_block(coarse, 32, kernel=1),
            nn.Conv2d(32, 64, (BAND_ROWS // 16, 3), padding=(0, 1)),
            nn.ReLU(),
        )
        self.status_head = nn.Sequential(conv_block(128, 64, 1), nn.Conv2d(64, len(Status), 1))
        self.register_buffer("usual_distance", torch.zeros(BAND_ROWS // 8, 1))
        self.register_buffer("distance_spread", torch.ones(BAND_ROWS // 8, 1))

    def heads(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        fine, coarse = levels
        lesion = self.lesion_head(torch.cat([fine, enlarge(self.context(coarse))], 1))
        columns = self.columns(coarse)
        whole_slice = columns.mean(3, keepdim=True).expand_as(columns)
        status = self.status_head(torch.cat([columns, whole_slice], 1))
        return F.pixel_shuffle(lesion, 2)[:, 0].float(), status[:, :, 0].float()

    def distance_map(self, levels: list[Tensor]) -> Tensor:
        return summed_map(self.distances(levels), levels[0].shape[2:])

    def outputs(self, levels: list[Tensor]) -> tuple[Tensor, ...]:
        lesion, status = self.heads(levels)
        return (
            lesion,
            (self.distance_map(levels) - self.usual_distance) / self.distance_spread,
            status,
        )
