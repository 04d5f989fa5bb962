"""The compiled searches agree with `np.searchsorted`."""

import numpy as np
import pytest

from cutwise.backends.kernels import assign_bin_indices


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.int32])
@pytest.mark.parametrize("power", [1, 1.02, 3])
@pytest.mark.parametrize("threshold_count", [0, 1, 5, 19, 22, 64, 300])
def test_assign_bin_indices_matches_searchsorted(threshold_count, power, dtype):
    rng = np.random.default_rng(0)
    thresholds = (np.linspace(0, 1, threshold_count) ** power * 1e6 - 1234.5).astype(dtype)
    if is_float := np.issubdtype(dtype, np.floating):
        edge_keys = [np.nextafter(thresholds, dtype(-np.inf)), [np.nan, np.inf, -np.inf]]
    else:
        edge_keys = [thresholds - 1, [np.iinfo(dtype).min, np.iinfo(dtype).max]]
        thresholds = thresholds.astype(np.int64)
    parts = [rng.uniform(-1e5, 2e6, 5_000), thresholds, *edge_keys]
    keys = np.concatenate([np.asarray(part).astype(dtype) for part in parts])
    if not is_float and power == 3:
        thresholds = np.concatenate([[-(2**40)], thresholds, [2**40]])
    for ordered_keys in keys, np.sort(keys):
        expected = np.searchsorted(thresholds, ordered_keys, "right")
        expected[ordered_keys != ordered_keys] = 999
        actual = assign_bin_indices(ordered_keys, thresholds, 999, np.dtype(np.uint16))
        np.testing.assert_array_equal(actual, expected)
