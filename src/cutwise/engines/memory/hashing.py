"""Full summaries of long columns with few distinct values, by hashing instead of sorting."""

from typing import NamedTuple

import numpy as np

from cutwise.aliases import Array
from cutwise.backends.kernels import assign_bin_indices, gather_values
from cutwise.engines.memory.kernels import aggregate_totals, map_summable_blocks
from cutwise.engines.memory.rows import Rows
from cutwise.engines.memory.sorting import summarize_totals
from cutwise.jit import inline, kernel
from cutwise.parallel import parallel_map
from cutwise.records.summary import Summary

MAX_HASHED_KEYS = 2**15
_MIN_ROWS_PER_KEY_TO_PREFER_HASHING = 16
_BLOCK_SIZE = 512  # rows whose intermediate values fit in the CPU's first-level cache
_EMPTY_CODE, _IRREGULAR_CODE, _FIRST_CODE = range(3)


def get_max_preferred_count(row_count: int) -> int:
    """Return the number of distinct keys up to which hashing is faster than sorting."""
    return min(row_count // _MIN_ROWS_PER_KEY_TO_PREFER_HASHING, MAX_HASHED_KEYS)


class _FactorizedBlock(NamedTuple):
    """Consecutive `rows`, each with a code that indexes `keys` and `totals`."""

    rows: slice
    codes: Array
    keys: Array
    totals: Array


class FactorizedRows:
    """The full `summary` of some rows, and a code for each row that stands for its key."""

    def __init__(self, blocks: list[_FactorizedBlock], rows: Rows) -> None:
        self._blocks, self._row_count = blocks, len(rows.keys)
        keys = np.concatenate([block.keys[_FIRST_CODE:] for block in blocks])
        totals = np.concatenate([block.totals[_FIRST_CODE:] for block in blocks])
        self.summary: Summary = summarize_totals(keys, totals, rows.target_data.target)

    def assign_bin_indices(self, thresholds: Array, nan_index: int, dtype: np.dtype) -> Array:
        """Equivalent of `assign_bin_indices` that gives every irregular row `nan_index`."""
        indices = np.empty(self._row_count, dtype)

        def assign_block(block: _FactorizedBlock) -> None:
            table = assign_bin_indices(block.keys, thresholds, nan_index, dtype)
            table[_IRREGULAR_CODE] = nan_index
            gather_values(table, block.codes, indices[block.rows])

        parallel_map(assign_block, self._blocks, len(self._blocks[0].codes))
        return indices


def factorize_rows(rows: Rows, max_count: int) -> FactorizedRows | None:
    """Hash the regular keys, or return None as soon as more than `max_count` distinct are seen.

    `max_count` is at most `MAX_HASHED_KEYS`. The summary may have more cells than `max_count`.
    """
    bits_dtype = np.dtype(f"u{rows.keys.itemsize}")

    def factorize_block(block_rows: slice) -> _FactorizedBlock | None:
        block = rows.take(block_rows)
        codes = np.empty(len(block.keys), np.uint16)
        distinct_bits = np.zeros(_FIRST_CODE + max_count + 1, bits_dtype)  # 0.0 and -0.0 differ
        slots = np.zeros((8 << max_count.bit_length()) + 1, np.uint16)
        arrays = block.keys, block.keys.view(bits_dtype), block.excluded_mask
        if not (code_count := _factorize(*arrays, slots, distinct_bits, codes)):
            return None
        totals = aggregate_totals(codes, code_count, block.target_data, rows.center)
        keys = distinct_bits[:code_count].view(rows.keys.dtype)
        return _FactorizedBlock(block_rows, codes, keys, totals)

    results = map_summable_blocks(factorize_block, rows.target_data, len(rows.keys))
    blocks = list(filter(None, results))
    return FactorizedRows(blocks, rows) if len(blocks) == len(results) else None


@inline
def _hash_bits(bits: np.uint64) -> np.uint32:
    """Mix 32 bits at a time, which vectorizes. Round floats differ only in their high bits."""
    low, high = np.uint32(bits), np.uint32(np.uint64(bits) >> np.uint64(32))
    mixed = np.uint32(low * np.uint32(0x9E3779B1) + high * np.uint32(0x85EBCA6B))
    mixed = np.uint32(np.uint32(mixed ^ (mixed >> np.uint32(16))) * np.uint32(0xC2B2AE35))
    return np.uint32(mixed >> np.uint32(12))


@kernel(read_only_count=3)
def _factorize(
    keys: Array,
    bits: Array,
    excluded_mask: Array | None,
    slots: Array,
    distinct_bits: Array,
    codes: Array,
) -> int:
    """Fill `codes` with indices into `distinct_bits`. `bits` is a view of `keys`.

    `slots` is a linear probing table, and its extra last slot serves every irregular row. Returns
    the next unused code, or 0 if `distinct_bits` is too short.
    """
    last_slot, code_count = np.uint32(len(slots) - 1), _FIRST_CODE
    slots[last_slot], slot_mask = _IRREGULAR_CODE, np.uint32(len(slots) - 2)
    block_bits, block_slots = np.empty(_BLOCK_SIZE, bits.dtype), np.empty(_BLOCK_SIZE, np.uint32)
    for start in range(0, len(keys), _BLOCK_SIZE):
        size = min(len(keys) - start, _BLOCK_SIZE)
        for row in range(size):
            index = np.uint64(start + row)
            is_regular = keys[index] == keys[index]
            if excluded_mask is not None:
                is_regular &= not excluded_mask[index]
            slot = np.uint32(_hash_bits(bits[index]) & slot_mask)
            block_bits[row] = bits[index] * np.uint32(is_regular)
            block_slots[row] = slot if is_regular else last_slot
        for row in range(size):
            key, slot = block_bits[row], block_slots[row]
            code = slots[slot]
            while (distinct_bits[code] != key) | (code == _EMPTY_CODE):
                if code != _EMPTY_CODE:
                    slot = np.uint32((slot + np.uint32(1)) & slot_mask)
                elif code_count == len(distinct_bits):
                    return 0
                else:
                    distinct_bits[code_count], slots[slot] = key, code_count
                    code_count += 1
                code = slots[slot]
            codes[np.uint64(start + row)] = code
    return code_count
