"""Top-down search: recursively split a bin at the position that maximizes a criterion."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from cutwise.aliases import Array
from cutwise.jit import inline, kernel
from cutwise.records.statistics import xlogx
from cutwise.records.summary import Summary

_MIN_SKIP_LENGTH = 8
_SHORT_TABLE_SIZE = 2**17
_CHUNK_SIZE = 2**15  # fits in the CPU cache


class Criterion(IntEnum):
    """The score of a bin. A partition's score is the sum over its bins; higher is better."""

    ENTROPY = 0  # minus the entropy in bits, times the weight
    VARIANCE = 1  # the squared sum over the weight: the variance that the bin explains
    MAJORITY = 2  # the largest class's squared weight over the weight, as in CAIM
    CHI_SQUARE = 3  # the bin's term of 1 + chi-square / N
    POISSON = 4  # the Poisson log likelihood at the bin's rate, in bits, without constant terms


class Split(NamedTuple):
    """The best cut `position` of the bin from `start` to `stop`, with its gain and tree depth."""

    start: int
    position: int
    stop: int
    gain: float
    depth: int


class BaseSplitter(ABC):
    """Find the best cut of any range of cells. `totals` has the totals of all the cells.

    Gains that differ by at most `tolerance` are tied.
    """

    criterion: Criterion
    ranks: Array
    totals: Array
    tolerance: float

    @abstractmethod
    def get_totals(self, start: int, stop: int) -> Array:
        """Return the totals of the cells from `start` to `stop`."""

    @abstractmethod
    def cut_cells(self, positions: list[int]) -> Summary:
        """Return the summary of the bins between the ascending `positions`."""

    @abstractmethod
    def _find_best_cut(
        self, start: int, stop: int, min_weight: float, parent: Split | None
    ) -> tuple[int, float]:
        """Return the best cut's position and gain. The position is -1 if no cut is allowed."""

    def find_best_split(
        self, start: int, stop: int, min_weight: float = 0.0, parent: Split | None = None
    ) -> Split | None:
        """Return the best split whose parts both have `min_weight`, or None if there is none.

        `parent` is the split that made this bin, if no part of the bin was searched since.
        """
        if stop - start < 2:
            return None
        position, gain = self._find_best_cut(start, stop, max(float(min_weight), 1e-300), parent)
        depth = parent.depth + 1 if parent else 0
        return None if position < 0 else Split(start, position, stop, gain, depth)

    def iter_splits(
        self,
        is_accepted: Callable[[Split], bool] | None = None,
        get_priority: Callable[[Split], float] | None = None,
        get_min_weight: Callable[[int, int], float] = lambda start, stop: 0.0,
    ) -> Iterator[Split]:
        """Yield the splits of a tree by ascending priority, and from the left in a tie.

        By default a split is accepted if it has a gain, and the highest gain is first.
        `get_min_weight(start, stop)` is the minimum weight of each part of that bin.
        """
        heap: list[tuple[float, Split]] = []
        is_accepted, get_priority = is_accepted or self.has_gain, get_priority or self._rank_gain

        def push_best_split(start: int, stop: int, parent: Split | None) -> None:
            split = self.find_best_split(start, stop, get_min_weight(start, stop), parent)
            if split and is_accepted(split):
                heapq.heappush(heap, (get_priority(split), split))

        push_best_split(0, len(self.ranks) - 1, None)
        while heap:
            split = heapq.heappop(heap)[1]
            yield split
            push_best_split(split.start, split.position, split)
            push_best_split(split.position, split.stop, split)

    def has_gain(self, split: Split) -> bool:
        """Return whether the gain of `split` exceeds rounding error."""
        return split.gain > self.tolerance

    def _rank_gain(self, split: Split) -> float:
        """Return minus the gain, rounded so that gains within rounding error tie."""
        return -round(split.gain / (1000 * self.tolerance or 1))

    def _compute_tolerance(self, totals: Array) -> float:
        weight = magnitude = float(self.ranks[-1])
        if self.criterion == Criterion.ENTROPY:
            magnitude *= max(abs(np.log2(weight)), 1)
        elif self.criterion == Criterion.POISSON:
            magnitude = totals[1] * (10 + abs(np.log2(max(totals[1], 1e-300) / weight)))
        elif self.criterion == Criterion.VARIANCE:
            magnitude = totals[-1]  # the sum of squares; for a 0/1 target, its sum
        elif self.criterion == Criterion.CHI_SQUARE:
            magnitude = 1.0
        return 1e-13 * float(magnitude)


class Splitter(BaseSplitter):
    """Find cuts by scoring the cumulative totals of a dense summary."""

    def __init__(self, cells: Summary, criterion: Criterion) -> None:
        self.cells, self.criterion, self.ranks = cells, criterion, cells.ranks
        self.totals = cells.running[-1]
        self.tolerance = self._compute_tolerance(self.totals)
        self._lookup_table = (
            _get_short_xlogx_table()
            if criterion == Criterion.ENTROPY
            else 1 / np.maximum(self.totals, 1e-300)
        )

    def get_totals(self, start: int, stop: int) -> Array:
        return np.asarray(self.cells.running[stop] - self.cells.running[start])

    def cut_cells(self, positions: list[int]) -> Summary:
        return self.cells.cut(positions)

    def _find_best_cut(
        self, start: int, stop: int, min_weight: float, parent: Split | None
    ) -> tuple[int, float]:
        is_binary = len(self.totals) == 2 and self.criterion != Criterion.POISSON
        return _scan_cuts(
            self.cells.running,
            self.ranks,
            self._lookup_table,
            start,
            stop,
            int(self.criterion),
            min_weight,
            is_binary and stop - start > 256,
            self.tolerance,
        )


def build_xlogx_table(size: int) -> Array:
    """Return `xlogx` of each integer below `size`, which is faster to read than to compute."""
    table = np.arange(float(size))
    for start in range(0, size, _CHUNK_SIZE):
        table[start : start + _CHUNK_SIZE] = xlogx(table[start : start + _CHUNK_SIZE])
    return table


@cache
def _get_short_xlogx_table() -> Array:
    return build_xlogx_table(_SHORT_TABLE_SIZE)


@inline
def _compute_xlogx(weight: float, table: Array) -> float:
    index = np.int64(min(max(weight, 0.0), len(table) - 1.0))
    value = table[np.uint64(index)]  # read in a branch, it would make numba count references
    if index == weight:
        return float(value)
    return float(weight * np.log2(weight)) if weight > 0 else 0.0


@inline
def _score_bin(
    running: Array, ranks: Array, lookup_table: Array, start: int, stop: int, criterion: int
) -> float:
    weight, score = ranks[stop] - ranks[start], 0.0
    if criterion == Criterion.VARIANCE:
        return float((running[stop, 1] - running[start, 1]) ** 2 / weight)
    if criterion == Criterion.POISSON:
        events = running[stop, 1] - running[start, 1]
        return float(events * np.log2(events / weight)) if events > 0 else 0.0
    for column in range(running.shape[1]):
        class_weight = running[stop, column] - running[start, column]
        if criterion == Criterion.ENTROPY:
            score += _compute_xlogx(class_weight, lookup_table)
        elif criterion == Criterion.CHI_SQUARE:
            score += class_weight * class_weight * lookup_table[column]
        else:
            score = max(score, class_weight)
    if criterion == Criterion.ENTROPY:
        return score - _compute_xlogx(weight, lookup_table)
    return float((score * score if criterion == Criterion.MAJORITY else score) / weight)


@inline
def _score_split(
    running: Array,
    ranks: Array,
    lookup_table: Array,
    start: int,
    cut: int,
    stop: int,
    criterion: int,
) -> float:
    left = _score_bin(running, ranks, lookup_table, start, cut, criterion)
    return left + _score_bin(running, ranks, lookup_table, cut, stop, criterion)


@kernel(
    read_only_count=3,
    count_steps=lambda running, ranks, lookup_table, start, stop, *_: 15 * (stop - start),
)
def _scan_cuts(
    running: Array,
    ranks: Array,
    lookup_table: Array,
    start: int,
    stop: int,
    criterion: int,
    min_weight: float,
    use_pruning: bool,
    tolerance: float,
) -> tuple[int, float]:
    """Return the best cut's position and gain. The position is -1 if no cut is allowed.

    `lookup_table` has `xlogx` of small integers for entropy, and otherwise each class's reciprocal.
    `use_pruning` (two classes only) skips ranges that cannot contain the best cut. Every criterion
    is convex in the class weights left of the cut. Over a range of positions those weights lie in
    a rectangle, so the highest score of its four corners is an upper bound for the range.
    """
    parent_score = _score_bin(running, ranks, lookup_table, start, stop, criterion)
    total_weight = ranks[stop] - ranks[start]
    lower_bound, corner, corner_ranks = -np.inf, np.zeros((3, 2)), np.zeros(3)
    if use_pruning:
        corner[2, 0] = running[stop, 0] - running[start, 0]
        corner[2, 1], corner_ranks[2] = running[stop, 1] - running[start, 1], total_weight
        for position in range(start + 1, stop, int((stop - start) ** 0.5)):
            if min(ranks[position] - ranks[start], ranks[stop] - ranks[position]) >= min_weight:
                lower_bound = max(
                    lower_bound,
                    _score_split(running, ranks, lookup_table, start, position, stop, criterion),
                )

    best_position, best_gain, required_gain = -1, 0.0, -np.inf
    position, skip_length = start, 0
    while (position := position + 1) < stop:
        if use_pruning and skip_length >= _MIN_SKIP_LENGTH:
            end, is_prunable = min(position + skip_length, stop - 1), True
            for corner_index in range(4):
                corner[1, 0] = running[end if corner_index & 1 else position, 0] - running[start, 0]
                corner[1, 1] = running[position if corner_index & 2 else end, 1] - running[start, 1]
                corner_ranks[1] = corner[1, 0] + corner[1, 1]
                score = _score_split(corner, corner_ranks, lookup_table, 0, 1, 2, criterion)
                if not score < lower_bound - 1000 * tolerance:
                    is_prunable = False
                    break
            if is_prunable:
                position, skip_length = end, skip_length + skip_length // 2
                continue
            skip_length //= 2
        skip_length += 1
        left_weight = ranks[position] - ranks[start]
        if min(left_weight, total_weight - left_weight) < min_weight:
            continue
        score = _score_split(running, ranks, lookup_table, start, position, stop, criterion)
        gain, lower_bound = score - parent_score, max(lower_bound, score)
        if gain > required_gain:
            best_position, best_gain, required_gain = position, gain, gain + tolerance
        if use_pruning and min(corner[2, 0], corner[2, 1]) == 0:  # one class: all cuts tie
            break
    return best_position, best_gain
