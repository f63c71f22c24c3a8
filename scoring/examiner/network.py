"""A thin U-Net on the flattened strip. It borrows its depth from the starter's trunk."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scoring.detectors.distillation import conv_block, enlarge
from scoring.findings import Finding, Outline
from scoring.flatten import ABOVE, band_rows_at

ROWS = ABOVE + 80
"""Deeper than the band, since flattening may follow a wide detachment and not the membrane."""
CELL_ROWS, CELL_COLUMNS = 4, 2
LINES = 3
OUTLINED = (Outline.INTRARETINAL_FLUID, Outline.SUBRETINAL_FLUID, Outline.SUBRETINAL_MATERIAL)
"""What lies under the pigment epithelium follows from the lines."""
SIGNS = len(Finding) + 1
"""Each finding, then the fovea."""
SIGN_COLUMNS = 8
SIGN_WIDTH = 64


def to_cells(strips: Tensor) -> Tensor:
    """(N, ROWS, W) in grey levels -> (N, 8, ROWS / 4, W / 2), at one contrast."""
    retina = strips[:, 132:288:2, ::4]
    mean = retina.mean((1, 2), keepdim=True)
    spread = (retina - mean).square().mean((1, 2), keepdim=True).sqrt().clamp_min(10)
    cells: Tensor = strips.unflatten(2, (-1, CELL_COLUMNS)).unflatten(1, (-1, CELL_ROWS))
    cells = cells.permute(0, 2, 4, 1, 3).flatten(1, 2)
    return (cells - mean[..., None]).div_(spread[..., None]).clamp_(-3, 5)


class ExaminerNetwork(nn.Module):
    """Cells (N, 8, 80, W / 2) and the trunk's two levels ->

    - lines (N, 2 * LINES, 80, W / 2): each line's logit in each cell, then its offset in cells;
    - outlines (N, 4 * len(OUTLINED), 80, W / 2): logits for the four quarters of each cell;
    - signs (N, SIGNS, 20, W / 8): logits;
    - the features from which the signs are read (N, SIGN_WIDTH, 20, W / 8).
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv_block(8, 16), conv_block(16, 16))
        self.middle = nn.Sequential(conv_block(16, 32, stride=2), conv_block(32, 32))
        self.coarse = conv_block(32, 64, stride=2)
        self.from_fine_trunk = conv_block(128, 64, kernel=1)
        self.from_coarse_trunk = conv_block(256, 64, kernel=1)
        self.mix = conv_block(64, 64)
        self.wide = nn.Sequential(
            conv_block(64, 64, stride=2),
            nn.Conv2d(64, 64, (1, 9), padding=(0, 4), bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(),
        )
        self.joined = conv_block(64, 64, kernel=1)
        self.to_middle = conv_block(64, 32, kernel=1)
        self.middle_up = conv_block(32, 32)
        self.to_fine = conv_block(32, 16, kernel=1)
        self.fine_up = conv_block(16, 32)
        self.lines = nn.Conv2d(32, 2 * LINES, 1)
        self.outlines = nn.Conv2d(32, 4 * len(OUTLINED), 1)
        self.sign_features = conv_block(64, SIGN_WIDTH, kernel=1)
        self.signs = nn.Conv2d(SIGN_WIDTH, SIGNS, 1)
        self.dropout = nn.Dropout2d(0.1)
        for rare in (self.outlines, self.signs):
            assert rare.bias is not None
            nn.init.constant_(rare.bias, -4)
        centres = (np.arange(ROWS // 16) + 0.5) * 16
        self.register_buffer(
            "band_rows", torch.tensor(band_rows_at(centres.clip(max=280))).long(), False
        )

    band_rows: Tensor

    def forward(
        self, cells: Tensor, fine_trunk: Tensor, coarse_trunk: Tensor
    ) -> tuple[Tensor, ...]:
        fine = self.fine(cells)
        middle = self.middle(fine)
        borrowed = self.from_fine_trunk(fine_trunk) + enlarge(self.from_coarse_trunk(coarse_trunk))
        borrowed = self.dropout(borrowed).index_select(2, self.band_rows // 8)
        coarse = self.mix(self.coarse(middle) + borrowed)
        coarse = self.joined(coarse + enlarge(self.wide(coarse)))
        middle = self.middle_up(middle + enlarge(self.to_middle(coarse)))
        fine = self.fine_up(fine + enlarge(self.to_fine(middle)))
        features = self.sign_features(coarse)
        return self.lines(fine), self.outlines(fine), self.signs(features), features


def outline_logits(outlines: Tensor) -> Tensor:
    """The network's output -> (N, len(OUTLINED), ROWS / 2, W)."""
    return F.pixel_shuffle(outlines, 2)
