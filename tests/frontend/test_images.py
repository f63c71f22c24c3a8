import gzip

import numpy as np
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend.charts import base
from tests.support.factories import PIXELS, make_scan, signed_in
from triage.models import AuditEntry
from triage.storage import images


def test_slices_are_lossless_and_heat_lies_where_the_map_is_warm(site, reader):
    scan, client = make_scan(site, 9, images=True), signed_in(reader)
    slices, heat = f"/scans/{scan.pk}/slices/", f"/scans/{scan.pk}/heat/{scan.score_id}/"
    assert client.get(f"{slices}0").content == PIXELS[0].tobytes()
    assert client.get(f"{slices}1?count=2").content == PIXELS[1:].tobytes()
    levels = np.frombuffer(gzip.decompress(client.get(f"{heat}0?count=3").content), np.uint8)
    assert np.array_equal(levels > 0, PIXELS.ravel() >= 40)
    for rest, status in {"3": 404, "2?count=2": 404, "0?count=17": 400, "0?count=x": 400}.items():
        assert client.get(slices + rest).status_code == status
    assert AuditEntry.objects.filter(action="scan.view", scan_ref=scan.pk).count() == 1


def test_one_scans_address_cannot_fetch_anothers_heat(site, other_site, reader):
    mine, theirs = make_scan(site, 9, images=True), make_scan(other_site, 9, images=True)
    url = f"/scans/{mine.pk}/heat/{theirs.score_id}/0"
    assert signed_in(reader).get(url).status_code == 404


def colours(*values):
    levels = images.heat_levels(np.array(values, np.float16), (2, 10))
    return np.frombuffer(images.PALETTE, np.uint8).reshape(-1, 4)[levels].tolist()


@given(st.floats(width=16), st.floats(width=16))
def test_a_values_colour_does_not_depend_on_the_rest_of_the_map(value, other):
    assert colours(value, other)[0] == colours(value)[0]
    assert (colours(value)[0][3] == 0) == (value < 2)


def test_the_scale_grows_lighter_so_it_reads_without_colour():
    lightness = np.array(colours(*range(2, 11)))[:, :3] @ [0.21, 0.72, 0.07]
    assert (np.diff(lightness) > 0).all()


def test_the_profile_is_a_plotly_figure_with_the_threshold_in_view():
    figure = go.Figure(base.slice_profile([0.1, 0.2], [None, "<b>Blink"], flagged=8))
    assert figure.data[0].y == (0.1, 0.2)
    assert figure.data[0].text[1] == "<br>&lt;b&gt;Blink"
    assert figure.layout.yaxis.range[1] > 8


def test_lesions_far_past_the_models_scale_still_differ_in_colour():
    levels = images.heat_levels(np.array([3, 4, 9, 15, 22, 29], np.float16), (3.13, 9.3))
    assert levels[0] == 0
    assert (np.diff(levels.astype(int)) > 20).all()


@pytest.mark.parametrize("flipped", [(), 0, 1, (0, 1)])
def test_wedges_are_dark_and_saturated_retina_is_not(flipped):
    pixels = np.full((60, 80), 30, np.uint8)
    rows, columns = np.indices(pixels.shape)
    wedge = rows < 10 - columns / 4
    retina = ((rows >= 30) & (rows < 36)) | ((rows < 8) & (abs(columns - 60) < 6))
    pixels[wedge | retina] = 255
    pixels.flags.writeable = False
    shown = np.flip(images.without_wedges(np.flip(pixels, flipped)), flipped)
    assert not shown[wedge].any()
    assert (shown[retina] == 255).all()
    assert np.array_equal(shown[14:], pixels[14:])
