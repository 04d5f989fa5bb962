"""Summaries that are exact only at requested ranks, so that most rows need no sorting."""

from functools import reduce

import numpy as np

from cutwise.aliases import Array
from cutwise.backends.kernels import assign_bin_indices, gather_values
from cutwise.engines.memory.grid_layout import GridLayout
from cutwise.engines.memory.hashing import factorize_rows, get_max_preferred_count
from cutwise.engines.memory.kernels import (
    accumulate_in_place,
    aggregate_totals,
    map_summable_blocks,
)
from cutwise.engines.memory.rows import Rows
from cutwise.engines.memory.sampling import KeySample
from cutwise.engines.memory.sorting import summarize
from cutwise.inputs.target import get_totals_width, get_weights
from cutwise.jit import kernel
from cutwise.parallel import parallel_map_blocks
from cutwise.records.summary import Summary

_MAX_CELLS = 2**15  # with the pivots' cells, an index must fit in 16 bits
_MIN_CELLS = 2**12
_MIN_ROWS_PER_CELL = 24
_MIN_ROWS_TO_HASH = 40_000
_MIN_ROWS_FOR_LOOKUP = 300_000  # fewer are searched in less time than a table takes to build
_GROUP_SIZE = 8  # rows that one test can skip
_MIN_FREQUENT_SHARE = 0.4  # of the rows in one cell, above which its counter is a bottleneck
_MAX_SPARSE_SHARE = 0.025  # of selected rows, up to which most groups have none
_MAX_SEARCHED_SHARE = 0.03  # of rows that are faster to select than all are to search


class Grid:
    """A histogram of the rows, so that only the cells at requested ranks need sorting.

    A cell is *resolved* once its distinct keys and their totals are known. No row is sorted twice,
    so any series of queries costs at most one sort, and a scan of the cell indices for each query.
    """

    def __init__(self, rows: Rows, sample: KeySample) -> None:
        self._rows, target_data = rows, rows.target_data
        max_cells = max(_MAX_CELLS // get_totals_width(target_data.target), _MIN_CELLS)
        cell_count = min(len(rows.keys) // _MIN_ROWS_PER_CELL, max_cells)
        self._layout = layout = GridLayout(sample, cell_count)
        self._cell_indices = np.empty(len(rows.keys), np.uint16)
        is_skewed = sample.max_share > _MIN_FREQUENT_SHARE

        def aggregate_block(block_rows: slice) -> Array:
            block, cells = rows.take(block_rows), self._cell_indices[block_rows]
            layout.assign_cells(block.keys, block.excluded_mask, cells)
            return aggregate_totals(
                cells, layout.cell_count, block.target_data, rows.center, is_skewed
            )

        totals = reduce(np.add, map_summable_blocks(aggregate_block, target_data, len(rows.keys)))
        self._weights = get_weights(totals[: layout.regular_cell_count], target_data.target)
        (self._nonempty_cells,) = (self._weights > 0).nonzero()
        self._running = np.empty((len(self._nonempty_cells) + 1, totals.shape[1]))
        self._running[0] = 0
        totals.take(self._nonempty_cells, 0, self._running[1:], "clip")
        accumulate_in_place(self._running)
        self._end_ranks = np.ascontiguousarray(get_weights(self._running[1:], target_data.target))

        # For each cell, the range of `_resolved_keys` that it holds; empty until it is resolved.
        self._spans = np.zeros((layout.cell_count, 2), np.int32)
        self._resolved_keys = layout.pivots
        self._inner_running = np.zeros((len(layout.pivots), totals.shape[1]))
        if len(layout.pivots):
            spans = np.add.outer(np.arange(len(layout.pivots)), (0, 1))
            self._spans[layout.assign_cells(layout.pivots)] = spans

    @property
    def weight(self) -> float:
        """The weight of the regular rows."""
        return float(self._end_ranks[-1])

    @property
    def nonempty_count(self) -> int:
        """The number of cells that have rows, which is at most that of distinct keys."""
        return len(self._nonempty_cells)

    def summarize_at_ranks(self, ranks: Array) -> Summary:
        """Return a summary that is exact at the values with these `ranks`, and their neighbors."""
        rank_cells, last = self._end_ranks.searchsorted(ranks), len(self._nonempty_cells) - 1
        is_selected = np.zeros(last + 1, bool)
        is_selected.put(
            np.concatenate([rank_cells - 1, rank_cells, rank_cells + 1, [0, last]]), True, "clip"
        )
        (selected,) = is_selected.nonzero()
        cells = self._nonempty_cells[selected]
        if len(unresolved_cells := cells[self._spans[cells, 1] == 0]):
            self._resolve_cells(unresolved_cells)
        spans = self._spans.take(cells, 0)
        keys = np.empty(int((spans[:, 1] - spans[:, 0]).sum()), self._rows.keys.dtype)
        running = np.empty((len(keys) + 1, self._running.shape[1]))
        cell_running = self._running.take(selected, 0)
        _join_cells(spans, cell_running, self._resolved_keys, self._inner_running, keys, running)
        running[-1] = self._running[-1]
        return Summary(keys, keys, running, self._rows.target_data.target)

    def assign_bin_indices(self, thresholds: Array, nan_index: int, dtype: np.dtype) -> Array:
        """Equivalent of `assign_bin_indices`, except for the excluded rows.

        Only the rows that share a cell with a threshold are searched. `nan_index + 1` marks them.
        """
        layout, keys = self._layout, self._rows.keys
        if len(keys) < _MIN_ROWS_FOR_LOOKUP:
            return assign_bin_indices(keys, thresholds, nan_index, dtype)
        threshold_keys = thresholds.astype(keys.dtype)  # may overflow int32
        cells = layout.assign_cells(threshold_keys)
        shared_cells = cells[~np.isin(thresholds, layout.pivots)]
        is_faster = self._weights[shared_cells].sum() <= _MAX_SEARCHED_SHARE * self.weight
        if not (is_faster and np.array_equal(threshold_keys, thresholds)):
            return assign_bin_indices(keys, thresholds, nan_index, dtype)
        edges = np.concatenate([[0], cells, [layout.regular_cell_count, layout.cell_count]])
        table = np.append(np.arange(len(cells) + 1), nan_index).astype(dtype).repeat(np.diff(edges))
        table[shared_cells] = nan_index + 1
        indices = gather_values(table, self._cell_indices)
        (rows,) = (indices == nan_index + 1).nonzero()
        indices[rows] = assign_bin_indices(keys.take(rows), thresholds, nan_index, dtype)
        return indices

    def _select_rows(self, cells: Array) -> Rows:
        """Return the rows of the regular `cells`."""
        rows, is_selected = self._rows, np.zeros(self._layout.cell_count, np.uint8)
        is_selected[cells] = 1
        is_dense = self._weights[cells].sum() > _MAX_SPARSE_SHARE * self.weight

        def search_block(block: slice) -> tuple[Array, Array]:
            matches = np.empty(len(codes := self._cell_indices[block]), np.intp)
            count = _collect_selected_rows(is_selected, codes, block.start, is_dense, matches)
            return matches[:count], rows.keys.take(matches[:count])

        indices, keys = zip(*parallel_map_blocks(search_block, len(rows.keys)), strict=True)
        target_data = rows.target_data
        if not target_data.is_empty:
            target_data = target_data.take(np.concatenate(indices))
        return Rows(np.concatenate(keys), target_data, None, rows.center)

    def _resolve_cells(self, cells: Array) -> None:
        rows = self._select_rows(cells)
        is_tied = len(rows.keys) >= _MIN_ROWS_TO_HASH  # usually the reason for so many rows
        if is_tied and (hashed := factorize_rows(rows, get_max_preferred_count(len(rows.keys)))):
            partial = hashed.summary
        else:
            partial = summarize(rows.keys, rows.target_data, rows.center)
        offset = len(self._resolved_keys)
        self._resolved_keys = np.concatenate([self._resolved_keys, partial.low])
        self._inner_running = np.concatenate([self._inner_running, partial.running[:-1]])
        _record_spans(self._layout.assign_cells(partial.low), offset, self._spans)


@kernel(read_only_count=2)
def _collect_selected_rows(
    is_selected: Array, codes: Array, row_offset: int, is_dense: bool, rows: Array
) -> int:
    """Unless `is_dense`, a test of each group of rows skips most of them."""
    match_count, grouped_count = np.uint64(0), len(codes) // _GROUP_SIZE * _GROUP_SIZE
    for start in range(0, grouped_count, _GROUP_SIZE):
        has_match = np.uint8(is_dense)
        if not is_dense:
            for offset in range(_GROUP_SIZE):
                has_match |= is_selected[codes[np.uint64(start + offset)]]
        if has_match:
            for offset in range(_GROUP_SIZE):
                rows[match_count] = row_offset + start + offset
                match_count += np.uint64(is_selected[codes[np.uint64(start + offset)]])
    for row in range(grouped_count, len(codes)):
        rows[match_count] = row_offset + row
        match_count += np.uint64(is_selected[codes[row]])
    return int(match_count)


@kernel(read_only_count=0)
def _record_spans(cells: Array, offset: int, spans: Array) -> None:
    """Write the range of each run of the ascending `cells` into `spans`, shifted by `offset`."""
    for index in range(len(cells)):
        spans[cells[index], 1] = offset + index + 1
        spans[cells[len(cells) - 1 - index], 0] = offset + len(cells) - 1 - index


@kernel(read_only_count=0)
def _join_cells(
    spans: Array,
    cell_running: Array,
    resolved_keys: Array,
    inner_running: Array,
    keys: Array,
    running: Array,
) -> None:
    """Fill `keys` with those in `spans`, and `running` with the totals of all rows before each.

    `cell_running` precedes each span. Within a span, `inner_running` is right up to a constant.
    """
    for column in range(running.shape[1]):
        count = np.uint64(0)
        for cell in range(len(spans)):
            start, stop = np.uint64(spans[cell, 0]), np.uint64(spans[cell, 1])
            cell_total, first_total = cell_running[cell, column], inner_running[start, column]
            for position in range(start, stop):
                keys[count] = resolved_keys[position]
                inner_total = inner_running[position, column] - first_total
                running[count, column] = cell_total + inner_total
                count += np.uint64(1)
