"""Top-down search for more than two classes, in time that is independent of the class count."""

import numpy as np

from cutwise.aliases import Array
from cutwise.jit import inline, kernel
from cutwise.records.sparse_summary import SparseSummary
from cutwise.records.summary import Source, Summary
from cutwise.search.split import BaseSplitter, Criterion, Split, Splitter, build_xlogx_table

_MAX_TABLE_SIZE = 2**21
_CHUNK_SIZE = 2**15  # fits in the CPU cache


def make_splitter(source: Source, criterion: Criterion) -> BaseSplitter:
    """Return the faster splitter for the target of `source`."""
    if source.target is not None and len(source.target.classes) > 2:
        return SparseSplitter(source.sparse_summary, criterion)
    return Splitter(source.summary, criterion)


class SparseSplitter(BaseSplitter):
    """Find cuts from the scores of all prefixes and suffixes of a bin.

    Each entry changes one class's term of a score, so a scan takes constant time per entry. A left
    part has its parent's prefixes and a right part its parent's suffixes, which saves half of them.
    """

    def __init__(self, cells: SparseSummary, criterion: Criterion) -> None:
        self.cells, self.criterion, self.ranks = cells, criterion, cells.ranks
        self._class_weights = np.empty((len(cells.target.classes), 2))
        self.totals = self.get_totals(0, len(cells))
        self.tolerance = self._compute_tolerance(self.totals)
        self._prefix_scores, self._suffix_scores = np.empty((2, len(cells) + 1))
        self._lookup_table = np.empty(0)
        if criterion == Criterion.CHI_SQUARE:
            self._lookup_table = 1 / np.maximum(self.totals, 1e-300)
        elif criterion == Criterion.ENTROPY and _is_integral(cells.entry_weights):
            table_size = min(self.ranks[-1] + 1, 4 * len(cells.entry_weights), _MAX_TABLE_SIZE)
            self._lookup_table = build_xlogx_table(int(table_size))

    def get_totals(self, start: int, stop: int) -> Array:
        entries = slice(self.cells.offsets[start], self.cells.offsets[stop])
        totals = np.zeros(len(self._class_weights))
        _sum_classes(self.cells.class_indices[entries], self.cells.entry_weights[entries], totals)
        return totals

    def cut_cells(self, positions: list[int]) -> Summary:
        return self.cells.cut(positions)

    def _find_best_cut(
        self, start: int, stop: int, min_weight: float, parent: Split | None
    ) -> tuple[int, float]:
        cells = self.cells
        arrays = cells.offsets, cells.class_indices, cells.entry_weights, self.ranks
        arguments = *arrays, self._lookup_table, int(self.criterion), self._class_weights
        if parent is None or parent.start != start:
            _score_partial_bins(*arguments, start, stop, self._prefix_scores)
        if parent is None or parent.stop != stop:
            _score_partial_bins(*arguments, stop, start, self._suffix_scores)
        scores = self._prefix_scores, self._suffix_scores
        return _select_best_cut(*scores, self.ranks, start, stop, min_weight, self.tolerance)


def _is_integral(values: Array) -> bool:
    chunks = np.array_split(values, len(values) // _CHUNK_SIZE + 1)
    return all((chunk == np.floor(chunk)).all() for chunk in chunks)


@inline
def _lookup_xlogx(weight: float, table: Array) -> float:
    if weight < len(table):
        return float(table[np.uint64(np.int64(weight))])
    return float(weight * np.log2(weight)) if weight > 0 else 0.0


@kernel(read_only_count=2)
def _sum_classes(class_indices: Array, entry_weights: Array, totals: Array) -> None:
    for entry in range(len(class_indices)):
        totals[class_indices[entry]] += entry_weights[entry]


@kernel(read_only_count=5)
def _score_partial_bins(
    offsets: Array,
    class_indices: Array,
    entry_weights: Array,
    ranks: Array,
    lookup_table: Array,
    criterion: int,
    class_weights: Array,
    origin: int,
    end: int,
    scores: Array,
) -> None:
    """Set `scores[p]` to the score of the bin between `origin` and `p`, for `p` as far as `end`.

    `class_weights` is working memory for each class's weight and term.
    """
    class_weights[:] = 0
    step = 1 if origin < end else -1
    total = compensation = 0.0
    for position in range(origin + step, end + step, step):
        cell = np.uint64(position - (step > 0))
        for entry in range(np.uint64(offsets[cell]), np.uint64(offsets[cell + np.uint64(1)])):
            column = class_indices[entry]
            class_weight = class_weights[column, 0] + entry_weights[entry]
            class_weights[column, 0] = class_weight
            if criterion == Criterion.MAJORITY:
                total = max(total, class_weight * class_weight)
                continue
            if criterion == Criterion.ENTROPY:
                term = _lookup_xlogx(class_weight, lookup_table)
            else:
                term = class_weight * class_weight * lookup_table[column]
            # Compensated summation, so that rounding error does not decide between tied cuts.
            increase = term - class_weights[column, 1]
            class_weights[column, 1] = term
            compensation += increase - ((total + increase) - total)
            total += increase
        weight = abs(ranks[np.uint64(position)] - ranks[origin])
        if criterion == Criterion.ENTROPY:
            score = total + compensation - _lookup_xlogx(weight, lookup_table)
        else:
            score = (total + compensation) / weight
        scores[np.uint64(position)] = score


@kernel(read_only_count=3)
def _select_best_cut(
    prefix_scores: Array,
    suffix_scores: Array,
    ranks: Array,
    start: int,
    stop: int,
    min_weight: float,
    tolerance: float,
) -> tuple[int, float]:
    """Return the best cut's position and gain. The position is -1 if no cut is allowed."""
    best_position, best_score = -1, -np.inf
    for position in range(np.uint64(start + 1), np.uint64(stop)):
        score = prefix_scores[position] + suffix_scores[position]
        if score > best_score + tolerance and (
            min(ranks[position] - ranks[start], ranks[stop] - ranks[position]) >= min_weight
        ):
            best_position, best_score = int(np.int64(position)), score
    return best_position, best_score - prefix_scores[stop]
