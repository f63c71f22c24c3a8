import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scoring.assessment import Band
from scoring.commands.cross_validation import FOLDS, assign_folds
from scoring.detectors.manifest import STARTER
from scoring.detectors.metric import Embedder, MetricMethod, Outliers
from scoring.phantom import Finding
from scoring.scorer import Scorer
from scoring.training.metric_loops import train_embedder
from scoring.training.site_learning import Confirmed, learn
from tests.scoring.eyes import phantom, starter


def test_a_scan_is_abnormal_only_as_an_outlier_to_every_site():
    cloud = np.random.default_rng(0).normal(size=(100, 4)).astype(np.float32)
    here, there, nowhere = np.float32([[0] * 4, [20] * 4, [-20] * 4])
    one = Outliers([cloud], 20).log_factor([here, there, nowhere])
    both = Outliers([cloud, cloud + 20], 20).log_factor([here, there, nowhere])
    assert (one > 1).tolist() == [False, True, True]
    assert (both > 1).tolist() == [False, False, True]


def test_the_published_preset_embeds_on_the_unit_sphere():
    method = MetricMethod("densenet201", whole_scan=True, alone=True)
    views = method.view(torch.from_numpy(phantom(0)[0].pixels[:2]), (496, 320))
    (embeddings,) = method.build(pretrained=False).eval()(views)
    assert embeddings.shape == (2, 1920)
    assert embeddings.norm(dim=1).tolist() == pytest.approx([1, 1])


class TinyBackbone(torch.nn.Conv2d):
    def forward(self, views):
        return [super().forward(views)]


def test_the_epoch_with_the_least_validation_loss_is_kept():
    def train(epochs):
        torch.manual_seed(0)
        network, classes = Embedder(TinyBackbone(1, 4, 3), mean_only=True), torch.arange(40) % 2
        views = torch.randn(40, 1, 8, 8) + 2 * classes.view(-1, 1, 1, 1) - 1
        validating = torch.arange(40) < 8
        # Reversed labels make every further epoch worse.
        labels = torch.where(validating, 1 - classes, classes)
        options = {"epochs": epochs, "rate": 0.05, "advance": lambda: None}
        return train_embedder(
            network, views, labels, validating, **options
        ), network.backbone.weight

    history, weights = train(6)
    assert np.argmin(history) < 5
    assert torch.equal(weights, train(np.argmin(history) + 1)[1])


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.text(max_size=2)), min_size=1), st.integers())
def test_folds_share_out_whole_patients_evenly(scans, seed):
    folds = assign_folds(scans, seed)
    assert set(folds) == {patient for _, patient in scans}
    assert np.ptp(np.bincount(list(folds.values()), minlength=FOLDS)) <= 1


@pytest.mark.slow
def test_learning_adds_to_the_score_and_keeps_the_heat(tmp_path):
    healthy = [phantom(seed, None, 9)[0] for seed in range(5)]
    confirmed = [Confirmed(phantom(seed, Finding.CYSTS, 9)[0]) for seed in range(3)]
    confirmed.append(Confirmed(phantom(3, Finding.CYSTS, 9)[0], slices=(4,)))
    bundle = tmp_path / "learned"
    manifest = learn(healthy[:3], confirmed, healthy[3:], bundle, start_from=STARTER, effort=0.05)

    assert manifest.provenance["fits"][-1]["diseased_bscans"] == {"confirmed": 3 * 3 + 1}
    assert [path.name for path in tmp_path.iterdir()] == ["learned"]
    eye, mask = phantom(3, Finding.SUBRETINAL_FLUID)
    found, exact = Scorer(bundle, "cpu").assess(eye), Scorer(bundle, exact=True).assess(eye)
    assert found.band == Band.FLAGGED
    assert Scorer(bundle, "cpu").runtime is None  # The examiner shares its pass.
    assert found.examination.suspected[:1] == starter().examine(eye).suspected[:1]
    assert found.score > starter().assess(eye).score + 1
    assert found.score == pytest.approx(exact.score, rel=0.15)
    assert (found.maps[mask] > manifest.map_scale[0]).mean() > 0.8
