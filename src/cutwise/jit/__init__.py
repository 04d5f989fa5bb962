"""The kernel decorators. numba takes about 0.3 s to load, so only a call imports it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, cast

import numpy as np

from cutwise.aliases import Array
lazy from cutwise.jit.compiler import compile_helper, compile_kernel

# For fewer rows, a caller uses the equivalent NumPy function if one exists.
MIN_ROWS_FOR_KERNEL = 4096
# In loop iterations: about half of the time that loading numba takes, and 0 once it is loaded.
_interpreter_budget = 200_000
_ELEMENTS_PER_STEP = 2_500  # that NumPy compares in the time of one interpreted iteration
_ELEMENTS_PER_SORTED_ROW = 35
_MAX_ROWS_WITHOUT_KERNELS = 500_000  # a table of longer columns would exhaust the budget
_is_single_job = False
_compile_listeners: list[Callable[[], object]] = []
_lock = threading.Lock()


def kernel[F: Callable[..., Any]](
    read_only_count: int, count_steps: Callable[..., int] | None = None
) -> Callable[[F], F]:
    """Return a decorator that compiles a function on its first call and caches it on disk.

    The first `read_only_count` arguments are arrays that the kernel does not modify. They are
    passed as read-only contiguous views, because numba compiles a specialization for each
    combination of writable, read-only and strided arrays.

    `count_steps` estimates a call's loop iterations from its arguments. With it, the first small
    calls of a process are interpreted, so the function must give the same result in plain Python.
    """

    def decorate(function: F) -> F:
        compiled: Any = None

        @wraps(function)
        def call_kernel(*arguments: Any) -> Any:
            global _interpreter_budget
            nonlocal compiled
            if compiled is None:
                if count_steps and _spend_budget(count_steps(*arguments)):
                    with np.errstate(all="ignore"):
                        return function(*arguments)
                with _lock:
                    _interpreter_budget = 0
                    compiled = compiled or compile_kernel(function, _notify_listeners)
            if not read_only_count:
                return compiled(*arguments)
            inputs = map(_to_read_only, arguments[:read_only_count])
            return compiled(*inputs, *arguments[read_only_count:])

        return cast(F, call_kernel)

    return decorate


def should_postpone_loading(element_count: int) -> bool:
    """Return whether NumPy should do `element_count` simple operations instead of a kernel.

    That is so until numba is loaded, or such calls have taken a part of the time to load it.
    """
    return _spend_budget(element_count // _ELEMENTS_PER_STEP)


def expect_single_job() -> None:
    """Declare that the process exits after one job, so that loading numba may not pay off."""
    global _is_single_job
    _is_single_job = True


def should_postpone_fitting(row_count: int) -> bool:
    """Return whether NumPy should sort a long column. If not, no later call postpones loading."""
    global _interpreter_budget
    is_small_job = _is_single_job and row_count <= _MAX_ROWS_WITHOUT_KERNELS
    if not (is_small_job and should_postpone_loading(_ELEMENTS_PER_SORTED_ROW * row_count)):
        _interpreter_budget = 0
    return _interpreter_budget > 0


def _spend_budget(step_count: int) -> bool:
    global _interpreter_budget
    if step_count >= _interpreter_budget:
        return False
    with _lock:
        _interpreter_budget = max(_interpreter_budget - step_count, 0)
    return True


class _InlineHelper:
    """A function that is compiled when a kernel calls it, and interpreted when Python does."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @cached_property
    def _dispatcher(self) -> Any:
        return compile_helper(self._function)

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a helper of kernels. Define it in their module: numba's cache tracks no other."""
    return cast(F, _InlineHelper(function))


@contextmanager
def listen_for_compilation(listener: Callable[[], object]) -> Iterator[None]:
    """Call `listener` before each compilation of a kernel that is not in the disk cache."""
    _compile_listeners.append(listener)
    try:
        yield
    finally:
        _compile_listeners.remove(listener)


def _notify_listeners() -> None:
    for listener in _compile_listeners:
        listener()


def _to_read_only(array: Array | None) -> Array | None:
    if array is None:
        return None
    view = np.ascontiguousarray(array).view()
    view.setflags(False)  # type: ignore[call-arg]  # the keyword `write` is slower to parse
    return view
