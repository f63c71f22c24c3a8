"""The published formulas, against values worked out by hand."""

import math

import pytest
import torch

from scoring.detectors.distillation import (
    distance,
    distillation_loss,
    severity,
    sum_of_maxima,
    summed_map,
)
from scoring.detectors.paper import gaussian_blur

FINE = torch.tensor([[[1.0, 2.0], [3.0, 6.0]]])
COARSE = torch.tensor([[[0.5]]])


@pytest.mark.parametrize(
    ("teacher", "student", "angle", "squared"),
    [
        ((3, 4), (3, 4), 0, 0),
        ((3, 4), (4, 3), 1 - 24 / 25, (1 + 1) / 2),
        ((1, 0), (0, 2), 1, (1 + 4) / 2),
        ((1, 1), (-2, -2), 2, (9 + 9) / 2),
        ((0, 0), (1, 0), 1, 1 / 2),
    ],
)
def test_distance(teacher, student, angle, squared):
    pair = [torch.tensor(vector).view(1, 2, 1, 1) for vector in (teacher, student)]
    assert distance(*pair, squared_error=False).item() == pytest.approx(angle, abs=1e-6)
    assert distance(*pair, squared_error=True).item() == pytest.approx(angle + squared, abs=1e-6)


def test_the_loss_sums_each_levels_mean():
    assert distillation_loss([FINE, COARSE]) == 12 / 4 + 0.5


def test_the_score_sums_each_levels_maximum():
    assert sum_of_maxima([FINE, COARSE]).tolist() == [6 + 0.5]


def test_the_map_sums_bilinear_enlargements():
    assert summed_map([FINE, COARSE], (2, 4)).tolist() == [
        [[1.5, 1.75, 2.25, 2.5], [3.5, 4.25, 5.75, 6.5]]
    ]


def test_smoothing_is_a_unit_gaussian():
    impulse = torch.zeros(1, 81, 81)
    impulse[0, 40, 40] = 1
    blurred = gaussian_blur(impulse, sigma=4)[0]
    assert blurred.sum() == pytest.approx(1)
    assert blurred[40, 40] == pytest.approx(1 / (2 * math.pi * 16), rel=1e-3)
    assert blurred[40, 44] / blurred[40, 40] == pytest.approx(math.exp(-0.5))


def test_severity_is_the_mean_above_the_floor():
    assert severity(FINE, floor=2).tolist() == [(3 + 6) / 2]
    assert severity(FINE, floor=6).tolist() == [0]
