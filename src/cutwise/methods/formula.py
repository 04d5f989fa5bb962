"""Methods that compute their cuts from a formula."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from cutwise.aliases import Array
from cutwise.errors import ConstraintError, InputError
from cutwise.inputs.domain import ExactValue, to_fraction
from cutwise.inputs.scale import to_decimal
from cutwise.methods.base import Method
from cutwise.methods.counts import BinCount, resolve_bin_count, validate_n_bins
from cutwise.methods.manual import parse_range, validate_range
from cutwise.methods.steps import compute_equal_step_cuts
from cutwise.records.cuts import CutOptions, convert_formula_cuts
from cutwise.records.distribution import NormalizedDistribution, compute_quantiles, get_value_range
from cutwise.records.summary import Source


@dataclass(frozen=True, repr=False)
class Formula(Method):
    """Base class of methods that compute their cuts, which are kept even if a bin is empty.

    A subclass implements `points`.
    """

    @abstractmethod
    def points(self, source: Source, low: Fraction, high: Fraction) -> list[Fraction]:
        """Return the ascending cuts of a column whose finite values range from `low` to `high`."""

    def find_cuts(self, source: Source, cut_options: CutOptions) -> list[ExactValue]:
        if (bounds := get_value_range(source)) is None:
            return []
        points = [p if type(p) is Fraction else Fraction(p) for p in self.points(source, *bounds)]
        bin_width = (bounds[1] - bounds[0]) / (len(points) + 1)
        return convert_formula_cuts(points, source.scale, cut_options, bin_width=bin_width)

    def _check_ascending(self, name: str, low: float, high: float, expected: str) -> None:
        """Require parameter `name` to be a strictly ascending list within `low` and `high`."""
        self._check_list(name)
        values = getattr(self, name) or ()
        is_in_range = all(
            isinstance(value, Real) and low <= float(value) <= high for value in values
        )
        if not (values and is_in_range and all(a < b for a, b in pairwise(values))):
            raise self._make_parameter_error(name, f"an ascending list of {expected}")


@dataclass(frozen=True, repr=False)
class EqualWidth(Method):
    """Bins of equal width from the minimum to the maximum. Empty bins are kept.

    Parameters
    ----------
    n_bins : int or {"sturges", "scott", "fd", "sqrt"}, default 10
        The number of bins, or a rule that estimates it.
    range : (low, high), optional
        The interval to divide instead of the column's range. The outer bins stay open-ended.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit([1, 7, 12, 30, 46], method=cw.EqualWidth(3)).cuts
    [16, 31]
    """

    n_bins: BinCount = 10
    range: tuple[Any, Any] | None = None

    def __post_init__(self) -> None:
        validate_n_bins(self)
        validate_range(self)

    def find_cuts(self, source: Source, cut_options: CutOptions) -> list[ExactValue]:
        if self.range:
            low, high = map(to_fraction, parse_range(self.range, source.scale.domain, finite=True))
        elif bounds := get_value_range(source):
            low, high = bounds
        else:
            return []
        bin_count = resolve_bin_count(self.n_bins, source)
        step = Fraction(  # `(high - low) / bin_count`, with one normalization
            high.numerator * low.denominator - low.numerator * high.denominator,
            high.denominator * low.denominator * bin_count,
        )
        return compute_equal_step_cuts(low, step, range(1, bin_count), source.scale, cut_options)


@dataclass(frozen=True, repr=False)
class Geometric(Formula):
    """Equal ratios from the smallest positive value to the maximum. Zeros go in the first bin.

    Parameters
    ----------
    n_bins : int or {"sturges", "scott", "fd", "sqrt"}, default 10
        The number of bins, or a rule that estimates it.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit([1, 5, 60, 1000], method=cw.Geometric(3)).cuts
    [10, 100]
    """

    n_bins: BinCount = 10

    def __post_init__(self) -> None:
        validate_n_bins(self)

    def points(self, source: Source, low: Fraction, high: Fraction) -> list[Fraction]:
        domain = source.scale.domain
        is_supported_type = domain.is_number or domain.kind == "duration"
        if low < 0 or not is_supported_type:
            unsupported = "negative values" if is_supported_type else "dates or times"
            raise ConstraintError(
                f"Geometric requires non-negative numbers or durations; got {unsupported}.",
                remedy="Use EqualWidth.",
            )
        if low == 0:
            low = to_fraction(source.scale.to_values(_find_least_positive_key(source))[0])
        bin_count, working_context = resolve_bin_count(self.n_bins, source), Context(prec=40)
        logarithm = working_context.ln(to_decimal(high / low))
        ratio = working_context.exp(working_context.divide(logarithm, bin_count))
        # Keep 12 digits of the narrowest step, so that 1 to 1,000 is cut at exactly 10 and 100.
        rounding_context = Context(prec=12 - min(working_context.subtract(ratio, 1).adjusted(), 0))
        exponents = range(1, bin_count if low < high else 0)
        factors = (working_context.power(ratio, exponent) for exponent in exponents)
        start = to_decimal(low)
        return [Fraction(rounding_context.multiply(start, factor)) for factor in factors]


def _find_least_positive_key(source: Source) -> Array:
    """Return the second smallest key of a column whose minimum is 0, as an array."""
    if (rows := source.get_finite_rows()) is None:
        return source.summary.finite().low[1:2]
    return np.asarray(rows[0].compress(rows[0] > 0).min(keepdims=True))


@dataclass(frozen=True, repr=False)
class Quantiles(Formula):
    """Cuts at given quantiles, interpolated as in `numpy.quantile`. Duplicates are dropped.

    Parameters
    ----------
    shares : sequence of float, default (0.25, 0.5, 0.75)
        The ascending share of the rows below each cut, from 0 to 1.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit(range(101), method=cw.Quantiles([0.05, 0.5, 0.95])).cuts
    [5, 50, 95]
    """

    shares: Sequence[float] = (0.25, 0.5, 0.75)

    def __post_init__(self) -> None:
        if isinstance(self.shares, Integral):
            raise InputError(
                t"Quantiles: {self._get_argument('shares')} is a count, not a list of shares.",
                remedy=f"Use EqualFrequency({self.shares}) for that many bins of equal size.",
            )
        self._check_ascending("shares", 0, 1, "shares from 0 to 1, such as [0.05, 0.5, 0.95]")

    def points(self, source: Source, low: Fraction, high: Fraction) -> list[Fraction]:
        inner_shares = [to_fraction(float(share)) for share in self.shares if 0 < share < 1]
        return compute_quantiles(source, inner_shares) if inner_shares else []


@dataclass(frozen=True, repr=False)
class StandardDeviation(Formula):
    """Cuts at multiples of the sample standard deviation from the mean.

    Parameters
    ----------
    multiples : sequence of float, default (-2, -1, 1, 2)
        The ascending z-scores of the cuts. 0 is the mean.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit([10, 20, 30], method=cw.StandardDeviation([-1, 0, 1])).cuts
    [10, 20, 30]
    """

    multiples: Sequence[float] = (-2, -1, 1, 2)

    def __post_init__(self) -> None:
        self._check_ascending("multiples", -1e6, 1e6, "numbers, such as [-1, 0, 1]")

    def points(self, source: Source, low: Fraction, high: Fraction) -> list[Fraction]:
        line = NormalizedDistribution.from_source(source)
        deviation = line.compute_std(ddof=1)
        return [line.denormalize(line.mean + multiple * deviation) for multiple in self.multiples]


@dataclass(frozen=True, repr=False)
class HeadTail(Formula):
    """Jiang's head/tail breaks: cut at the mean, then recursively at the mean of the head.

    The head is the rows above a mean. The method suits heavy-tailed distributions.

    Parameters
    ----------
    threshold : float, default 0.4
        Continue while the head is at most this share of the rows that the mean was computed from.
        With 1, continue until one distinct value remains.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit([1, 1, 1, 1, 2, 2, 12, 60], method=cw.HeadTail()).cuts
    [10, 36]
    """

    threshold: float = 0.4

    def __post_init__(self) -> None:
        self._check_number("threshold", 0, 1, "a share, such as 0.4")

    def points(self, source: Source, low: Fraction, high: Fraction) -> list[Fraction]:
        cuts, head_start, head_share, cell_count = [], 0, 0.0, len(source.summary.finite())
        while head_start + 1 < cell_count and head_share <= self.threshold * (1 + 1e-12):
            # Rescale for each head: distant values outside it would cost precision.
            line = NormalizedDistribution.from_source(source, head_start)
            cuts.append(line.denormalize(line.mean))
            tail_length = int(np.searchsorted(line.points[:-1], line.mean * (1 + 1e-13), "right"))
            head_start = head_start + max(tail_length, 1)
            head_share = line.row_counts[tail_length:].sum() / line.row_counts.sum()
        return cuts
