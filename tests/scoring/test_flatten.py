import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scoring import flatten
from scoring.volume import Spacing


def scan_with_epithelium_at(curve, rows=496):
    height = curve - np.arange(rows)[:, None]
    layers = [(-60, 70), (-3, 220), (4, 70), (70, 190), (82, 15)]
    pixels = np.full(height.shape, 15, np.uint8)
    for start, level in layers:
        pixels[height >= start] = level
    return torch.from_numpy(pixels)[None]


curves = st.builds(
    lambda *terms: np.polyval(terms, np.linspace(-1, 1, 320)),
    st.floats(-60, 60),
    st.floats(-70, 70),
    st.floats(230, 300),
)


@given(curves)
def test_the_epithelium_is_found_under_a_bright_fibre_layer(curve):
    located = flatten.locate(scan_with_epithelium_at(curve), (496, 320))
    assert np.abs(located.epithelium[0].numpy() - curve)[8:-8].max() < 5


@given(curves, st.integers(20, 300), st.integers(-20, 150))
def test_a_spot_on_the_map_comes_back_where_it_was_on_the_scan(curve, column, height):
    pixels = scan_with_epithelium_at(curve)
    located = flatten.locate(pixels, (496, 320))
    row = max(12, round(curve[column]) - height)
    spot = torch.zeros(1, 496, 320)
    spot[0, row - 6 : row + 7, column - 3 : column + 4] = 1
    strip = flatten.cut_strip(flatten.Located(spot, located.epithelium, None, None))
    cells = torch.nn.functional.avg_pool2d(flatten.to_band_rows(strip), 4)

    heat = flatten.unflatten(cells, located.epithelium, 496, (992, 640))[0]

    rows, columns = torch.meshgrid(torch.arange(992), torch.arange(640), indexing="ij")
    assert (heat * rows).sum() / heat.sum() == pytest.approx(2 * row, abs=12)
    assert (heat * columns).sum() / heat.sum() == pytest.approx(2 * column, abs=4)


def test_a_white_wedge_is_blanked_but_saturated_retina_at_the_side_is_not():
    pixels = scan_with_epithelium_at(np.full(320, 300))
    pixels[0, 218:230, :100] = 255
    pixels[0][np.arange(496)[:, None] < np.linspace(80, 0, 320)] = 255
    images = flatten.locate(pixels, (496, 320)).images[0]
    assert images[:100].max() == 15
    assert images[218:230, :100].min() == 255


@pytest.mark.parametrize(
    ("shape", "spacing", "size"),
    [
        ((496, 512), Spacing(0.0039, 0.0112), (496, 320)),
        ((496, 1536), Spacing(0.0039, 0.0058), (496, 448)),
        ((1024, 512), Spacing(0.00195, 0.0117), (516, 320)),
        ((885, 512), Spacing(0.0026, 0.0117), (595, 320)),
        ((291, 768), Spacing(), (291, 320)),
    ],
)
def test_scans_are_brought_to_one_physical_scale(shape, spacing, size):
    assert flatten.standard_size(*shape, spacing) == size
