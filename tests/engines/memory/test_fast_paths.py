"""The fast paths that summarize long columns give the same results as sorting."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cutwise as cw
from cutwise import parallel
from cutwise.engines.memory import sorting, source
from cutwise.engines.memory.rows import Rows
from cutwise.errors import InputError
from cutwise.inputs.target import TargetData

ROW_COUNT = 330_000
random = np.random.default_rng(0)
NORMAL = random.normal(size=ROW_COUNT)
COLUMNS = {
    "sorted": np.sort(NORMAL),
    "sorted ties": np.sort(np.round(NORMAL, 3)),
    "sorted except the last": np.append(np.sort(NORMAL)[:-1], 0),
    "ties and both zeros": np.round(NORMAL, 1),
    "ties and rare values": np.where(
        random.random(ROW_COUNT) < 0.03, NORMAL, np.round(NORMAL * 50)
    ),
    "float32 ties": np.round(NORMAL, 2).astype(np.float32),
    "large integers": 2**60 + (NORMAL * 100).astype(np.int64),
    "spike and missing values": np.select(
        [NORMAL > 0.5, NORMAL < -2.5, NORMAL < -2], [0, np.inf, np.nan], NORMAL
    ),
}
EVENTS = random.random(ROW_COUNT) < 1 / (1 + np.exp(-NORMAL))
TARGET_CASES = {
    "plain": (None, None, ["equal_frequency", "quantiles"]),
    "weights": (None, random.integers(1, 4, ROW_COUNT), ["equal_frequency"]),
    "events": (EVENTS, None, ["optimal", "auto"]),
    "numbers": (NORMAL + EVENTS, None, ["auto"]),
}


@pytest.mark.parametrize("target_case", TARGET_CASES)
@pytest.mark.parametrize("name", COLUMNS)
def test_fast_path_matches_sorting(name, target_case, monkeypatch):
    x, (y, weights, methods) = COLUMNS[name], TARGET_CASES[target_case]
    fast_path_bins = [cw.fit(x, y, method, weights=weights) for method in methods]
    monkeypatch.setattr(source, "_MIN_ROWS_FOR_FAST_PATH", np.inf)
    assert fast_path_bins == [cw.fit(x, y, method, weights=weights) for method in methods]
    cuts = np.array(fast_path_bins[0].cuts, x.dtype)
    expected = np.where(x == x, np.searchsorted(cuts, x, side="right"), len(cuts) + 1)
    assert np.array_equal(fast_path_bins[0].transform(x), expected)
    assert fast_path_bins[0].record.extent == pytest.approx((np.nanmin(x), x[np.isfinite(x)].max()))


NTILE_COLUMNS = {
    **{name: x[~np.isnan(x)][:20_000] for name, x in COLUMNS.items()},
    "close floats between far ones": np.append(1 + NORMAL[:5000] * 1e-14, [-np.inf, 1e300]),
    "close integers between far ones": np.append(random.integers(99, size=5000), [-(2**63), 2**62]),
}


@pytest.mark.parametrize("x", NTILE_COLUMNS.values(), ids=NTILE_COLUMNS)
def test_ntile_ranks_long_columns_stably(x):
    assert np.array_equal(np.argsort(cw.ntile(x, len(x))), np.argsort(x, kind="stable"))


@pytest.mark.parametrize("zero_share", [0, 0.4])
def test_equal_frequency_breaks_ties_independently_of_row_order(zero_share):
    rng = np.random.default_rng(1)
    x = NORMAL * (rng.random(ROW_COUNT) >= zero_share)
    weights, method = rng.integers(1, 4, ROW_COUNT), cw.EqualFrequency(200)
    expected = cw.fit(x, method=method, weights=weights, weight_type="frequency").cuts
    for order in slice(None), np.argsort(x):
        assert cw.fit(x[order], method=method, weights=0.1 * weights[order]).cuts == expected


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4"])
@pytest.mark.parametrize("order", ["random", "ascending", "descending"])
@pytest.mark.parametrize("scale", [1, 2**24, 2**40])
def test_summary_around_mode_equals_unique(dtype, order, scale, monkeypatch):
    monkeypatch.setattr(parallel, "_MIN_ROWS_PER_THREAD", 5_000)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    rng = np.random.default_rng(0)
    keys = (rng.integers(-200, 100, 30_000) * (rng.random(30_000) < 0.7) * scale).astype(dtype)
    keys = {"random": keys, "ascending": np.sort(keys), "descending": np.sort(keys)[::-1]}[order]
    original = keys.copy()
    values, counts = np.unique(keys, return_counts=True)
    for mode in keys.min(), keys.dtype.type(0), keys.max():
        summary = sorting.summarize_around_mode(Rows(keys, TargetData(), None, 0), mode)
        np.testing.assert_array_equal(summary.low, values)
        np.testing.assert_array_equal(summary.weights, counts)
    np.testing.assert_array_equal(keys, original)


@pytest.mark.parametrize("tie_share", [0.2, 0.9])
def test_equal_frequency_with_heavy_tie_equals_sorted_and_weighted_fits(tie_share):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200_000) * (rng.random(200_000) > tie_share)
    method = cw.EqualFrequency(20)
    expected = cw.fit(x, method=method, weights=np.ones(len(x))).cuts
    assert cw.fit(x, method=method).cuts == cw.fit(np.sort(x), method=method).cuts == expected


@pytest.mark.parametrize("method", ["mdlp", "entropy", "caim", "ameva"])
def test_sparse_methods_ignore_limit_on_class_totals(method, monkeypatch):
    monkeypatch.setattr(sorting, "MAX_CLASS_TOTALS", 10_000)
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=2000), rng.integers(40, size=2000).astype(str)
    assert cw.fit(x, y, method, task="multiclass").record.totals.sum() == 2000
    with pytest.raises(InputError, match="2,000 distinct values by 40 classes"):
        cw.fit(x, y, "chimerge", task="multiclass")


@pytest.mark.parametrize("last_value", [1.0, np.nan])
def test_long_transform_reroutes_reserved_indices(last_value):
    bins = cw.fit([-1.0, 1.0, 2.0, np.nan], method=[0], missing=0)
    x = np.append(NORMAL, last_value)
    np.testing.assert_array_equal(bins.transform(x), x >= 0)


def make_nullable_columns(x, null_mask):
    """Return `x` in each container with a null mask. The values under the mask stay in place."""
    arrow_array = pa.array(x, mask=null_mask)
    masked_type = pd.arrays.FloatingArray if x.dtype.kind == "f" else pd.arrays.IntegerArray
    pandas_series = pd.Series(masked_type(x, null_mask))
    return np.ma.array(x, mask=null_mask), pandas_series, arrow_array, pl.Series(arrow_array)


@pytest.mark.parametrize("row_count", [300, 60_000])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
@pytest.mark.parametrize("zero_share", [0, 0.3, 0.9])
@pytest.mark.parametrize("scale", [10, 10**6])
def test_values_under_null_mask_affect_no_result(row_count, dtype, zero_share, scale):
    rng = np.random.default_rng(2)
    x = (rng.normal(size=row_count) * scale).round() * (rng.random(row_count) >= zero_share)
    x[rng.random(row_count) < 0.03] = -999
    y, null_mask = rng.random(row_count) < 0.2 + 0.3 * (x > 0), rng.random(row_count) < 0.2
    hidden_values = rng.choice([0, -999, 2**30] if dtype == "i4" else [0, np.inf, 1e30], row_count)
    x = np.where(null_mask, hidden_values, x).astype(dtype)
    values = [None if is_null else value for value, is_null in zip(x, null_mask, strict=True)]
    clean_column = pa.array(values, pa.from_numpy_dtype(x.dtype))
    for method, options in [
        ("equal_frequency", {}),
        ("equal_width", {}),
        ("equal_frequency", {"special": [-999], "closed": "right"}),
        ("mdlp", {"y": y}),
    ]:
        expected = cw.fit(clean_column, method=method, **options)
        indices = np.asarray(expected.transform(clean_column))
        assert np.array_equal(indices == expected.n_bins, null_mask)
        counts = np.bincount(indices, minlength=expected.record.n_codes)
        assert np.array_equal(expected.table()["count"], counts)
        for column in make_nullable_columns(x, null_mask):
            assert cw.fit(column, method=method, **options) == expected
            assert np.array_equal(cw.cut(column, method, output="index", **options), indices)


@settings(max_examples=60)
@given(
    values=st.lists(st.floats(), min_size=1, max_size=12),
    spread=st.sampled_from([0, 1e-300, 1e-9, 1, 1e300]),
    tied_share=st.sampled_from([0, 0.1, 0.5, 0.95]),
    bin_count=st.integers(1, 300),
)
def test_long_column_counts_and_indices_match_sorting(values, spread, tied_share, bin_count):
    rng = np.random.default_rng(0)
    x = rng.choice(values, 45_000)
    with np.errstate(all="ignore"):
        x = np.where(rng.random(len(x)) < tied_share, x, x + rng.normal(size=len(x)) * spread)
    method = cw.EqualFrequency(bin_count)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(source, "_MIN_ROWS_FOR_FAST_PATH", np.inf)
        expected = cw.fit(x, method=method)
    indices = expected.transform(x)
    assert cw.fit(x, method=method) == expected
    assert np.array_equal(cw.cut(x, method, output="index"), indices)
    assert np.array_equal(
        expected.record.counts, np.bincount(indices, minlength=expected.record.n_codes)
    )
