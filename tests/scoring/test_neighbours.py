import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from scoring.neighbours import MAX_DISCOUNT, discounts, repeats

profiles = arrays(
    np.float32, st.tuples(st.integers(1, 12), st.just(8)), elements=st.integers(-9, 9)
)
gaps = st.floats(0.01, 0.4)


def plain(profiles, gap, untrusted=()):
    trusted = ~np.isin(np.arange(len(profiles)), untrusted)
    return discounts(profiles, trusted, np.zeros(len(profiles), bool), gap)


def lone_finding():
    found = np.full((5, 20), -6, np.float32)
    found[2, 10] = 2
    return found


def test_a_lone_finding_is_doubted_in_a_dense_scan_and_counts_in_a_sparse_one():
    assert plain(lone_finding(), 0.023).tolist() == [0, 0, MAX_DISCOUNT, 0, 0]
    assert not plain(lone_finding(), 0.25).any()


def test_only_a_neighbour_at_the_same_place_supports_a_finding():
    near, far = lone_finding(), lone_finding()
    near[3, 12], far[3, 16] = 2, 2
    assert plain(near, 0.023)[2] == 0
    assert plain(far, 0.023)[2] == MAX_DISCOUNT


def test_an_unreadable_neighbour_does_not_count_against_a_finding():
    assert plain(lone_finding(), 0.023, untrusted=[1])[2] == 0


@given(profiles, gaps, st.integers(2, 6))
def test_repeating_slices_changes_nothing(profiles, gap, times):
    repeated = np.arange(len(profiles) * times) % times > 0
    again = discounts(profiles.repeat(times, 0), np.ones_like(repeated), repeated, gap / times)
    np.testing.assert_allclose(again, plain(profiles, gap).repeat(times), atol=1e-5)
    assert 0 <= again.min() <= again.max() <= MAX_DISCOUNT


def test_only_exact_copies_are_repeats():
    pixels = np.zeros((4, 9, 9), np.uint8)
    pixels[2:, 0, 0] = 1
    assert repeats(pixels).tolist() == [False, True, False, True]
