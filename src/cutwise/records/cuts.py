"""Selection and rounding of cuts, so that they print briefly and separate the same values."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from cutwise.inputs.domain import (
    DAY,
    FLOAT,
    NANOSECONDS,
    Domain,
    ExactValue,
    to_fraction,
    to_nanoseconds,
)
from cutwise.inputs.scale import Scale, to_decimal
from cutwise.records.summary import Source, Summary

Closed = Literal["left", "right"]
CutAt = Literal["round", "midpoint"]

_FIXED_TIME_UNITS = (
    DAY,
    NANOSECONDS["h"],
    NANOSECONDS["m"],
    *(10**power for power in range(9, -1, -1)),
)
_MAX_FLOAT_BY_KIND = frozendict({"float": sys.float_info.max, "float32": 3.4028235e38})
_MIN_FLOATS_PER_BIN = 8
_CALENDAR_UNIT_LENGTHS = frozendict({"Y": 365 * DAY, "M": 28 * DAY})


@dataclass(frozen=True, slots=True)
class CutOptions:
    """The closed side of each interval, and the position of a searched cut within its gap.

    If `is_transient`, the cuts only assign the fitted rows, and are never printed.
    """

    closed: Closed = "left"
    cut_at: CutAt = "round"
    is_transient: bool = False

    @property
    def is_right_closed(self) -> bool:
        return self.closed == "right"

    def separates(
        self, low: ExactValue | Fraction, cut: ExactValue | Fraction, high: ExactValue | Fraction
    ) -> bool:
        """Return whether `cut` assigns `low` to the lower bin and `high` to the upper bin."""
        return low <= cut < high if self.is_right_closed else low < cut <= high

    def round_to_unit(self, value: Fraction, unit: int) -> int:
        """Return the multiple of `unit` that splits all multiples as a cut at `value` does."""
        return (math.floor if self.is_right_closed else math.ceil)(value / unit) * unit


def select_gap_cuts(bins: Summary, source: Source, options: CutOptions) -> list[ExactValue]:
    """Return one cut in each gap between consecutive cells of `bins`."""
    if len(bins) < 2:
        return []
    scale, domain = source.scale, source.scale.domain
    gaps = list(zip(scale.to_values(bins.high[:-1]), scale.to_values(bins.low[1:]), strict=True))
    if not domain.is_number:
        return [_select_temporal_cut(int(low), int(high), domain, options) for low, high in gaps]
    is_integral = options.cut_at == "round" and source.is_integral
    if domain.kind == "integer" and is_integral:
        return [_select_integer_cut(int(low), int(high), options) for low, high in gaps]
    if not domain.is_float:
        return [_select_exact_cut(low, high, is_integral, domain, options) for low, high in gaps]
    cuts = [
        _select_float_cut(float(low), float(high), is_integral, domain, options)
        for low, high in gaps
    ]
    # Between nearly adjacent floats, a rounded cut may fall outside its gap.
    keys = scale.to_thresholds(cuts, options.is_right_closed)
    for index in ((keys <= bins.high[:-1]) | (bins.low[1:] < keys)).nonzero()[0]:
        cuts[index] = float(gaps[index][not options.is_right_closed])
    return [cut for cut in cuts if math.isfinite(cut)]


def _select_float_cut(
    low: float, high: float, is_integral: bool, domain: Domain, options: CutOptions
) -> float:
    """Return the midpoint of the gap, or the shortest decimal in its middle half."""
    if math.isinf(low) or math.isinf(high):
        low, high = _bound_infinite_gap(low, high, _MAX_FLOAT_BY_KIND[domain.kind])
    elif options.cut_at == "midpoint":
        return float((to_fraction(low) + to_fraction(high)) / 2)
    if is_integral and high - low < 2:
        return low if options.is_right_closed else high
    midpoint, radius = low / 2 + high / 2, high / 4 - low / 4
    if not radius:
        return midpoint
    if abs(midpoint) > 1e307:  # where rounding a float could overflow
        return float(_select_exact_cut(low, high, False, FLOAT, options))
    # The middle half is wider than one step of the finer power and narrower than one of the
    # coarser, so it contains at most one multiple of the coarser, which is the shortest decimal.
    decimal_places = -math.floor(math.log10(2 * radius))
    coarse_cut = round(midpoint, decimal_places - 1)
    return (
        coarse_cut
        if abs(coarse_cut - midpoint) <= radius * (1 + 1e-9)
        else round(midpoint, decimal_places)
    ) + 0.0


def _bound_infinite_gap(low: float, high: float, max_value: float) -> tuple[float, float]:
    """Return a finite substitute for an unbounded gap, as wide as its finite end's magnitude."""
    if math.isinf(low) and math.isinf(high):
        return -1.0, 1.0
    if math.isinf(low):
        return max(high - max(abs(high), 2.0), -max_value), high
    return low, min(low + max(abs(low), 2.0), max_value)


def _select_exact_cut(
    low: ExactValue, high: ExactValue, is_integral: bool, domain: Domain, options: CutOptions
) -> ExactValue:
    """Equivalent of `_select_float_cut` in exact rational arithmetic."""
    if is_integral and high - low < 2:  # type: ignore[operator]
        return low if options.is_right_closed else high
    start, stop = to_fraction(low), to_fraction(high)
    cut, radius = (start + stop) / 2, (stop - start) / 4
    if options.cut_at == "round":
        decimal_places = -math.floor(math.log10(2 * radius))
        coarse_cut = round(cut, decimal_places - 1)
        cut = coarse_cut if abs(coarse_cut - cut) <= radius else round(cut, decimal_places)
    return _convert_to_domain(cut, domain)


def _select_integer_cut(low: int, high: int, options: CutOptions) -> int:
    """Equivalent of `_select_exact_cut` for integers, which avoids the slow `Fraction`."""
    if high - low < 2:
        return low if options.is_right_closed else high
    unit = 10 ** math.floor(math.log10((high - low) / 2))
    # `round` breaks ties to even. The midpoint is scaled by 10 to make it an integer.
    fine_cut, coarse_cut = (
        round(5 * (low + high), -len(str(step))) // 10 for step in (unit, 10 * unit)
    )
    return coarse_cut if 2 * abs(2 * coarse_cut - low - high) <= high - low else fine_cut


def _convert_to_domain(value: Fraction, domain: Domain) -> ExactValue:
    """Convert `value` to the number type that `domain` uses for cuts."""
    if domain.is_float:
        return round_to_float32(float(value)) if domain.kind == "float32" else float(value)
    if domain.kind == "integer" and value.denominator == 1:
        return int(value)
    if domain.kind == "integer" and abs(value) < 1e14 and not float(value).is_integer():
        return float(value)
    return to_decimal(value)


def round_to_float32(value: float) -> float:
    """Return the shortest decimal of the nearest float32, unless that might overflow."""
    return float(str(np.float32(value))) if abs(value) < 3e38 else value


def _select_temporal_cut(low: int, high: int, domain: Domain, options: CutOptions) -> int:
    """Return the timestamp or duration with the coarsest unit near the middle of the gap."""
    if options.cut_at == "midpoint":
        finest_unit = domain.discrete_unit or _get_finest_unit(low, high)
        return options.round_to_unit(Fraction(low + high, 2), finest_unit)
    closed_end = low if options.is_right_closed else high
    calendar_units = ("Y", "M") if domain.kind in ("date", "datetime") else ()
    if high - low < DAY / 2 and _round_time(high, DAY, domain) not in range(low, high + 1):
        calendar_units = ()  # slow to try, and no day starts in this gap
    units: tuple[str | int, ...] = (*calendar_units, *_FIXED_TIME_UNITS)
    for unit in units:
        cut = _round_time((low + high) // 2, unit, domain)
        is_inside = options.separates(low, cut, high)
        if is_inside and (unit == DAY or 2 * abs(2 * cut - low - high) <= high - low):
            return cut
        # As with integers, monthly values are cut at a month, daily ones at a day.
        if _round_time(closed_end, unit, domain) == closed_end and (
            unit == DAY
            or _round_time(low + high - closed_end, unit, domain) == low + high - closed_end
        ):
            return closed_end
    return closed_end


def _get_finest_unit(*timestamps: Any) -> int:
    """Return 1 ns, or 1 us if `timestamps` overflow int64 nanoseconds."""
    return 1 if all(-(2**63) < timestamp < 2**63 for timestamp in timestamps) else NANOSECONDS["us"]


def _round_time(value: int, unit: str | int, domain: Domain) -> int:
    """Round `value` to the nearest year, month or fixed `unit` in the local time of `domain`."""
    local_time = value + domain.get_utc_offset(value)
    if isinstance(unit, int):
        local_time = (local_time + unit // 2) // unit * unit
    else:
        day = np.datetime64((local_time + _CALENDAR_UNIT_LENGTHS[unit] // 2) // DAY, "D")
        local_time = to_nanoseconds(day.astype(f"M8[{unit}]"))
    return convert_local_to_utc(local_time, domain)


def convert_local_to_utc(local_time: int, domain: Domain) -> int:
    """Return the first UTC timestamp at which the zone's local time reaches `local_time`.

    A repeated local time maps to its first occurrence, and a skipped one to after the transition.
    """
    if not domain.zone:
        return local_time
    early, late = sorted(
        local_time - domain.get_utc_offset(local_time + shift) for shift in (-DAY, DAY)
    )
    return early if early == late or early + domain.get_utc_offset(early) == local_time else late


def convert_formula_cuts(
    points: Sequence[Fraction],
    scale: Scale,
    options: CutOptions,
    exact: bool = False,
    bin_width: Fraction | int | None = None,
) -> list[ExactValue]:
    """Convert a formula's ascending `points` to cuts, which need not be values of the column.

    `bin_width` is the typical distance between points. Unless `exact`, temporal cuts are rounded
    to the coarsest of s, ms and us that is at most a thousandth of the narrowest bin.
    """
    domain = scale.domain
    if domain.is_number:
        if max_value := int(_MAX_FLOAT_BY_KIND.get(domain.kind, 0)):
            points = [point for point in points if abs(int(point)) <= max_value]
        numbers = [_convert_to_domain(point, domain) for point in points]
        if numbers and bin_width and is_near_float_resolution(bin_width, numbers, domain):
            numbers = [
                _round_to_separating_float(point, float(cut), domain, options)
                for point, cut in zip(points, numbers, strict=True)
            ]
        return list(dict.fromkeys(numbers))
    min_width = min((high - low for low, high in pairwise(points)), default=None)
    ratios = [(point.numerator, point.denominator) for point in points]
    return round_temporal_cuts(ratios, 0 if exact else min_width, domain, options)


def round_temporal_cuts(
    ratios: Sequence[tuple[int, int]],
    min_width: Fraction | int | None,
    domain: Domain,
    options: CutOptions,
) -> list[ExactValue]:
    """Round ascending points, each a numerator and a denominator, as in `convert_formula_cuts`.

    `min_width` is the least distance between two points, or None if there is only one.
    """
    max_unit = (DAY if min_width is None else int(min_width)) // 1000
    unit = next((unit for unit in (10**9, 10**6, 10**3) if unit <= max_unit), 1)
    ends = (numerator // denominator for numerator, denominator in (*ratios[:1], *ratios[-1:]))
    unit, sign = max(unit, _get_finest_unit(*ends)), 1 if options.is_right_closed else -1
    cuts = dict.fromkeys(
        sign * (sign * numerator // (denominator * unit)) * unit
        for numerator, denominator in ratios
    )
    # A time of day must be within one day.
    return [cut for cut in cuts if domain.kind != "time" or 0 <= cut < DAY]


def is_near_float_resolution(
    bin_width: Fraction | float, cuts: Sequence[ExactValue], domain: Domain
) -> bool:
    """Return whether a bin spans so few floats that rounding `cuts` to nearest would distort it."""
    if not domain.is_float:
        return False
    spacing = math.ulp(max(abs(float(cuts[0])), abs(float(cuts[-1]))))
    if domain.kind == "float32":
        spacing = max(spacing * 2**29, 2.0**-149)
    return bin_width < _MIN_FLOATS_PER_BIN * spacing


def _round_to_separating_float(
    point: Fraction, nearest: float, domain: Domain, options: CutOptions
) -> float:
    """Return `nearest` or its neighbor, whichever splits the floats as a cut at `point` does."""
    error = to_fraction(nearest) - point
    if error <= 0 if options.is_right_closed else error >= 0:
        return nearest
    dtype = np.float32 if domain.kind == "float32" else np.float64
    direction = -math.inf if options.is_right_closed else math.inf
    return float(str(np.nextafter(dtype(nearest), dtype(direction)))) + 0.0
