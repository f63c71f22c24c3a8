from functools import cache

import pytest
import torch

from scoring.quality import Status
from scoring.training.synthesis.batches import draw_batch
from scoring.training.synthesis.lesions import LESIONS
from scoring.training.synthesis.normals import cut_canvases, prepare_normals
from scoring.volume import Volume
from tests.scoring.eyes import phantom, starter


@cache
def normals():
    return prepare_normals(torch.from_numpy(phantom(0)[0].pixels[8:16]), 496)


def plain_canvas():
    torch.manual_seed(0)
    return cut_canvases(normals(), torch.zeros(8, 1, 1, dtype=torch.bool))


def test_the_layers_of_a_normal_scan_are_found():
    assert 60 < normals().thickness.median() < 95
    dark, dim, bright = normals().levels.T
    assert (dark < dim).all()
    assert (dim < bright).all()


@pytest.mark.parametrize("kind", LESIONS)
def test_each_lesion_changes_the_image_under_its_mask_and_the_starter_finds_it(kind):
    before, canvas = plain_canvas(), plain_canvas()
    LESIONS[kind][0](canvas)
    assert canvas.image.isfinite().all()
    change = (canvas.image - before.image).abs()
    marked = canvas.lesion > 0.3
    assert change[marked].mean() > 2 * change[~marked].mean()
    scans = (canvas.image.clamp(0, 1) * 255).byte().numpy()
    scores = [starter().assess(Volume(scan[None]), maps=False).score for scan in scans]
    assert sum(score > starter().manifest.bscan_thresholds.flagged for score in scores) >= 6


def test_the_students_batches_hold_no_lesion_and_no_fault():
    torch.manual_seed(0)
    canvas = draw_batch(normals(), 24)
    assert canvas.lesion.max() == 0
    assert canvas.status.max() <= Status.DISC


def test_a_batch_with_everything_is_finite():
    torch.manual_seed(0)
    canvas = draw_batch(normals(), 64, kinds=LESIONS, faulty=True)
    assert canvas.image.isfinite().all()
    assert 0.3 < (canvas.lesion.amax((1, 2)) > 0.3).float().mean() < 0.7
