"""The input to every method: a column's sorted distinct values with cumulative totals."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cutwise.aliases import Array
from cutwise.inputs.scale import Scale
from cutwise.inputs.target import Target, get_weights
lazy from cutwise.records.sparse_summary import SparseSummary


@dataclass(frozen=True, eq=False)
class Summary:
    """Cells of values in ascending order. Position `p` is the boundary before cell `p`.

    A cell is one distinct value (`low` equals `high`) or a range of values that is not to be split.
    `running[p]` is the sum of the totals of all cells before position `p`; `get_totals_width`
    describes the columns. A regression target is centered on approximately its mean, which keeps
    the sums small and precise.
    """

    low: Array
    high: Array
    running: Array
    target: Target | None

    @classmethod
    def from_totals(cls, low: Array, high: Array, totals: Array, target: Target | None) -> Summary:
        """Build a summary from per-cell `totals`."""
        running = np.zeros((len(totals) + 1, totals.shape[1]))
        np.cumsum(totals, axis=0, out=running[1:])
        return cls(low, high, running, target)

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def ranks(self) -> Array:
        """The cumulative weight before each position."""
        return get_weights(self.running, self.target)

    @property
    def weights(self) -> Array:
        """The weight of each cell."""
        return np.asarray(self.ranks[1:] - self.ranks[:-1])

    @property
    def totals(self) -> Array:
        """The totals of each cell."""
        return np.diff(self.running, axis=0)

    def cut(self, positions: Any) -> Summary:
        """Return a coarser summary that keeps only the ascending interior `positions`."""
        edges = np.empty(len(positions) + 2, np.intp)
        edges[0], edges[1:-1], edges[-1] = 0, positions, len(self.low)
        running = self.running.take(edges, 0)
        return Summary(self.low[edges[:-1]], self.high[edges[1:] - 1], running, self.target)

    def at(self, ranks: Array) -> Summary:
        """Return a coarser summary with the position nearest each rank, the left one in a tie."""
        position_ranks, ranks = self.ranks, np.sort(ranks)
        upper_positions = position_ranks[1:-1].searchsorted(ranks) + 1
        midpoints = (position_ranks[upper_positions - 1] + position_ranks[upper_positions]) / 2
        nearest_positions = upper_positions - (ranks <= midpoints + 1e-12 * position_ranks[-1])
        is_new = nearest_positions > np.concatenate([[0], nearest_positions[:-1]])
        return self.cut(nearest_positions[is_new & (nearest_positions < len(self))])

    def finite(self) -> Summary:
        """Return the summary without the cells of -inf and inf."""
        start, stop = int(self.low[0] == -np.inf), len(self) - int(self.high[-1] == np.inf)
        cells = slice(start, stop)
        running = self.running[start : stop + 1]
        return replace(self, low=self.low[cells], high=self.high[cells], running=running)


class Source(ABC):
    """A method's interface to a column's regular rows, those neither missing nor special.

    Every member is defined in terms of `summary`. An engine may override one with a faster
    equivalent.
    """

    scale: Scale
    target: Target | None
    total_weight: float  # includes missing and special rows; the denominator of bin shares
    exposure_unit = 1.0  # for a Poisson target, the exposure that a weight of 1 stands for
    has_natural_order = True  # false for categories that were sorted by their target statistic

    @property
    @abstractmethod
    def summary(self) -> Summary:
        """The full summary, with one cell for each distinct value."""

    @property
    @abstractmethod
    def all_totals(self) -> Array:
        """The totals of all rows, including missing and special ones."""

    @property
    def sparse_summary(self) -> SparseSummary:
        """The full summary of a target of classes, without a table of values by classes."""
        return SparseSummary.from_summary(self.summary)

    @property
    def weight(self) -> float:
        """The weight of the regular rows."""
        return float(self.summary.ranks[-1])

    @property
    def is_empty(self) -> bool:
        """Whether there is no regular row."""
        return not self.weight

    @property
    def finite_weight(self) -> float:
        """The weight of the finite regular rows."""
        return float(np.ptp(self.summary.finite().ranks))

    @property
    def extent(self) -> Array | None:
        """The keys of the minimum and maximum finite values, or None if there are none."""
        finite = self.summary.finite() if len(self.summary) else self.summary
        return np.array([finite.low[0], finite.high[-1]]) if len(finite) else None

    @property
    def is_integral(self) -> bool:
        """Whether every value is an integer."""
        summary = self.summary
        return self.scale.is_integral(summary.low) and self.scale.is_integral(summary.high)

    def get_finite_rows(self) -> tuple[Array, Array | None] | None:
        """Return the unsorted finite keys and their weights, if that is faster than `summary`."""
        return None

    def get_summary_within(self, max_cells: int) -> Summary | None:
        """Return the full summary, or None if it has more than `max_cells` cells."""
        return self.summary if len(self.summary) <= max_cells else None

    def at(self, ranks: Array) -> Summary:
        """Return the summary with only the positions nearest `ranks`."""
        return self.summary.at(ranks)

    def least_weight(self, share: float | None) -> float:
        """Return the minimum weight of a bin that contains at least `share` of all rows."""
        return (share or 0.0) * self.total_weight * (1 - 1e-12)

    def get_max_weight(self, share: float | None) -> float:
        """Return the maximum weight of a bin that contains at most `share` of all rows."""
        return np.inf if share is None else share * self.total_weight * (1 + 1e-12)


class SummarySource(Source):
    """A source that wraps a precomputed summary."""

    def __init__(
        self,
        summary: Summary,
        scale: Scale,
        all_totals: Array,
        has_natural_order: bool = True,
    ) -> None:
        self._summary, self._all_totals = summary, all_totals
        self.scale, self.target, self.has_natural_order = scale, summary.target, has_natural_order
        self.total_weight = float(get_weights(all_totals, summary.target))

    @property
    def summary(self) -> Summary:
        return self._summary

    @property
    def all_totals(self) -> Array:
        return self._all_totals
