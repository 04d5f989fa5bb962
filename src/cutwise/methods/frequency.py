"""Rank-based methods."""

from dataclasses import dataclass

import numpy as np

from cutwise.aliases import Array
from cutwise.errors import InputError
from cutwise.limits import MAX_BINS
from cutwise.methods.base import Search
from cutwise.methods.counts import BinCount, resolve_bin_count, validate_n_bins
from cutwise.records.summary import Source, Summary
from cutwise.search.cluster import find_equal_frequency_cuts

_MAX_EXACT_CELLS = 10_000


@dataclass(frozen=True, repr=False)
class Distinct(Search):
    """One bin for each distinct value, so that the bin index is the dense rank.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit([5, 1, 5, 3], method=cw.Distinct()).transform([1, 3, 5]).tolist()
    [0, 1, 2]
    """

    def search(self, source: Source) -> Summary:
        if (summary := source.get_summary_within(MAX_BINS)) is None:
            raise InputError(
                f"Distinct would make over {MAX_BINS:,} bins, which is the limit.",
                remedy="Round the column, or use EqualFrequency.",
            )
        return summary


@dataclass(frozen=True, repr=False)
class EqualFrequency(Search):
    """Bins as equal in size as ties allow. Equal values always share a bin.

    The sum of squared bin sizes is minimal for up to 10,000 distinct values, and within 1% of the
    minimum above that. Without ties, sizes differ by at most one row.

    Parameters
    ----------
    n_bins : int or {"sturges", "scott", "fd", "sqrt"}, default 10
        The number of bins, or a rule that estimates it. It is limited to the number of distinct
        values.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit(range(12), method=cw.EqualFrequency(3)).cuts
    [4, 8]
    """

    n_bins: BinCount = 10

    def __post_init__(self) -> None:
        validate_n_bins(self)

    def search(self, source: Source) -> Summary:
        bin_count = resolve_bin_count(self.n_bins, source)
        summary = source.get_summary_within(max(_MAX_EXACT_CELLS, bin_count))
        if summary is not None and len(summary) <= bin_count:
            return summary
        if summary is not None:
            return summary.cut(find_equal_frequency_cuts(summary.ranks, bin_count))

        bins = source.at(np.arange(1, bin_count) * source.weight / bin_count)
        sizes = bins.weights
        if len(bins) == bin_count and (
            _sum_squared_shares(bins) <= 1.001 / bin_count or np.ptp(sizes) <= 1 <= sizes.min()
        ):
            return bins
        cells = build_equal_weight_cells(source, max(16 * bin_count, 512))
        return _rebalance_bins(cells.cut(find_equal_frequency_cuts(cells.ranks, bin_count)), source)


def _sum_squared_shares(bins: Summary) -> float:
    return float(np.square(bins.weights / bins.ranks[-1]).sum())


def _rebalance_bins(bins: Summary, source: Source) -> Summary:
    """Equalize the `bins` between single-value bins, if that lowers the sum of squared shares."""
    single_value_bins = np.flatnonzero(bins.low == bins.high)
    fixed_edges = np.unique([0, *single_value_bins, *(single_value_bins + 1), len(bins)])
    rebalanced = source.at(np.interp(np.arange(1, len(bins)), fixed_edges, bins.ranks[fixed_edges]))
    return (
        rebalanced
        if len(rebalanced) == len(bins)
        and _sum_squared_shares(rebalanced) < _sum_squared_shares(bins)
        else bins
    )


def build_equal_weight_cells(
    source: Source, cell_count: int, extra_ranks: Array | None = None
) -> Summary:
    """Return about `cell_count` equal-weight cells, plus one for each value too heavy for one.

    The cells are also cut at the positions nearest to `extra_ranks`.
    """
    shares, light_weight = np.arange(1, cell_count) / cell_count, source.weight
    ranks = shares * light_weight
    while True:
        cells = source.at(ranks if extra_ranks is None else np.concatenate([ranks, extra_ranks]))
        weights = cells.weights
        is_heavy = (cells.low == cells.high) & (weights > 2 * light_weight / cell_count)
        light_ranks = np.append(0, np.cumsum(np.where(is_heavy, 0, weights)))
        if not 0 < light_ranks[-1] < 0.6 * light_weight:
            return cells
        light_weight = light_ranks[-1]
        heavy_edge_ranks = cells.ranks[:-1][is_heavy], cells.ranks[1:][is_heavy]
        ranks = np.concatenate(
            [np.interp(shares * light_weight, light_ranks, cells.ranks), *heavy_edge_ranks]
        )
