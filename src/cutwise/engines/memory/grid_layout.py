"""A monotone map from keys to cells of about equal row counts, on any distribution."""

import numpy as np

from cutwise.aliases import Array
from cutwise.engines.memory.sampling import KeySample
from cutwise.jit import inline, kernel
from cutwise.parallel import parallel_map_blocks

_BLOCK_SIZE = 1024  # rows whose intermediate values fit in the CPU's first-level cache
_SEGMENT_BITS = 15
_FRACTION_BITS = 32 - _SEGMENT_BITS
_NAN_SEGMENTS = 2 ** (22 - _FRACTION_BITS)  # at each end, as a conversion yields only quiet NaNs
_KNOT_STEP = 4  # in distinct sample values; wider spacing averages out the sampling noise
_ORIGIN_WINDOW = 16  # in distinct sample values
_MIN_PIVOT_SHARE = 0.04  # a rarer value is faster to collect than to compare every row with


class GridLayout:
    """Cells that follow a sample's distribution, and a cell of its own for each frequent value.

    A key's *code* is the bit pattern of its distance from the densest value, as a float32, so it is
    about logarithmic in that distance. The leading bits of the code select a *segment*, whose cells
    the remaining bits divide evenly. As in a three-way quicksort, a frequent value is a *pivot*
    that splits its cell into three, so that its rows are counted and never sorted. The cells after
    the regular ones hold the NaN and excluded rows.
    """

    def __init__(self, sample: KeySample, cell_count: int) -> None:
        self.pivots = sample.find_frequent_values(_MIN_PIVOT_SHARE)
        self.regular_cell_count = cell_count + 1 + 2 * len(self.pivots)
        self.cell_count = self.regular_cell_count + 1 + 2 * len(self.pivots)
        self._origin, self._scale = _select_origin_and_scale(sample.values)
        self._segments = np.empty(2**_SEGMENT_BITS, np.uint32)
        _plan_segments(sample.values, self._origin, self._scale, cell_count, self._segments)
        nan_entry = self.regular_cell_count << 16
        self._segments[:_NAN_SEGMENTS] = self._segments[-_NAN_SEGMENTS:] = nan_entry

    def assign_cells(
        self, keys: Array, excluded_mask: Array | None = None, out: Array | None = None
    ) -> Array:
        """Return the uint16 cell index of each of `keys`."""
        cell_indices = np.empty(len(keys), np.uint16) if out is None else out

        def assign_block(rows: slice) -> None:
            codes, entries = np.empty((2, _BLOCK_SIZE), np.uint32)
            arguments = self.pivots, self._segments, self._origin, self._scale, codes, entries
            mask = None if excluded_mask is None else excluded_mask[rows]
            _assign_cells(keys[rows], mask, *arguments, cell_indices[rows])

        parallel_map_blocks(assign_block, len(keys))
        return cell_indices


def _select_origin_and_scale(sample: Array) -> tuple[float, float]:
    """Return the value at which the ascending distinct `sample` is densest, and its density."""
    values = sample.astype(np.float64)
    values = values[np.abs(values) < 1e300]
    if (window := min(_ORIGIN_WINDOW, len(values) - 1)) < 1:
        return 0.0, 1.0
    widths = values[window:] - values[:-window]
    start = widths.argmin()
    return float(values[start + window // 2]), 1 / max(float(widths[start]), 1e-300)


@inline
def _encode_key(key: float, origin: float, scale: float) -> np.uint32:
    """Return a code that is monotone in `key`, and equal for 0.0 and -0.0."""
    bits = np.float32((np.float64(key) - origin) * scale + 0.0).view(np.int32)
    return np.uint32(bits ^ (np.int32(bits >> 31) | np.int32(-(2**31))))


@kernel(read_only_count=1)
def _plan_segments(
    sample: Array, origin: float, scale: float, cell_count: int, segments: Array
) -> None:
    """Fill `segments` with each one's first cell and its cell count, in 16 bits each.

    The cell index is interpolated between every few values of the ascending distinct `sample`.
    """
    knot_count = (len(sample) + _KNOT_STEP - 2) // _KNOT_STEP
    first_cell, low = 0, int(np.int64(_encode_key(sample[0], origin, scale)))
    segments[:] = 0
    for knot in range(knot_count):
        key = sample[min((knot + 1) * _KNOT_STEP, len(sample) - 1)]
        high = int(np.int64(_encode_key(key, origin, scale)))
        slope, offset = cell_count / knot_count / max(high - low, 1), knot * cell_count / knot_count
        for segment in range(low >> _FRACTION_BITS, high >> _FRACTION_BITS):
            distance = ((segment + 1) << _FRACTION_BITS) - low
            stop_cell = max(int(offset + slope * distance), first_cell)
            segments[segment], first_cell = (first_cell << 16) | (stop_cell - first_cell), stop_cell
        low = high
    segments[low >> _FRACTION_BITS] = (first_cell << 16) | (cell_count - first_cell)
    segments[(low >> _FRACTION_BITS) + 1 :] = cell_count << 16


@kernel(read_only_count=2)
def _assign_cells(
    keys: Array,
    excluded_mask: Array | None,
    pivots: Array,
    segments: Array,
    origin: float,
    scale: float,
    codes: Array,
    entries: Array,
    cell_indices: Array,
) -> None:
    """Each step has its own loop over a block, so that all but the table lookup vectorize."""
    for start in range(0, len(keys), _BLOCK_SIZE):
        block = keys[start : start + _BLOCK_SIZE]
        output = cell_indices[start : start + _BLOCK_SIZE]
        for row in range(len(block)):
            codes[row] = _encode_key(block[row], origin, scale)
            if excluded_mask is not None:  # the code 0 is that of a NaN
                codes[row] *= not excluded_mask[np.uint64(start + row)]
        for row in range(len(block)):
            entries[row] = segments[codes[row] >> np.uint32(_FRACTION_BITS)]
        for pivot in pivots:
            for row in range(len(block)):
                entries[row] += (np.int64(block[row] >= pivot) + (block[row] > pivot)) << 16
        for row in range(len(block)):
            fraction = (codes[row] >> (_FRACTION_BITS - 16)) & 0xFFFF
            offset = np.uint32((entries[row] & 0xFFFF) * fraction) >> 16
            output[row] = (entries[row] >> 16) + offset
