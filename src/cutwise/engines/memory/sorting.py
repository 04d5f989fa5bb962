"""Full summaries of in-memory rows, by the strategy that needs the least sorting."""

from typing import Any

import numpy as np

from cutwise.aliases import Array
from cutwise.backends.kernels import gather_values
from cutwise.engines.memory.kernels import (
    accumulate_in_place,
    aggregate_totals,
    is_ascending,
)
from cutwise.engines.memory.rows import Rows
from cutwise.errors import InputError
from cutwise.inputs.target import Target, TargetData, get_totals_width
from cutwise.jit import MIN_ROWS_FOR_KERNEL, kernel, should_postpone_loading
from cutwise.limits import MAX_CLASS_TOTALS
from cutwise.parallel import count_threads, parallel_map, parallel_map_blocks
from cutwise.records.summary import Summary

_MIN_ROWS_FOR_PACKED_SORT = 1_500
_BLOCK_SIZE = 1024
_SORT_COST = 10  # the time to sort a row, in the time that a simple kernel takes for one


def summarize(
    keys: Array, target_data: TargetData, center: float, is_sorted: bool = False
) -> Summary:
    """Summarize `keys`, which contain no NaN. `center` is subtracted from a regression target."""
    if target_data.is_empty and len(keys):
        if not is_sorted:
            _sort_in_place(keys := keys.copy())
        return _summarize_sorted_keys(keys, target_data)
    width = get_totals_width(target_data.target)
    is_binary = target_data.has_only_counts and width == 2
    if is_binary and len(keys) >= MIN_ROWS_FOR_KERNEL and not is_sorted:
        return _summarize_binary_by_merge(keys, target_data)
    if not is_sorted:
        order, keys = sort_with_indices(keys)
        target_data = target_data.take(order)
        del order
    if is_binary and len(keys):
        return _summarize_sorted_keys(keys, target_data)
    is_run_start = _get_run_start_mask(keys)
    end_positions = np.cumsum(is_run_start, dtype=np.int32)
    keys = keys if is_run_start.all() else keys.compress(is_run_start)
    if width > 3 and len(keys) * width > MAX_CLASS_TOTALS:
        raise InputError(
            f"{len(keys):,} distinct values by {width:,} classes are too many to count.",
            remedy="Round the column, use fewer classes, or use MDLP, Entropy or CAIM.",
        )
    running = aggregate_totals(end_positions, len(keys) + 1, target_data, center)
    accumulate_in_place(running)
    return Summary(keys, keys, running, target_data.target)


def _sort_in_place(keys: Array) -> None:
    """Equivalent of `keys.sort()` for `keys` that contain no NaN."""
    if len(keys) < MIN_ROWS_FOR_KERNEL:
        keys.sort()
    elif is_ascending(keys if keys[0] <= keys[-1] else keys[::-1]):  # NumPy's sort is not adaptive
        if keys[0] > keys[-1]:
            keys[:] = keys[::-1]
    elif keys.dtype == np.int64 and int(keys.max()) - int(low := keys.min()) < 2**32:
        offsets = keys.astype(np.uint32)  # a SIMD register holds twice as many
        offsets -= np.uint32(low % 2**32)
        _sort_on_threads(offsets)
        keys[:] = offsets
        keys += low
    else:
        _sort_on_threads(keys)


def _sort_on_threads(keys: Array) -> None:
    """Sort `keys` in place. If they are many, two threads sort the lower and the upper half."""
    if count_threads(_SORT_COST * len(keys)) < 2:
        keys.sort()
    else:
        keys.partition(middle := len(keys) // 2)
        parallel_map(np.ndarray.sort, [keys[:middle], keys[middle:]], _SORT_COST * (middle + 1))


def summarize_around_mode(rows: Rows, mode: Any) -> Summary:
    """Summarize unweighted `rows` without sorting the keys that equal `mode`, a regular key."""

    def split_block(block_rows: slice) -> tuple[Array, int]:
        block = rows.take(block_rows)
        keys = np.empty_like(block.keys)
        other_count, mode_count = _collect_other_keys(block.keys, block.excluded_mask, mode, keys)
        return keys[:other_count], mode_count

    parts, mode_counts = zip(*parallel_map_blocks(split_block, len(rows.keys)), strict=True)
    _sort_in_place(keys := np.concatenate(parts))
    keys = np.insert(keys, keys.searchsorted(mode), mode)
    summary = _summarize_sorted_keys(keys, rows.target_data)
    summary.running[summary.low.searchsorted(mode) + 1 :] += sum(mode_counts) - 1
    return summary


@kernel(read_only_count=2)
def _collect_other_keys(
    keys: Array, excluded_mask: Array | None, mode: Any, other_keys: Array
) -> tuple[int, int]:
    """Copy the regular keys that are not `mode`. Returns their count, and that of `mode`.

    The comparisons of a block vectorize, and every key is written, which avoids a branch.
    """
    is_other, other_count, mode_count = np.empty(_BLOCK_SIZE, np.uint32), np.uint64(0), 0
    for start in range(0, len(keys), _BLOCK_SIZE):
        block = keys[start : start + _BLOCK_SIZE]
        for row in range(len(block)):
            is_included = True
            if excluded_mask is not None:
                is_included = not excluded_mask[np.uint64(start + row)]
            is_other[row] = is_included & ((block[row] < mode) | (block[row] > mode))
            mode_count += is_included & (block[row] == mode)
        for row in range(len(block)):
            other_keys[other_count] = block[row]
            other_count += np.uint64(is_other[row])
    return np.intp(other_count), mode_count  # type: ignore[return-value]


def _summarize_sorted_keys(keys: Array, target_data: TargetData) -> Summary:
    """Summarize the sorted `keys` of unweighted rows that have no target, or two classes."""
    if target_data.target is None and should_postpone_loading(10 * len(keys)):
        (starts,) = _get_run_start_mask(keys).nonzero()
        keys, running = keys[starts], np.append(starts, float(len(keys)))[:, None]
    else:
        keys, running = _collapse_runs(keys, target_data.class_indices)
    return Summary(keys, keys, running, target_data.target)


@kernel(read_only_count=0, count_steps=lambda keys, _: 2 * len(keys))
def _collapse_runs(keys: Array, class_indices: Array | None) -> tuple[Array, Array]:
    """Return the distinct ones of the sorted `keys`, and the counts before each position."""
    count = 1
    for row in range(len(keys) - 1):
        count += keys[row] != keys[row + 1]
    distinct_keys = np.empty(count, keys.dtype)
    running = np.empty((count + 1, 1 if class_indices is None else 2))
    running[0, 0] = running[0, -1] = event_count = 0
    if class_indices is None and count == len(keys) < 2**31:  # this loop vectorizes
        for row in range(count):
            distinct_keys[row], running[row + 1, 0] = keys[row], np.int32(row + 1)
        return distinct_keys, running
    position, previous_key = np.uint64(1), keys[0]
    for row in range(len(keys)):
        position += np.uint64(keys[row] != previous_key)
        distinct_keys[position - np.uint64(1)] = previous_key = keys[row]
        if class_indices is not None:
            running[position, 1] = event_count = event_count + int(class_indices[row] != 0)
        running[position, 0] = row + 1 - event_count
    return distinct_keys, running


def sort_with_indices(keys: Array) -> tuple[Array, Array]:
    """Return the stable argsort of `keys`, which contain no NaN, and the sorted keys.

    `np.sort` is many times faster than `np.argsort`, so this sorts 64-bit words that pack the
    leading bits of a key with its row index.
    """
    if len(keys) < _MIN_ROWS_FOR_PACKED_SORT:
        order = np.argsort(keys, kind="stable")
        return order, keys.take(order)
    words = np.add(keys, 0, dtype=f"{keys.dtype.kind}8").view(np.int64)  # -0.0 becomes 0.0
    if keys.dtype.kind == "f":
        np.bitwise_xor(words, 2**63 - 1, out=words, where=words < 0)
    low, row_bits = words.min(), len(keys).bit_length()
    dropped_bits = max((int(words.max()) - int(low)).bit_length() + row_bits - 64, 0)
    words = np.subtract(words, low, out=words).view(np.uint64)
    words >>= dropped_bits
    words <<= row_bits
    words |= np.arange(len(keys), dtype=np.uint64)
    _sort_on_threads(words)
    words &= 2**row_bits - 1
    order = words.view(np.int64)
    keys = gather_values(keys, order)
    if (keys[1:] < keys[:-1]).any():  # some keys differ only in the dropped bits
        correction = np.argsort(keys, kind="stable")
        return order.take(correction), keys.take(correction)
    return order, keys


def count_runs(keys: Array) -> int:
    """Return the number of runs of equal elements in `keys`, which must not be empty."""
    return int(np.count_nonzero(keys[1:] != keys[:-1])) + 1


def _get_run_start_mask(sorted_keys: Array) -> Array:
    """Return a mask of the first element of each run of equal keys."""
    is_run_start = np.ones(len(sorted_keys), bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_run_start[1:])
    return is_run_start


def _summarize_binary_by_merge(keys: Array, target_data: TargetData) -> Summary:
    """Sort the keys of each of two classes and merge them, which is faster than an argsort."""
    assert target_data.class_indices is not None
    partitioned_keys = np.empty_like(keys)
    non_events, events = np.split(
        partitioned_keys, [_partition_by_class(keys, target_data.class_indices, partitioned_keys)]
    )
    if 3 * min(len(non_events), len(events)) > len(keys):
        parallel_map(_sort_in_place, [non_events, events], _SORT_COST * len(keys) // 2)
    else:  # each sort has its own threads, because one class would leave a thread idle
        _sort_in_place(non_events)
        _sort_in_place(events)
    # One run can span both classes.
    max_distinct_count = min(count_runs(partitioned_keys) + 1, len(keys))
    keys, running = np.empty(max_distinct_count, keys.dtype), np.empty((max_distinct_count + 1, 2))
    running[0] = 0
    distinct_count = _merge_sorted_classes(non_events, events, keys, running)
    return Summary(
        keys[:distinct_count],
        keys[:distinct_count],
        running[: distinct_count + 1],
        target_data.target,
    )


def summarize_totals(keys: Array, totals: Array, target: Target | None) -> Summary:
    """Summarize unordered `keys`, each with a row of `totals`. Equal keys are merged."""
    order, keys = sort_with_indices(keys)
    starts = np.flatnonzero(_get_run_start_mask(keys))
    running = np.zeros((len(keys) + 1, totals.shape[1]))
    totals.take(order, axis=0, out=running[1:], mode="clip")
    accumulate_in_place(running)
    keys = keys.take(starts)
    return Summary(keys, keys, running.take(np.append(starts, len(order)), axis=0), target)


@kernel(read_only_count=2)
def _partition_by_class(keys: Array, class_indices: Array, partitioned_keys: Array) -> int:
    """Fill `partitioned_keys` with class 0 from the front and class 1 from the back.

    Each key is written to both ends, which avoids a branch. Returns the size of class 0.
    """
    front = np.uint64(0)
    for row in range(len(keys)):
        partitioned_keys[front] = partitioned_keys[np.uint64(len(keys) - 1 - row) + front] = keys[
            row
        ]
        front += np.uint64(class_indices[row] == 0)
    return int(front)


@kernel(read_only_count=2)
def _merge_sorted_classes(non_events: Array, events: Array, keys: Array, running: Array) -> int:
    """Merge two sorted classes into distinct `keys` and `running` counts. Returns the key count."""
    non_event_index = event_index = distinct_count = np.uint64(0)
    previous_key = non_events[0] if len(non_events) else events[0]
    for row in range(len(non_events) + len(events)):
        if non_event_index < len(non_events) and event_index < len(events):
            is_event, key = (
                events[event_index] < non_events[non_event_index],
                min(non_events[non_event_index], events[event_index]),
            )
        else:
            is_event = event_index < len(events)
            key = events[event_index] if is_event else non_events[non_event_index]
        non_event_index, event_index = (
            non_event_index + np.uint64(not is_event),
            event_index + np.uint64(is_event),
        )
        distinct_count += np.uint64((key != previous_key) | (row == 0))
        keys[distinct_count - np.uint64(1)] = previous_key = key
        running[distinct_count, 0], running[distinct_count, 1] = (
            np.intp(non_event_index),
            np.intp(event_index),
        )
    return int(distinct_count)
