"""Selection of the fastest strategy that summarizes a long column. All give the same result."""

from functools import cached_property

import numpy as np

from cutwise.aliases import Array
from cutwise.backends.kernels import assign_bin_indices
from cutwise.engines.memory.grid import Grid
from cutwise.engines.memory.hashing import (
    MAX_HASHED_KEYS,
    FactorizedRows,
    factorize_rows,
    get_max_preferred_count,
)
from cutwise.engines.memory.kernels import is_ascending
from cutwise.engines.memory.presorted import summarize_sorted_at_ranks
from cutwise.engines.memory.rows import Rows
from cutwise.engines.memory.sampling import KeySample
from cutwise.engines.memory.sorting import count_runs, summarize, summarize_around_mode
from cutwise.records.summary import Summary

_MIN_ROWS_PER_HASHED_KEY = 4
_MIN_MODE_SHARE = 0.8  # above which the other rows are faster to sort than a grid is to build
_MIN_REGULAR_SHARE = 0.15  # below which the regular rows are faster to sort than a grid is to build


class LongColumn:
    """The rows of a long column, of which as few as possible are sorted or copied."""

    def __init__(self, rows: Rows, allows_grid: bool) -> None:
        self._rows, self._allows_grid = rows, allows_grid
        self._is_sorted = rows.excluded_mask is None and is_ascending(rows.keys)
        self._min_distinct_count = 0
        self._summary: Summary | None = None
        self._factorized: FactorizedRows | None = None
        if not self._is_sorted and rows.target_data.is_empty:
            for mode in self._sample.find_frequent_values(_MIN_MODE_SHARE):
                self._summary = summarize_around_mode(rows, mode)

    @cached_property
    def _sample(self) -> KeySample:
        return KeySample.from_rows(self._rows)

    @cached_property
    def _grid(self) -> Grid | None:
        is_faster = self._allows_grid and not self._is_sorted and self._summary is None
        if is_faster and self._sample.regular_share >= _MIN_REGULAR_SHARE:
            return Grid(self._rows, self._sample)
        return None

    def count_rows(self) -> int:
        """Return the number of regular rows, from the totals if the strategy is settled."""
        if self._is_sorted:
            return len(self._rows.keys)
        if self._rows.target_data.is_empty:
            if self._summary is not None:
                return int(self._summary.ranks[-1])
            if self._min_distinct_count and self._grid:
                return int(self._grid.weight)
        return self._rows.count_regular()

    def summarize(self) -> Summary:
        """Return the full summary."""
        if (summary := self.summarize_without_sorting()) is not None:
            return summary
        keys, target_data = self._rows.regular
        is_sorted = self._is_sorted if keys is self._rows.keys else is_ascending(keys)
        return summarize(keys, target_data, self._rows.center, is_sorted)

    def summarize_without_sorting(self) -> Summary | None:
        """Return the full summary if the column has few enough distinct values to hash."""
        if not self._is_sorted:
            self._try_hashing(get_max_preferred_count(len(self._rows.keys)))
        return self._summary

    def has_more_values_than(self, count: int) -> bool:
        """Return True if there are over `count` distinct values, and that is fast to prove."""
        keys = self._rows.keys
        if self._summary is not None or self._min_distinct_count > count:
            return self._min_distinct_count > count
        if self._is_sorted:
            strides = len(keys) // (4 * count + 1) + 1, 1
            return any(self._prove_more_than(count, count_runs(keys[::step])) for step in strides)
        if self._prove_more_than(count, len(self._sample.values)):
            return True
        # Without a summary, a method needs the grid next, so this proof costs nothing.
        is_likely = count < min(self._sample.estimate_distinct_count() / 1.5, MAX_HASHED_KEYS)
        grid = self._grid if is_likely and not self._sample.is_mostly_tied else None
        if grid and self._prove_more_than(count, grid.nonempty_count):
            return True
        self._try_hashing(count + count // 8)  # the margin is for columns such as 0 to 10,000
        if self._summary is None and self._min_distinct_count <= count <= len(keys) // 2:
            prefix, _ = self._rows.take(slice(count + count // 4)).regular
            return self._prove_more_than(count, len(np.unique(prefix)))
        return self._min_distinct_count > count

    def summarize_at_ranks(self, ranks: Array) -> Summary | None:
        """Return a summary that is exact at `ranks`, or None if the full one is faster to build."""
        if not self._is_sorted and self._sample.is_mostly_tied:
            self.summarize_without_sorting()
        if self._summary is not None:
            return None
        if self._is_sorted and self._rows.target_data.has_only_counts:
            return summarize_sorted_at_ranks(self._rows.keys, self._rows.target_data, ranks)
        return self._grid.summarize_at_ranks(ranks) if self._grid else None

    def assign_bin_indices(self, thresholds: Array, nan_index: int, dtype: np.dtype) -> Array:
        """Equivalent of `assign_bin_indices` for the regular and NaN rows.

        If a summary left a short code for each row, a table of the codes replaces the search.
        """
        if coded_rows := self._factorized or vars(self).get("_grid"):
            return coded_rows.assign_bin_indices(thresholds, nan_index, dtype)
        return assign_bin_indices(self._rows.keys, thresholds, nan_index, dtype)

    def _prove_more_than(self, count: int, min_distinct_count: int) -> bool:
        self._min_distinct_count = max(self._min_distinct_count, min_distinct_count)
        return self._min_distinct_count > count

    def _try_hashing(self, max_count: int) -> None:
        """Set `_summary` by hashing, or else record that there are over `max_count` values."""
        max_count = min(
            max_count, MAX_HASHED_KEYS, len(self._rows.keys) // _MIN_ROWS_PER_HASHED_KEY
        )
        if self._summary is None and max_count >= self._min_distinct_count:
            self._factorized = factorize_rows(self._rows, max_count)
            if self._factorized:
                self._summary = self._factorized.summary
            else:
                self._min_distinct_count = max_count + 1
