import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring import measurements
from scoring.findings import Finding, Outline
from scoring.measurements import THICKNESS_OFFSET_UM, ZONES, etdrs_thickness
from scoring.volume import Spacing

SPACING = Spacing(row_mm=0.004, column_mm=0.025, slice_mm=0.125)
CENTRE = (24, 120)
# Millimetres from the centre, for each slice and column.
ACROSS, ALONG = np.meshgrid((np.arange(49) - 24) / 8, (np.arange(241) - 120) / 40, indexing="ij")
DOWNWARDS = [(0, row, 240, row) for row in range(49)]


def layers_of(micrometres):
    membrane = np.full(ACROSS.shape, 300.0)
    surface = membrane - (micrometres - THICKNESS_OFFSET_UM) / 4
    return np.stack([surface, membrane - 3, membrane], 1).astype(np.float32)


def pit_at(across, along):
    return layers_of(320 - 100 * np.exp(-((ACROSS - across) ** 2 + (ALONG - along) ** 2) / 0.3))


def test_each_ring_has_its_own_mean():
    radius = np.hypot(ACROSS, ALONG)
    zones = etdrs_thickness(layers_of(200 + 30 * radius), SPACING, CENTRE, "R", DOWNWARDS)
    # The mean radius of a ring from a to b is 2 (b^3 - a^3) / 3 (b^2 - a^2).
    by_ring = {"0": 210, "1": 232.5, "2": 270}
    assert zones == pytest.approx({name: by_ring[name[1]] for name in ZONES}, abs=0.5)


@pytest.mark.parametrize(
    ("eye", "lines", "later_columns", "later_slices"),
    [
        ("R", DOWNWARDS, "N", "I"),
        ("L", DOWNWARDS, "T", "I"),
        ("R", DOWNWARDS[::-1], "N", "S"),
        ("R", [(240, row, 0, row) for row in range(49)], "T", "I"),
        ("R", [(column, 0, column, 240) for column in range(49)], "I", "N"),
        ("L", [(column, 240, column, 0) for column in range(49)], "S", "T"),
    ],
)
def test_sides_follow_the_eye_and_the_lines(eye, lines, later_columns, later_slices):
    for places, side in ((ALONG, later_columns), (ACROSS, later_slices)):
        zones = etdrs_thickness(layers_of(300 + 20 * places), SPACING, CENTRE, eye, lines)
        assert max(zones, key=zones.get) == f"{side}2"


def missing(zones):
    return {name for name, value in zones.items() if value is None}


def test_what_is_not_covered_or_cannot_be_told_is_missing():
    layers = layers_of(300)
    assert missing(etdrs_thickness(layers, SPACING, CENTRE, "R")) == {"S1", "S2", "I1", "I2"}
    unknown_eye = etdrs_thickness(layers, SPACING, CENTRE, None, DOWNWARDS)
    assert missing(unknown_eye) == {"N1", "N2", "T1", "T2"}
    assert missing(etdrs_thickness(layers, SPACING, (24, 170), "R", DOWNWARDS)) == {"N2"}
    assert missing(etdrs_thickness(layers, SPACING, None, "R", DOWNWARDS)) == set(ZONES)
    sparse = Spacing(0.004, 0.025, 1.0)
    assert missing(etdrs_thickness(layers[::8], sparse, (3, 120), "R")) == set(ZONES)
    layers[22:27, 2] = np.nan
    assert "C0" in missing(etdrs_thickness(layers, SPACING, CENTRE, "R", DOWNWARDS))


@pytest.mark.parametrize("spacing", [Spacing(), Spacing(0.004, 0.025), Spacing(None, 0.025, 0.1)])
def test_there_are_no_figures_without_spacing(spacing):
    assert etdrs_thickness(layers_of(300), spacing, CENTRE, "R", DOWNWARDS) is None
    assert measurements.volumes_nl(np.ones((2, 4, 4), np.uint8), spacing) is None


def test_crossed_lines_give_no_thickness():
    assert np.isnan(measurements.thickness_map(layers_of(-100), SPACING)).all()


@given(st.integers(4, 44), st.integers(20, 220))
def test_the_fovea_is_the_bottom_of_the_pit(index, column):
    layers = pit_at(ACROSS[index, 0], ALONG[0, column])
    found = measurements.find_fovea(layers, SPACING)
    assert found == pytest.approx((index, column), abs=2)
    room_mm = min(min(index, 48 - index) / 8, min(column, 240 - column) / 40)
    if abs(room_mm - 1.45) > 0.1:
        assert measurements.shows_centre(layers, SPACING, (index, column)) == (room_mm > 1.45)


def test_a_slope_has_no_fovea():
    assert measurements.find_fovea(layers_of(300 + 15 * ALONG), SPACING) is None


def test_volumes_tell_drusen_from_a_detachment_by_size():
    labels = np.zeros((3, 100, 200), np.uint8)
    labels[:, 10:20, 10:20] = Outline.INTRARETINAL_FLUID
    labels[0, 50:90, 10:50] = labels[1, 80:90, 10:50] = Outline.UNDER_EPITHELIUM
    labels[0, 50:90, 60:64] = Outline.UNDER_EPITHELIUM
    assert measurements.volumes_nl(labels, SPACING) == {
        Finding.INTRARETINAL_FLUID: 3.75,
        Finding.SUBRETINAL_FLUID: 0,
        Finding.SUBRETINAL_MATERIAL: 0,
        Finding.PIGMENT_EPITHELIAL_DETACHMENT: 20,
        Finding.DRUSEN: 7,
    }


def test_the_outline_under_the_epithelium_follows_its_lines():
    labels, lines = np.full((400, 241), 3, np.uint8), layers_of(300)[0]
    lines[1, 100:110] = 280
    measurements.outline_under_epithelium(labels, lines, 5)
    rows, columns = np.nonzero(labels)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (283, 299, 100, 109)
