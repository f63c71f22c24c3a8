import io

import numpy as np
import plotly.graph_objects as go
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from frontend import figures, rendering
from tests.factories import PIXELS, make_scan, signed_in
from triage.models import AuditEntry


def decode(png, mode):
    return np.asarray(Image.open(io.BytesIO(png)).convert(mode))


def test_slices_are_lossless_and_heat_lies_where_the_map_is_warm(site, reader):
    scan, client = make_scan(site, 9, images=True), signed_in(reader)
    for index, pixels in enumerate(PIXELS):
        image = client.get(f"/scans/{scan.pk}/slices/{index}.png").content
        heat = client.get(f"/scans/{scan.pk}/heat/{scan.score_id}/{index}.png").content
        assert np.array_equal(decode(image, "L"), pixels)
        assert np.array_equal(decode(heat, "RGBA")[..., 3] > 0, pixels >= 40)
    assert client.get(f"/scans/{scan.pk}/slices/3.png").status_code == 404
    assert AuditEntry.objects.filter(action="scan.view", scan_ref=scan.pk).count() == 1


def test_one_scans_address_cannot_fetch_anothers_heat(site, other_site, reader):
    mine, theirs = make_scan(site, 9, images=True), make_scan(other_site, 9, images=True)
    url = f"/scans/{mine.pk}/heat/{theirs.score_id}/0.png"
    assert signed_in(reader).get(url).status_code == 404


def colours(*values):
    return decode(rendering.heat_png(np.array([values], np.float16), (2, 10)), "RGBA")[0].tolist()


@given(st.floats(width=16), st.floats(width=16))
def test_a_values_colour_does_not_depend_on_the_rest_of_the_map(value, other):
    assert colours(value, other)[0] == colours(value)[0]
    assert (colours(value)[0][3] == 0) == (value < 2)


def test_the_scale_grows_lighter_so_it_reads_without_colour():
    lightness = np.array(colours(*range(2, 11)))[:, :3] @ [0.21, 0.72, 0.07]
    assert (np.diff(lightness) > 0).all()


def test_the_profile_is_a_plotly_figure_with_the_threshold_in_view():
    figure = go.Figure(figures.slice_profile([0.1, 0.2], [None, "<b>Blink"], flagged=8))
    assert figure.data[0].y == (0.1, 0.2)
    assert figure.data[0].text[1] == "<br>&lt;b&gt;Blink"
    assert figure.layout.yaxis.range[1] > 8
