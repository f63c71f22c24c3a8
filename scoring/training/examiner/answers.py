"""Pooled features of whole slices, each with the answer that every head should give."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scoring import flatten
from scoring.detectors.outputs import Network
from scoring.examiner.heads import URGENCY
from scoring.examiner.method import pooled
from scoring.examiner.network import ROWS, to_cells
from scoring.findings import SIGHT_THREATENING, Finding
from scoring.framing import frame_of
from scoring.measurements import Floats
from scoring.training.examiner.lessons import MATERIAL_OR_DETACHMENT, Lessons
from scoring.training.examiner.sources import Scan
from scoring.volume import Spacing


class Answered(NamedTuple):
    features: Floats
    answers: Floats
    """Slices x heads: 1, 0, or NaN where it is not known."""

    @staticmethod
    def join(parts: Iterable["Answered"]) -> "Answered":
        return Answered(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, chosen: np.ndarray) -> "Answered":
        return Answered(self.features[chosen], self.answers[chosen])


def plain_strips(scans: Sequence[Scan]) -> Tensor:
    """As the scorer cuts them."""
    frames = (frame_of(scan.pixels()[None], Spacing()) for scan in scans)
    located = (flatten.locate(torch.from_numpy(one.pixels.copy()), one.size) for one in frames)
    strips = (flatten.cut_strip(one, flatten.ABOVE, ROWS - flatten.ABOVE) for one in located)
    return torch.cat([strip.round().byte() for strip in strips])


def features_of(strips: Tensor, network: Network) -> Floats:
    parts = []
    for part in strips.split(8):
        bands = flatten.to_band(part[:, : flatten.STRIP_ROWS].float())
        lesion, _, _, coarse, _, *rest = network(bands, to_cells(part.float()))
        parts.append(pooled(lesion, coarse, *rest))
    return torch.cat(parts).numpy()


def drawn_answers(lessons: Lessons) -> Floats:
    signs = lessons.signs[:, :URGENCY]
    signs = signs.masked_fill(signs == MATERIAL_OR_DETACHMENT, torch.nan)
    shown = torch.where((signs == 1).any(2), 1, signs.sum(2)).numpy()
    wet = [list(Finding).index(one) for one in (*SIGHT_THREATENING, Finding.SUBRETINAL_MATERIAL)]
    urgent = np.where((shown[:, wet] == 1).any(1), 1, shown[:, wet].sum(1))
    # A drawn detachment may stand for new vessels or for a large druse.
    detached = shown[:, list(Finding).index(Finding.PIGMENT_EPITHELIAL_DETACHMENT)] != 0
    urgent[(urgent == 0) & detached] = np.nan
    return np.column_stack([shown, urgent]).astype(np.float32)


def real_answers(scans: Sequence[Scan], outlined: Lessons | None = None) -> Floats:
    """Scans x heads. Only urgency is known. `outlined` tells what was drawn on each scan."""
    urgent = np.array([scan.diagnosis in ("CNV", "DME") for scan in scans], np.float32)
    # Some scans filed as drusen show fluid too.
    urgent[[scan.diagnosis == "DRUSEN" and scan.has_fluid for scan in scans]] = np.nan
    if outlined is not None:
        urgent[(urgent == 0) & (drawn_answers(outlined)[:, URGENCY] == 1)] = np.nan
    return np.column_stack([np.full((len(scans), URGENCY), np.nan, np.float32), urgent])
