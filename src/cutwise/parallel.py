"""The thread pool that columns, or blocks of one column, are distributed over."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor, wait

_MIN_ROWS_PER_THREAD = 250_000
_MIN_ROWS_PER_ITEM = 10_000  # shorter items hold the GIL for most of their run time
_thread_state = threading.local()


def count_threads(row_count: int) -> int:
    """Return how many threads are worth using for `row_count` rows of a simple kernel."""
    max_count = row_count // _MIN_ROWS_PER_THREAD
    if max_count < 2 or getattr(_thread_state, "is_worker", False):
        return 1
    # numba's setting, which joblib also lowers in its worker processes.
    setting = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    return min(max_count, (int(setting) if setting.isdecimal() else os.process_cpu_count()) or 1)


@cache
def _get_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="cutwise")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_pool.cache_clear)  # a child inherits no threads


def parallel_map[T, R](function: Callable[[T], R], items: Sequence[T], row_count: int) -> list[R]:
    """Map `function` over `items` of about `row_count` rows each, on threads if that is faster.

    If several items fail, the exception of the first is raised, as in a sequential loop.
    """
    thread_count = min(len(items), count_threads(len(items) * row_count))
    if thread_count < 2 or row_count < _MIN_ROWS_PER_ITEM:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    errors: dict[int, BaseException] = {}
    pending_indices = iter(range(len(items)))

    def run_worker() -> None:
        _thread_state.is_worker = True
        while not errors and (index := next(pending_indices, None)) is not None:
            try:
                results[index] = function(items[index])
            except BaseException as error:
                errors[index] = error
        _thread_state.is_worker = False

    futures = [_get_pool().submit(run_worker) for _ in range(thread_count - 1)]
    run_worker()
    wait([future for future in futures if not future.cancel()])
    if errors:
        raise errors[min(errors)]
    return results


def parallel_map_blocks[R](function: Callable[[slice], R], row_count: int) -> list[R]:
    """Call `function` on consecutive slices of `row_count` rows, one slice for each thread."""
    if (thread_count := count_threads(row_count)) < 2:
        return [function(slice(0, row_count))]
    block_size = -(-row_count // thread_count)
    blocks = [slice(start, start + block_size) for start in range(0, row_count, block_size)]
    return parallel_map(function, blocks, block_size)
