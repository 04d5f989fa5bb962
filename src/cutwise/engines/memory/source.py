"""The in-memory `Source`, which builds a full or a partial summary on demand."""

import math
from functools import cached_property

import numpy as np

from cutwise.aliases import Array
from cutwise.backends.kernels import assign_bin_indices
from cutwise.engines.memory.kernels import aggregate_totals
from cutwise.engines.memory.long_column import LongColumn
from cutwise.engines.memory.rows import Rows
from cutwise.engines.memory.sorting import sort_with_indices, summarize
from cutwise.inputs.column import OrderedColumn
from cutwise.inputs.scale import INTEGER_SCALE, RankScale
from cutwise.inputs.target import TargetData
from cutwise.jit import should_postpone_fitting
from cutwise.records.bin_index import BinIndexLayout
from cutwise.records.sparse_summary import SparseSummary
from cutwise.records.summary import Source, Summary

_MIN_ROWS_FOR_FAST_PATH = 40_000
_MAX_CLASSES_FOR_DENSE_TOTALS = 16
_PREFIX_SIZE = 256


def compute_target_center(target_data: TargetData) -> float:
    """Return the weighted mean of a regression target, which summaries subtract; otherwise 0."""
    target, values = target_data.target, target_data.numeric_values
    if values is None or target is None or target.task != "regression":
        return 0.0
    return float(np.average(values, None, target_data.weights))


class MemorySource(Source):
    """An ordered column and its target data. Sorting is deferred until a method requires it.

    `excluded_mask` marks the null and special rows.
    """

    def __init__(
        self,
        column: OrderedColumn,
        target_data: TargetData,
        excluded_mask: Array | None,
        exposure_unit: float = 1.0,
    ) -> None:
        self.scale, self.target = column.scale, target_data.target
        self.total_weight = _sum_weights(column.keys, target_data)
        self.exposure_unit = exposure_unit
        self._rows = Rows(
            column.keys, target_data, excluded_mask, compute_target_center(target_data)
        )
        self._is_long = len(column.keys) >= _MIN_ROWS_FOR_FAST_PATH and not (
            target_data.is_empty and should_postpone_fitting(len(column.keys))
        )
        self._long_column: LongColumn | None = None  # set by `_get_long_column`
        self._summary: Summary | None = None
        self._coarse_summary: Summary | None = None  # the last result of `at`

    def _get_long_column(self) -> LongColumn:
        if self._long_column is None:
            # Supervised methods query several times, so one full sort is faster below this size.
            allows_grid = not self.target or len(self._rows.keys) >= 8 * _MIN_ROWS_FOR_FAST_PATH
            self._long_column = LongColumn(self._rows, allows_grid)
        return self._long_column

    @property
    def summary(self) -> Summary:
        if self._summary is None and self._is_long:
            self._summary = _widen_keys(self._get_long_column().summarize())
        elif self._summary is None:
            self._summary = _widen_keys(summarize(*self._rows.regular, self._rows.center))
        return self._summary

    @cached_property
    def sparse_summary(self) -> SparseSummary:
        assert self.target is not None
        may_hash = self._is_long and len(self.target.classes) <= _MAX_CLASSES_FOR_DENSE_TOTALS
        if self._summary or (may_hash and self._get_long_column().summarize_without_sorting()):
            return super().sparse_summary
        keys, target_data = self._rows.regular
        order, keys = sort_with_indices(keys)
        rows = target_data.take(order)
        assert rows.class_indices is not None
        return SparseSummary.from_sorted_rows(keys, rows.class_indices, rows.weights, self.target)

    @cached_property
    def all_totals(self) -> Array:
        rows = self._rows
        if rows.excluded_mask is None and rows.count_regular() == len(rows.keys):
            return np.asarray((self._coarse_summary or self.summary).running[-1])
        codes = np.zeros(len(rows.keys), np.uint8)
        return np.asarray(aggregate_totals(codes, 1, rows.target_data, rows.center)[0])

    @property
    def is_empty(self) -> bool:
        if not self._is_long:
            return not len(self._rows.regular[0])
        return not (len(self._get_prefix_keys()) or self._rows.count_regular())

    @cached_property
    def weight(self) -> float:
        if self._rows.target_data.weights is not None or not self._is_long:
            return _sum_weights(*self._rows.regular)
        if self._long_column:
            return float(self._long_column.count_rows())
        return float(self._rows.count_regular())

    @property
    def finite_weight(self) -> float:
        return _sum_weights(*self._rows.finite)

    def get_finite_rows(self) -> tuple[Array, Array | None] | None:
        keys, target_data = self._rows.finite
        return None if isinstance(self.scale, RankScale) else (keys, target_data.weights)

    @cached_property
    def extent(self) -> Array | None:
        summary = self.cached_summary
        bounds = (summary.low[0], summary.high[-1]) if summary else None
        if not (bounds and math.isfinite(bounds[0]) and math.isfinite(bounds[1])):
            bounds = self._rows.find_extent()
        dtype = self._rows.keys.dtype
        return (
            None if bounds is None else np.array(bounds, np.int64 if dtype.kind == "i" else dtype)
        )

    @property
    def is_integral(self) -> bool:
        if self._summary is not None:
            return self.scale.is_integral(self._summary.low)
        if self.scale == INTEGER_SCALE:
            return True
        is_possible = not self._is_long or self.scale.is_integral(self._get_prefix_keys())
        return is_possible and self.scale.is_integral(self._rows.regular[0])

    def _get_prefix_keys(self) -> Array:
        """Return the first regular keys, which often answer a question without a pass over all."""
        return self._rows.take(slice(_PREFIX_SIZE)).regular[0]

    def get_summary_within(self, max_cells: int) -> Summary | None:
        may_prove = self._is_long and self._summary is None and len(self._rows.keys) > max_cells
        if may_prove and self._get_long_column().has_more_values_than(max_cells):
            return None
        return super().get_summary_within(max_cells)

    def at(self, ranks: Array) -> Summary:
        partial_summary = None
        if self._summary is None and "sparse_summary" in vars(self):
            partial_summary = self.sparse_summary.at(ranks)
        elif self._summary is None and self._is_long:
            partial_summary = self._get_long_column().summarize_at_ranks(ranks)
        self._coarse_summary = _widen_keys((partial_summary or self.summary).at(ranks))
        return self._coarse_summary

    @property
    def cached_summary(self) -> Summary | None:
        """The full summary if a method has requested it, or else the last coarse one."""
        return self._summary or self._coarse_summary

    def count_bins(self, thresholds: Array, layout: BinIndexLayout) -> Array | None:
        """Return the totals at each index, if a summary has a position at each of `thresholds`.

        Every irregular row counts as missing.
        """
        summary = self.cached_summary or self.summary
        positions = summary.low.searchsorted(thresholds)
        if np.count_nonzero(positions != summary.high.searchsorted(thresholds)):
            return None
        running = summary.running[np.concatenate([[0], positions, [len(summary)]])]
        totals = np.zeros((layout.n_codes, running.shape[1]))
        totals[: len(running) - 1] = running[1:] - running[:-1]
        if summary.ranks[-1] < self.total_weight:
            totals[layout.missing] = self.all_totals - running[-1]
        return totals

    def assign_bin_indices(self, thresholds: Array, nan_index: int, dtype: np.dtype) -> Array:
        """Equivalent of `assign_bin_indices` on the keys, except for the excluded rows."""
        if self._long_column:
            return self._long_column.assign_bin_indices(thresholds, nan_index, dtype)
        return assign_bin_indices(self._rows.keys, thresholds, nan_index, dtype)


def _widen_keys(summary: Summary) -> Summary:
    """Return `summary` with int32 keys as int64, on which methods may do arithmetic."""
    if summary.low.itemsize == 8 or summary.low.dtype.kind == "f":
        return summary
    low = summary.low.astype(np.int64)
    high = low if summary.high is summary.low else summary.high.astype(np.int64)
    return Summary(low, high, summary.running, summary.target)


def _sum_weights(keys: Array, target_data: TargetData) -> float:
    return float(len(keys) if target_data.weights is None else target_data.weights.sum())
