"""Compiled loops that assign bin indices and gather output values."""

from typing import Any

import numpy as np

from cutwise.aliases import Array
from cutwise.jit import MIN_ROWS_FOR_KERNEL, inline, kernel, should_postpone_loading
from cutwise.parallel import parallel_map_blocks

_BLOCK_SIZE = 1024
_MIN_ROWS_TO_ASSIGN = 400  # fewer rows take NumPy less time than a call of the kernel
_MIN_INTERPOLATED_THRESHOLDS = 21
_MAX_LINEAR_THRESHOLDS = 64  # more thresholds than this are faster to search by bisection


def assign_bin_indices(
    keys: Array, thresholds: Array, nan_index: int, dtype: np.dtype[np.generic]
) -> Array:
    """Return how many of the ascending `thresholds` are at most each key; `nan_index` for NaN."""
    element_count = len(keys) * (len(thresholds) + 2)
    if len(keys) < _MIN_ROWS_TO_ASSIGN or should_postpone_loading(element_count):
        if len(keys) < MIN_ROWS_FOR_KERNEL:
            indices = thresholds.searchsorted(keys, "right").astype(dtype)
        else:
            indices = np.zeros(len(keys), dtype)
            for threshold in thresholds:
                indices += (keys >= threshold).view(np.uint8)
        if keys.dtype.kind == "f":
            indices[np.isnan(keys)] = nan_index
        return indices
    if keys.dtype == np.int32:  # narrow comparisons process twice as many rows
        thresholds = np.maximum(thresholds[thresholds < 2**31], -(2**31)).astype(np.int32)
    indices = np.empty(len(keys), dtype)

    def assign_block(rows: slice) -> None:
        ranks = np.empty(_BLOCK_SIZE, f"i{keys.itemsize}")
        _assign_bin_indices(keys[rows], thresholds, nan_index, ranks, indices[rows])

    parallel_map_blocks(assign_block, len(keys))
    return indices


@kernel(read_only_count=2)
def _assign_bin_indices(
    keys: Array, thresholds: Array, nan_index: int, ranks: Array, indices: Array
) -> None:
    """Each search processes a block of rows at a time without branches, so that it vectorizes."""
    threshold_count = len(thresholds)
    origin, scale, last = 0.0, 0.0, threshold_count - 1.0
    is_evenly_spaced = threshold_count >= _MIN_INTERPOLATED_THRESHOLDS
    if is_evenly_spaced:
        origin = np.float64(thresholds[0])
        scale = last / (np.float64(thresholds[-1]) - origin)
        for index in range(threshold_count):
            is_evenly_spaced &= _interpolate(thresholds[index], origin, scale, last) == index
    for start in range(0, len(keys), _BLOCK_SIZE):
        block, output = keys[start : start + _BLOCK_SIZE], indices[start : start + _BLOCK_SIZE]
        size = len(block)
        # In sorted data most blocks lie within one bin, which is fast to confirm.
        low, high = 0, threshold_count
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if block[0] >= thresholds[middle] else (low, middle)
        if 0 < low < threshold_count:
            lower, upper, inside_count = thresholds[low - 1], thresholds[low], 0
            if lower <= block[-1] < upper and lower <= block[size // 2] < upper:
                for row in range(size):
                    inside_count += (block[row] >= lower) & (block[row] < upper)
            if inside_count == size:
                for row in range(size):
                    output[row] = low
                continue
        for row in range(size):
            ranks[row] = 0
        position, length = 0, threshold_count
        if is_evenly_spaced:
            # Interpolation is monotone and exact at the thresholds, so one comparison decides.
            for row in range(size):
                ranks[row] = _interpolate(block[row], origin, scale, last)
            for row in range(size):
                ranks[row] += block[row] >= thresholds[np.uint64(ranks[row])]
            position = threshold_count
        elif threshold_count > _MAX_LINEAR_THRESHOLDS:
            while length > 1:  # one step of a binary search
                half = length // 2
                for row in range(size):
                    ranks[row] += half * (block[row] >= thresholds[np.uint64(ranks[row] + half)])
                length -= half
            for row in range(size):
                ranks[row] += block[row] >= thresholds[np.uint64(ranks[row])]
            position = threshold_count
        # Five thresholds in each pass. Where the last one fills a pass, `min` removes the excess.
        for index in range(position, threshold_count, 5):
            first, second = thresholds[index], thresholds[min(index + 1, threshold_count - 1)]
            third = thresholds[min(index + 2, threshold_count - 1)]
            fourth = thresholds[min(index + 3, threshold_count - 1)]
            fifth = thresholds[min(index + 4, threshold_count - 1)]
            for row in range(size):
                key = block[row]
                count = np.int64(key >= first) + (key >= second) + (key >= third)
                ranks[row] += count + (key >= fourth) + (key >= fifth)
        has_nan = False
        for row in range(size):
            output[row] = min(np.int32(ranks[row]), np.int32(threshold_count))
            has_nan |= block[row] != block[row]
        for row in range(size if has_nan else 0):
            output[row] = output[row] if block[row] == block[row] else nan_index


@inline
def _interpolate(key: float, origin: float, scale: float, last: float) -> np.int32:
    """Return the nearest of the evenly spaced positions from 0 to `last`; 0 for NaN."""
    position: Any = (np.float64(key) - origin) * scale + 0.5
    position = position if position > 0 else 0.0
    return np.int32(position if position < last else last)


def gather_values(table: Array, indices: Array, out: Array | None = None) -> Array:
    """Return `table[indices]`, without first widening `indices` to 64 bits."""
    is_short = len(indices) < MIN_ROWS_FOR_KERNEL
    if is_short or table.dtype.kind in "Mm" or should_postpone_loading(8 * len(indices)):
        return table.take(indices, out=out)
    values = np.empty(len(indices), table.dtype) if out is None else out
    parallel_map_blocks(
        lambda rows: _gather_values(table, indices[rows], values[rows]), len(values)
    )
    return values


@kernel(read_only_count=2)
def _gather_values(table: Array, indices: Array, values: Array) -> None:
    for row in range(len(indices)):
        values[row] = table[indices[row]]
