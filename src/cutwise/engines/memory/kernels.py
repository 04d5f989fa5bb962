"""Compiled loops over the rows of a column."""

import math
from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cutwise.aliases import Array
from cutwise.inputs.target import TargetData, get_totals_width
from cutwise.jit import MIN_ROWS_FOR_KERNEL, inline, kernel, should_postpone_loading
from cutwise.parallel import parallel_map_blocks

_SUM_BLOCK_SIZE = 256
_MAX_COMPENSATED_CELLS = 2**22
_LANE_COUNT = 4
_COUNT_BLOCK_SIZE = 2048
_MAX_CELLS_FOR_LANES = 4096
_SCAN_CHUNK_SIZE = 2**17  # fits in the CPU cache between the minimum and the maximum


def aggregate_totals(
    codes: Array,
    code_count: int,
    target_data: TargetData,
    center: float = 0.0,
    has_frequent_code: bool = False,
) -> Array:
    """Return the totals for each of `code_count` codes. The code -1 selects the last row.

    `center` is subtracted from a regression target. `has_frequent_code` affects only the run time.
    """
    shape = code_count, get_totals_width(target_data.target)
    is_short = len(codes) < MIN_ROWS_FOR_KERNEL
    # Only counts are the same in both ways: the kernel sums floats in another order.
    if is_short or (target_data.has_only_counts and should_postpone_loading(20 * len(codes))):
        return _aggregate_with_bincount(codes, shape, target_data, center)
    # Single-threaded: threads would reorder float additions, and each allocates its own table.
    if not target_data.has_only_counts or code_count > 2**16:
        totals = np.zeros(shape)
        is_compensated = target_data.weights is not None and totals.size <= _MAX_COMPENSATED_CELLS
        _accumulate_totals(
            codes,
            target_data.class_indices,
            target_data.numeric_values,
            target_data.weights,
            float(center),
            totals,
            np.zeros(shape) if is_compensated else None,
        )
        return totals

    has_lanes = has_frequent_code or shape[0] * shape[1] <= _MAX_CELLS_FOR_LANES
    dtype = np.uint32 if len(codes) < 2**32 else np.int64  # faster to increment than floats

    def count_block(rows: slice) -> Array:
        counts = np.zeros((_LANE_COUNT if has_lanes else 1, *shape), dtype)
        class_indices = target_data.class_indices
        _count_classes(codes[rows], None if class_indices is None else class_indices[rows], counts)
        return np.asarray(counts.sum(axis=0, dtype=dtype) if has_lanes else counts[0])

    first_counts, *other_counts = parallel_map_blocks(count_block, len(codes))
    return sum(other_counts, first_counts).astype(np.float64)


def map_summable_blocks[R](
    function: Callable[[slice], R], target_data: TargetData, row_count: int
) -> list[R]:
    """Call `function` on blocks of rows whose totals add up to the same for any thread count."""
    if target_data.has_only_counts:
        return parallel_map_blocks(function, row_count)
    return [function(slice(0, row_count))]


def _aggregate_with_bincount(
    codes: Array, shape: tuple[int, int], target_data: TargetData, center: float
) -> Array:
    cells = codes.astype(np.intp) % shape[0] * shape[1]
    if target_data.class_indices is not None:
        cells += target_data.class_indices
    terms = target_data.weights
    totals = np.bincount(cells, terms, shape[0] * shape[1]).astype(np.float64, copy=False)
    if target_data.numeric_values is not None:
        deviations = target_data.numeric_values - center
        with np.errstate(over="ignore", invalid="ignore"):
            for column in 1, 2:
                terms = deviations if terms is None else terms * deviations
                totals += np.bincount(cells + column, terms, len(totals))
    return totals.reshape(shape)


@kernel(read_only_count=4)
def _accumulate_totals(
    codes: Array,
    class_indices: Array | None,
    numeric_values: Array | None,
    weights: Array | None,
    center: float,
    totals: Array,
    errors: Array | None,
) -> None:
    """With `errors`, weights are added by Kahan summation, so that equal sums of them stay tied."""
    # Interleave the four quarters, so that in sorted data consecutive additions are independent.
    row_count = len(codes)
    quarter = row_count // 4
    for step in range(row_count):
        row = np.uint64((step >> 2) + (step & 3) * quarter if step < 4 * quarter else step)
        code, weight = codes[row], 1.0 if weights is None else weights[row]
        column = 0 if class_indices is None else class_indices[row]
        if errors is None:
            totals[code, column] += weight
        else:
            previous, term = totals[code, column], weight - errors[code, column]
            totals[code, column] = previous + term
            errors[code, column] = (previous + term) - previous - term
        if numeric_values is not None:
            deviation = numeric_values[row] - center
            totals[code, 1] += weight * deviation
            totals[code, 2] += weight * deviation * deviation


@kernel(read_only_count=2)
def _count_classes(codes: Array, class_indices: Array | None, counts: Array) -> None:
    """Increment `counts`, which has the shape lanes by codes by classes."""
    lane_count, code_count, width = counts.shape
    lanes = counts.reshape(lane_count, code_count * width)
    if class_indices is None:
        _count_cells(codes, lanes)
        return
    cells = np.empty(_COUNT_BLOCK_SIZE, np.uint32)
    for start in range(0, len(codes), len(cells)):
        block = codes[start : start + len(cells)]
        for row in range(len(block)):  # a separate loop vectorizes
            code = block[row] if block[row] >= 0 else code_count - 1
            cells[row] = code * width + class_indices[np.uint64(start + row)]
        _count_cells(cells[: len(block)], lanes)


@inline
def _count_cells(cells: Array, lanes: Array) -> None:
    """Add each quarter of `cells` to its own lane, or all to a single lane.

    Consecutive increments of one element would wait for each other.
    """
    quarter, lane_mask = len(cells) // _LANE_COUNT, len(lanes) - 1
    for offset in range(quarter):
        for lane in range(_LANE_COUNT):
            lanes[np.uint64(lane & lane_mask), cells[np.uint64(lane * quarter + offset)]] += 1
    for row in range(_LANE_COUNT * quarter, len(cells)):
        lanes[0, cells[row]] += 1


def accumulate_in_place(totals: Array) -> None:
    """Replace `totals` by its cumulative sum over rows."""
    if len(totals) <= MIN_ROWS_FOR_KERNEL:
        np.add.accumulate(totals, out=totals)
    else:
        _accumulate_rows(totals)


@kernel(read_only_count=0)
def _accumulate_rows(totals: Array) -> None:
    """Sum each block from zero, so that rounding errors do not grow with every row."""
    for start in range(0, len(totals), _SUM_BLOCK_SIZE):
        block = totals[start : start + _SUM_BLOCK_SIZE]
        for column in range(totals.shape[1]):
            offset, block_total = totals[start - 1, column] if start else 0.0, 0.0
            for row in range(len(block)):
                block_total += block[row, column]
                block[row, column] = offset + block_total


def drop_excluded_keys(keys: Array, excluded_mask: Array) -> Array:
    """Return `keys[~excluded_mask]`, without NumPy's branch or row index for each key."""
    if len(keys) < MIN_ROWS_FOR_KERNEL or should_postpone_loading(10 * len(keys)):
        return keys[~excluded_mask]
    retained_keys = np.empty(len(keys) - np.count_nonzero(excluded_mask), keys.dtype)

    def copy_block(rows: slice) -> None:
        start = rows.start - np.count_nonzero(excluded_mask[: rows.start])
        count = len(keys[rows]) - np.count_nonzero(excluded_mask[rows])
        _copy_retained_keys(keys[rows], excluded_mask[rows], retained_keys[start : start + count])

    parallel_map_blocks(copy_block, len(keys))
    return retained_keys


@kernel(read_only_count=2)
def _copy_retained_keys(keys: Array, excluded_mask: Array, retained_keys: Array) -> None:
    """Every key is written, which avoids a branch, so the rows after the last one are skipped."""
    count, row_count = np.uint64(0), len(keys)
    while row_count and excluded_mask[row_count - 1]:
        row_count -= 1
    for row in range(row_count):
        retained_keys[count] = keys[row]
        count += np.uint64(not excluded_mask[row])


class KeyScan(NamedTuple):
    """The minimum and maximum key, ignoring NaN unless all keys are NaN, and whether any is."""

    low: Any
    high: Any
    has_nan: bool


def scan_keys(keys: Array, excluded_mask: Array | None = None) -> KeyScan:
    """Return the extremes of the `keys` that are not excluded, and whether any is NaN.

    At least one key must remain.
    """
    if len(keys) <= _SCAN_CHUNK_SIZE:
        return _scan_chunk(
            keys if excluded_mask is None else drop_excluded_keys(keys, excluded_mask)
        )

    def scan_block(rows: slice) -> list[KeyScan]:
        scans = []
        for start in range(rows.start, min(rows.stop, len(keys)), _SCAN_CHUNK_SIZE):
            chunk = slice(start, min(start + _SCAN_CHUNK_SIZE, rows.stop))
            mask = None if excluded_mask is None else excluded_mask[chunk]
            if mask is None or not mask.all():
                scans.append(scan_keys(keys[chunk], mask))
        return scans

    scans = chain.from_iterable(parallel_map_blocks(scan_block, len(keys)))
    lows, highs, nan_flags = zip(*scans, strict=True)
    return KeyScan(np.fmin.reduce(lows), np.fmax.reduce(highs), any(nan_flags))


def _scan_chunk(keys: Array) -> KeyScan:
    low, is_short = _find_minimum(keys), len(keys) < MIN_ROWS_FOR_KERNEL
    if low != low:
        return KeyScan(np.fmin.reduce(keys), np.fmax.reduce(keys), True)
    return KeyScan(low, keys[keys.argmax()] if is_short else np.maximum.reduce(keys), False)


def _find_minimum(keys: Array) -> Any:
    """Return NaN if any key is NaN. `argmin` has less overhead, and `min` more throughput."""
    return keys[keys.argmin()] if len(keys) < MIN_ROWS_FOR_KERNEL else np.minimum.reduce(keys)


def contains_nan(keys: Array) -> bool:
    """Return `scan_keys(keys).has_nan` in half the time."""
    if len(keys) <= _SCAN_CHUNK_SIZE:
        return math.isnan(_find_minimum(keys))
    minimums = parallel_map_blocks(lambda rows: _find_minimum(keys[rows]), len(keys))
    return any(map(math.isnan, minimums))


def is_ascending(keys: Array) -> bool:
    """Return whether `keys` are sorted and have no NaN. A sample disproves most orders."""
    if (sample := keys[:: len(keys) // 16 + 1].tolist()) != sorted(sample):
        return False
    lower, upper = keys[:-1], keys[1:]

    def is_block_ascending(rows: slice) -> bool:
        return bool((lower[rows] <= upper[rows]).all())

    # Heavy ties can pass the sample, but rarely a prefix too.
    return is_block_ascending(slice(1024)) and all(
        parallel_map_blocks(is_block_ascending, len(lower))
    )
