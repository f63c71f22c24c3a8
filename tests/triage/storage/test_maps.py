from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from triage import storage

ODD = st.sampled_from([np.nan, -np.nan, np.inf, -np.inf])


@given(
    maps=arrays(np.float16, (3, 2, 2), elements=st.floats(-8, 8, width=16) | ODD),
    cold=st.sampled_from([-2.0, 0.0, 3.0]),
)
def test_a_map_keeps_every_value_that_can_be_shown(maps, cold):
    score = SimpleNamespace(scan_id=0, model=SimpleNamespace(digest="any", map_cold=cold))
    storage.save_maps(score, maps)
    stored = storage.load_stack(storage.maps_name(score))
    storage.delete(storage.maps_name(score))
    assert np.array_equal(stored, np.where(maps < cold, -np.inf, maps), equal_nan=True)
