"""Methods that cut at multiples of a step: a fixed width, a round number or a calendar unit."""

import datetime as dt
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cutwise.errors import ConstraintError, InputError
from cutwise.inputs.domain import (
    DAY,
    NANOSECONDS,
    SECOND,
    Domain,
    ExactValue,
    to_fraction,
    to_nanoseconds,
)
from cutwise.inputs.scale import Scale
from cutwise.limits import MAX_BINS
from cutwise.methods.base import Method
from cutwise.methods.counts import BinCount, resolve_bin_count, validate_n_bins
from cutwise.records.cuts import (
    CutOptions,
    convert_formula_cuts,
    convert_local_to_utc,
    is_near_float_resolution,
    round_temporal_cuts,
    round_to_float32,
)
from cutwise.records.distribution import get_value_range
from cutwise.records.summary import Source

_WEEK, _HOUR, _MINUTE = NANOSECONDS["W"], NANOSECONDS["h"], NANOSECONDS["m"]
_MEAN_MONTH = 146_097 * DAY // 4_800
_MONDAY = 4 * DAY
_YEAR_2000 = 10_957 * DAY  # so that steps of 20 or 100 years fall on round years
_MONTHS_BY_UNIT = frozendict(
    dict.fromkeys(["month", "mo", "M", "MS"], 1)
    | dict.fromkeys(["quarter", "q", "Q", "QS"], 3)
    | dict.fromkeys(["year", "y", "Y", "YS"], 12)
)
_NANOSECONDS_BY_UNIT = frozendict(NANOSECONDS, week=_WEEK, w=_WEEK, d=DAY)


class Step(NamedTuple):
    """A `length` in a column's exact units. For a calendar step, `months` is nonzero."""

    length: Fraction | int
    months: int = 0


def _make_month_step(count: int) -> Step:
    return Step(count * _MEAN_MONTH, count)


def _parse_time_step(width: Any) -> Step:
    """Parse a time step from a duration or from text such as "month", "2 weeks" or "36h"."""
    if isinstance(width, str):
        if match := re.fullmatch(r"\s*(\d*)\s*([A-Za-z]+)\s*", width):
            count, unit = int(match[1] or 1), match[2]
            # Case distinguishes "MS" from "ms", but is ignored in longer unit names.
            unit = unit.lower().removesuffix("s") if len(unit) > 2 else unit
            if unit in _MONTHS_BY_UNIT:
                return _make_month_step(count * _MONTHS_BY_UNIT[unit])
            if unit in _NANOSECONDS_BY_UNIT:
                return Step(count * _NANOSECONDS_BY_UNIT[unit])
            width = f"{count} {unit}"
        elif re.match(r"\s*P[^T]*M", width):  # ISO 8601's months, which pandas reads as minutes
            raise ValueError
    return Step(int(Domain("duration").parse_value(width)))


def compute_equal_step_cuts(
    start: Fraction,
    step: Fraction | int,
    step_indices: range,
    scale: Scale,
    cut_options: CutOptions,
) -> list[ExactValue]:
    """Return the cuts `start + step * index` for `step_indices`.

    The arithmetic uses integers, because `Fraction` is slow.
    """
    denominator = math.lcm(start.denominator, step.denominator)
    first = start.numerator * (denominator // start.denominator)
    stride = step.numerator * (denominator // step.denominator)
    numerators = [first + stride * index for index in step_indices]
    domain, max_index = scale.domain, max(abs(step_indices.start), abs(step_indices.stop))
    if not domain.is_number:
        ratios = [(numerator, denominator) for numerator in numerators]
        return round_temporal_cuts(ratios, step if len(ratios) > 1 else None, domain, cut_options)
    if domain.is_float and abs(first) + stride * max_index < denominator * 10**38:
        cuts = [numerator / denominator for numerator in numerators]
        if cuts and not is_near_float_resolution(stride / denominator, cuts, domain):
            # A transient cut is never printed, and its threshold is rounded in the same way.
            needs_rounding = domain.kind == "float32" and not cut_options.is_transient
            return list(map(round_to_float32, cuts) if needs_rounding else cuts)
    elif domain.kind == "integer" and abs(first) + stride * max_index < 10**14:
        # Below this bound, no quotient that has a remainder rounds to an integer.
        return [
            numerator / denominator if numerator % denominator else numerator // denominator
            for numerator in numerators
        ]
    points = [Fraction(numerator, denominator) for numerator in numerators]
    return convert_formula_cuts(points, scale, cut_options, bin_width=step)


def _compute_step_cuts(
    source: Source, cut_options: CutOptions, step: Step, origin: ExactValue | None
) -> list[ExactValue]:
    """Return a cut at each multiple of `step` from `origin` that has values on both sides."""
    if (bounds := get_value_range(source)) is None:
        return []
    (low, high), domain = bounds, source.scale.domain
    if high - low > step.length * (MAX_BINS - 1):
        raise ConstraintError(
            f"The step width would make over {MAX_BINS:,} bins, which is the limit.",
            remedy="Use a greater width, or remove the outliers.",
        )
    # Steps over an hour use local time, so that a day always starts at midnight.
    uses_local_time = domain.zone is not None and step.length > _HOUR
    if origin is None and domain.is_number:
        start = Fraction()
    elif origin is None:
        start = Fraction(_MONDAY * (domain.family.endswith("date") and step.length % _WEEK == 0))
        start = Fraction(_YEAR_2000) if step.months else start
        start -= domain.get_utc_offset(int(low)) if domain.zone and not uses_local_time else 0
    else:
        start = to_fraction(origin) + (domain.get_utc_offset(int(origin)) if uses_local_time else 0)
    if domain.is_number:
        if cut_options.is_right_closed:
            indices = range(-((start - low) // step.length), -((start - high) // step.length))
        else:
            indices = range((low - start) // step.length + 1, (high - start) // step.length + 1)
        return compute_equal_step_cuts(start, step.length, indices, source.scale, cut_options)
    margin = step.length + uses_local_time * DAY  # month lengths and UTC offsets vary
    step_indices = range(
        (low - margin - start) // step.length, (high + margin - start) // step.length + 2
    )
    if step.months:
        points = _add_months(int(start), np.array(step_indices) * step.months)
    else:
        points = [start + index * step.length for index in step_indices]
    if uses_local_time:
        points = sorted(Fraction(convert_local_to_utc(int(point), domain)) for point in points)
    inner_points = [point for point in points if cut_options.separates(low, point, high)]
    return convert_formula_cuts(inner_points, source.scale, cut_options, exact=True)


def _add_months(timestamp: int, months: Any) -> list[Fraction]:
    """Return `timestamp` plus each count in `months`, clipping the day to the month's length."""
    day = np.datetime64(timestamp // DAY, "D")
    month = day.astype("M8[M]")
    target_months = month + months.astype("m8[M]")
    last_days = (target_months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
    days = np.minimum(target_months.astype("M8[D]") + (day - month), last_days)
    return [Fraction(to_nanoseconds(target_day) + timestamp % DAY) for target_day in days]


def _normalize_width(width: Any) -> Any:
    """Convert a NumPy or pandas calendar offset to a serializable number or text."""
    if isinstance(width, np.timedelta64):
        if (unit := np.datetime_data(width.dtype)[0]) in ("M", "Y"):
            return f"{width.astype('m8[M]').astype(int)} months"
        return int(width.astype(int)) if unit == "generic" else width
    if type(width).__name__ == "DateOffset" and len(width.kwds) == 1:
        ((unit, count),) = width.kwds.items()
        if unit.endswith("s"):  # `month=2` means February, not a duration
            return f"{width.n * count} {unit}"
    return width


@dataclass(frozen=True, repr=False)
class FixedWidth(Method):
    """Bins of a given width that cover the range of the column.

    Parameters
    ----------
    width : number, duration or str
        The bin width. For times, a duration or text such as "month", "quarter", "year", "2 weeks"
        or "6h".
    origin : number or date, optional
        A point on the grid of cuts. The default is 0, or for dates the start of a year, a week
        (Monday) or a day.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit([3, 18, 37], method=cw.FixedWidth(10, origin=5)).cuts
    [5, 15, 25, 35]
    """

    width: Any
    origin: Any = None

    def __post_init__(self) -> None:
        for name in ("width", "origin"):
            if isinstance(value := getattr(self, name), np.floating):
                self._set_field(name, float(str(value)))  # so that float32 0.1 becomes 0.1
        self._set_field("width", _normalize_width(self.width))
        expected = "a number above zero, a duration, or text such as 'month' or '2 weeks'"
        if not isinstance(self.width, str | dt.timedelta | np.timedelta64 | Decimal):
            self._check_number("width", 5e-324, 1e308, expected)
        try:
            is_positive = self._parse_step().length > 0
        except InputError, ValueError, OverflowError:
            is_positive = False
        if not is_positive:
            raise self._make_parameter_error("width", expected)

    def _parse_step(self) -> Step:
        is_number = isinstance(self.width, ExactValue)
        return Step(to_fraction(self.width)) if is_number else _parse_time_step(self.width)

    def find_cuts(self, source: Source, cut_options: CutOptions) -> list[ExactValue]:
        domain, step = source.scale.domain, self._parse_step()
        if source.extent is None:
            return []
        if domain.is_number != isinstance(self.width, ExactValue) or (
            step.months and not domain.family.endswith("date")
        ):
            example = "10" if domain.is_number else "'7 days'"
            raise ConstraintError(
                t"FixedWidth: {self._get_argument('width')} is not a valid step for "
                t"{domain.family}s.",
                remedy=f"Use a width such as {example}.",
            )
        origin = None if self.origin is None else domain.parse_value(self.origin)
        if origin is not None and not math.isfinite(origin):
            raise self._make_parameter_error("origin", "finite")
        return _compute_step_cuts(source, cut_options, step, origin)


@dataclass(frozen=True, repr=False)
class Pretty(Method):
    """Round cuts, as on a chart axis: steps of 1, 2 or 5 times a power of ten.

    Dates and times use the nearest conventional clock or calendar step.

    Parameters
    ----------
    n_bins : int or {"sturges", "scott", "fd", "sqrt"}, default 10
        The approximate number of bins, or a rule that estimates it.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit([0, 97], method=cw.Pretty(5)).cuts
    [20, 40, 60, 80]
    """

    n_bins: BinCount = 10

    def __post_init__(self) -> None:
        validate_n_bins(self)

    def find_cuts(self, source: Source, cut_options: CutOptions) -> list[ExactValue]:
        if (bounds := get_value_range(source)) is None:
            return []
        domain = source.scale.domain
        ideal_step = (bounds[1] - bounds[0]) / resolve_bin_count(self.n_bins, source)
        ideal_step = max(ideal_step, Fraction(domain.discrete_unit))
        step = (
            Step(_round_numeric_step(ideal_step))
            if domain.is_number
            else _round_time_step(ideal_step, domain)
        )
        return _compute_step_cuts(source, cut_options, step, None)


def _round_numeric_step(ideal_step: Fraction) -> Fraction:
    """Round `ideal_step` to 1, 2 or 5 times a power of ten, with the limits of R's `pretty`."""
    power = Fraction(10) ** math.floor(
        math.log10(ideal_step.numerator) - math.log10(ideal_step.denominator)
    )
    factors = {1: 14, 2: 28, 5: 70, 10: math.inf}  # upper limit, in tenths of `power`
    return power * next(
        factor for factor, limit in factors.items() if 10 * ideal_step / power <= limit
    )


def _round_time_step(ideal_step: Fraction, domain: Domain) -> Step:
    """Return the conventional clock or calendar step nearest to `ideal_step` by ratio."""
    steps = [Step(unit * count) for unit in (SECOND, _MINUTE) for count in (1, 2, 5, 10, 15, 30)]
    steps += [Step(_HOUR * count) for count in (1, 2, 3, 6, 12, 24, 48)]
    if ideal_step < SECOND:
        steps.append(Step(max(_round_numeric_step(ideal_step), Fraction(1))))
    elif domain.family.endswith("date"):
        years = max(int(_round_numeric_step(ideal_step / (12 * _MEAN_MONTH))), 1)
        steps += [Step(_WEEK), Step(2 * _WEEK), *map(_make_month_step, (1, 2, 3, 6, 12 * years))]
    else:
        steps.append(Step(max(int(_round_numeric_step(ideal_step / DAY)), 1) * DAY))
    return min(steps, key=lambda step: abs(math.log(step.length / ideal_step)))
