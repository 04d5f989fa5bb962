"""Hashing and rank selection give the summary that `np.unique` gives, on any distribution."""

import numpy as np
import pytest

from cutwise import parallel
from cutwise.engines.memory import grid, source
from cutwise.inputs.dispatch import read_column
from cutwise.inputs.target import TargetData
from cutwise.records.summary import Summary

ROW_COUNT = 20_003
MAX_FLOAT = np.finfo(np.float64).max
DISTRIBUTIONS = {
    "cauchy": lambda rng: rng.standard_cauchy(ROW_COUNT),
    "offset pareto": lambda rng: 1.7e9 + rng.pareto(0.5, ROW_COUNT),
    "cents float32": lambda rng: rng.lognormal(3, 1, ROW_COUNT).round(2).astype(np.float32),
    "both zeros": lambda rng: rng.normal(size=ROW_COUNT) * (rng.random(ROW_COUNT) < 0.1),
    "two pivots": lambda rng: rng.normal(size=ROW_COUNT).clip(-1, 0.5),
    "zipf": lambda rng: rng.zipf(1.2, ROW_COUNT),
    "distant clusters": lambda rng: rng.normal(rng.integers(2, size=ROW_COUNT) * 1e9),
    "ascending with NaN": lambda rng: np.where(
        rng.random(ROW_COUNT) < 0.001, np.nan, np.arange(ROW_COUNT) // 3
    ),
    "ascending": lambda rng: np.arange(ROW_COUNT) // 3,
    "NaN payloads among ties": lambda rng: mix_in_nans(rng, rng.integers(50, size=ROW_COUNT) / 2),
    "NaN payloads": lambda rng: mix_in_nans(rng, rng.normal(size=ROW_COUNT)),
    "constant": lambda rng: np.full(ROW_COUNT, -0.0),
    "int32 extremes": lambda rng: (
        (rng.standard_cauchy(ROW_COUNT) * 1e9).clip(-(2**31), 2**31 - 1).astype(np.int32)
    ),
    "equal as floats": lambda rng: 2**62 + rng.integers(300, size=ROW_COUNT),
    "subnormal": lambda rng: rng.integers(-999, 999, ROW_COUNT) * 5e-324,
    "overflowing distances": lambda rng: np.where(
        rng.random(ROW_COUNT) < 0.5,
        rng.choice([-np.inf, -MAX_FLOAT, MAX_FLOAT, np.inf, np.nan], ROW_COUNT),
        rng.normal(9e299, 1e297, ROW_COUNT),
    ),
}


def mix_in_nans(rng, x):
    """Replace a tenth of `x` by NaNs of both signs and many bit patterns."""
    bits = rng.integers(2**64, size=len(x), dtype=np.uint64) | np.uint64(0x7FF8_0000_0000_0000)
    return np.where(rng.random(len(x)) < 0.1, bits.view(np.float64), x)


def assert_summaries_equal(actual, expected):
    for name in "low", "high", "running":
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))
    assert actual.low.dtype != np.int32


@pytest.fixture(autouse=True)
def use_fast_paths(monkeypatch):
    monkeypatch.setattr(source, "_MIN_ROWS_FOR_FAST_PATH", 1_000)
    monkeypatch.setattr(grid, "_MIN_ROWS_TO_HASH", 5_000)
    monkeypatch.setattr(grid, "_MIN_ROWS_FOR_LOOKUP", 0)
    monkeypatch.setattr(parallel, "_MIN_ROWS_PER_THREAD", 5_000)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")


@pytest.mark.parametrize("excluded_share", [None, 0.3, 0.95])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_memory_source_matches_unique(name, is_weighted, excluded_share):
    rng = np.random.default_rng(0)
    x = DISTRIBUTIONS[name](rng)
    weights = rng.integers(1, 5, ROW_COUNT).astype(np.float64) if is_weighted else None
    excluded_mask = excluded_share and rng.random(ROW_COUNT) < excluded_share
    is_included = np.ones(ROW_COUNT, bool) if excluded_mask is None else ~excluded_mask
    is_regular = (x == x) & is_included
    keys, codes = np.unique(x[is_regular], return_inverse=True)
    totals = np.bincount(codes, weights[is_regular] if is_weighted else None)
    expected = Summary.from_totals(keys, keys, totals[:, None], None)
    finite_keys = keys[np.isfinite(keys)]

    def make_source():
        return source.MemorySource(read_column(x), TargetData(weights=weights), excluded_mask)

    def assert_source_matches(memory_source):
        assert memory_source.weight == totals.sum()
        assert memory_source.extent.tolist() == [finite_keys[0], finite_keys[-1]]
        for count in 0, 1, 19, 300:
            thresholds = np.sort(rng.choice(keys, count))
            thresholds = thresholds.astype(np.int64) if x.dtype.kind == "i" else thresholds
            indices = memory_source.assign_bin_indices(thresholds, count + 1, np.dtype("u2"))
            expected_indices = np.where(x == x, thresholds.searchsorted(x, "right"), count + 1)
            np.testing.assert_array_equal(indices[is_included], expected_indices[is_included])

    assert_source_matches(make_source())
    grid_source = make_source()
    for rank_count in 1, 19, 3_000, 19:
        ranks = rng.uniform(-0.01, 1.01, rank_count) * totals.sum()
        assert_summaries_equal(grid_source.at(ranks), expected.at(ranks))
    assert_source_matches(grid_source)
    assert_summaries_equal(make_source().summary, expected)
    full_source = make_source()
    assert_summaries_equal(full_source.get_summary_within(len(keys)), expected)
    assert_source_matches(full_source)
    for max_cells in len(keys) - 1, len(keys) // 20:
        partial_source = make_source()
        assert partial_source.get_summary_within(max_cells) is None
        assert_source_matches(partial_source)


@pytest.mark.parametrize("is_masked", [False, True])
def test_column_without_regular_rows_is_empty(is_masked):
    x = np.arange(ROW_COUNT, dtype=np.float64) if is_masked else np.full(ROW_COUNT, np.nan)
    excluded_mask = np.ones(ROW_COUNT, bool) if is_masked else None
    memory_source = source.MemorySource(read_column(x), TargetData(), excluded_mask)
    assert (memory_source.is_empty, memory_source.weight, memory_source.extent) == (True, 0, None)
    assert len(memory_source.summary) == 0


def test_grid_assigns_thresholds_beyond_int32():
    x = np.random.default_rng(0).integers(-(2**31), 2**31, ROW_COUNT).astype(np.int32)
    memory_source = source.MemorySource(read_column(x), TargetData(), None)
    memory_source.at(np.array([100.0]))
    thresholds = np.array([-(2**40), 0, 2**32 + 5])
    indices = memory_source.assign_bin_indices(thresholds, 4, np.dtype("u1"))
    np.testing.assert_array_equal(indices, thresholds.searchsorted(x, "right"))
