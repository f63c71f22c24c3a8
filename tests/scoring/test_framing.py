import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from scoring.framing import frame_of
from scoring.phantom import Finding
from scoring.volume import Spacing
from tests.scoring.eyes import starter, worst_bscan

NOISE = np.random.default_rng(0).integers(0, 200, (2, 80, 400), np.uint8)
margins = st.tuples(st.integers(0, 30), st.integers(0, 30))


@given(margins, margins, st.sampled_from([0, 17, 255, "edge"]), st.integers(0, 9))
def test_padding_is_taken_off_and_put_back(rows, columns, fill, border):
    how = {"mode": fill} if fill == "edge" else {"constant_values": fill}
    padded = np.pad(np.pad(NOISE, [(0, 0), rows, columns], **how), [[0], [border], [border]])
    frame = frame_of(padded, Spacing())
    assert np.array_equal(frame.pixels, NOISE)
    restored = frame.restored(frame.pixels)
    assert restored.shape == padded.shape
    assert np.array_equal(restored[restored > 0], padded[restored > 0])


@pytest.mark.parametrize("shade", [0, 128, 255])
def test_padding_changes_no_score_and_moves_the_lines(shade):
    pixels = worst_bscan(3, Finding.DRUSEN).pixels
    padded = np.pad(pixels, [(0, 0), (300, 228), (40, 0)], constant_values=shade)
    plain, found = starter().assess(pixels), starter().assess(padded)
    assert (found.score, found.band) == (plain.score, plain.band)
    assert np.array_equal(found.maps[:, 300:796, 40:], plain.maps)
    assert np.array_equal(found.examination.labels[:, 300:796, 40:], plain.examination.labels)
    assert found.examination.layers[..., 40:] == pytest.approx(plain.examination.layers + 300)
    assert np.isnan(found.examination.layers[..., :40]).all()
    assert found.examination.fovea == (0, plain.examination.fovea[1] + 40)


@pytest.mark.parametrize("finding", [None, *Finding])
def test_a_tall_scan_is_finer_only_if_its_retina_is_tall_too(finding):
    bscan = worst_bscan(3, finding).pixels[0]
    finer = np.array(Image.fromarray(bscan).resize((512, 1024)))
    deeper = np.random.default_rng(0).integers(0, 30, (1024, 512), np.uint8)
    deeper[200:696] = bscan
    assert frame_of(finer[None], Spacing()).size == (543, 320)
    assert frame_of(deeper[None], Spacing()).size == (1024, 320)
