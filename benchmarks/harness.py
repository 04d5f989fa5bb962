"""Interleaved timing of calls, and the `Result` that a suite yields."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np

import cutwise as cw
from benchmarks.remote import RemoteCall

type Call = Callable[[], object] | RemoteCall


@dataclass
class Result:
    """One measured `value`, with the bounds of its target."""

    name: str
    value: float
    unit: str
    detail: str = ""
    min_value: float | None = None
    max_value: float | None = None

    @property
    def is_within_target(self) -> bool:
        meets_minimum = self.min_value is None or self.value >= self.min_value
        return meets_minimum and (self.max_value is None or self.value <= self.max_value)

    def __str__(self) -> str:
        bounds = {"at least": self.min_value, "at most": self.max_value}
        target = " ".join(
            f"{text} {bound:g}" for text, bound in bounds.items() if bound is not None
        )
        value = f"{self.value:,.0f}" if abs(self.value) >= 100 else f"{self.value:.3g}"
        status = "" if self.is_within_target else "MISSED"
        return f"{self.name:<58} {value:>7} {self.unit:<3} {target:<14} {status:<6} {self.detail}"


def load_compiler() -> None:
    """Run a kernel, because a process interprets its first small calls until numba is loaded."""
    cw.fit(np.arange(100_000.0), method=[0.5])


def time_call(call: Call) -> float:
    """Run `call` once, and return its duration in seconds."""
    if isinstance(call, RemoteCall):
        return call.measure_duration()
    start = perf_counter()
    call()
    return perf_counter() - start


def measure_best_times(*calls: Call, time_budget: float = 0.2) -> list[float]:
    """Return each call's minimum duration in seconds, running each for about `time_budget`.

    The calls are interleaved, so that background load affects all of them equally. The first run
    is a warm-up, and is the only run of a call that takes over ten times `time_budget`.
    """
    best_times = [time_call(call) for call in calls]
    total_times = [duration if duration > 10 * time_budget else 0.0 for duration in best_times]
    while min(total_times) < time_budget:
        for index, call in enumerate(calls):
            round_limit = min(total_times[index] + time_budget / 4, time_budget)
            while total_times[index] < round_limit:
                duration = time_call(call)
                total_times[index] += duration
                best_times[index] = min(best_times[index], duration)
    return best_times


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def format_times(cutwise_time: float, peer_name: str, peer_time: float) -> str:
    return f"{format_duration(cutwise_time)}; {peer_name} {format_duration(peer_time)}"


def measure_speedup(
    name: str, cutwise_call: Call, peer_name: str, peer_call: Call, min_speedup: float | None = None
) -> Result:
    """Return the time of `peer_call` divided by the time of `cutwise_call`."""
    time_call(cutwise_call)  # excludes JIT compilation
    cutwise_time, peer_time = measure_best_times(cutwise_call, peer_call)
    detail = format_times(cutwise_time, peer_name, peer_time)
    return Result(name, peer_time / cutwise_time, "x", detail, min_value=min_speedup)


def measure_time_ratio(
    name: str,
    cutwise_call: Call,
    baseline_name: str,
    baseline_call: Call,
    max_ratio: float | None = None,
    time_budget: float = 0.2,
) -> Result:
    """Return the time of `cutwise_call` divided by that of `baseline_call`, such as one sort."""
    time_call(cutwise_call)  # excludes JIT compilation
    cutwise_time, baseline_time = measure_best_times(
        cutwise_call, baseline_call, time_budget=time_budget
    )
    detail = format_times(cutwise_time, baseline_name, baseline_time)
    return Result(name, cutwise_time / baseline_time, "x", detail, max_value=max_ratio)


def compare_with_fastest_peer(
    name: str,
    cutwise_call: Call,
    min_speedup: float | None = 1,
    time_budget: float = 0.04,
    **peer_calls: Call,
) -> Result:
    """Return the time of the fastest of `peer_calls` divided by the time of `cutwise_call`."""
    time_call(cutwise_call)  # excludes JIT compilation
    cutwise_time, *peer_times = measure_best_times(
        cutwise_call, *peer_calls.values(), time_budget=time_budget
    )
    peer_time, peer_name = min(zip(peer_times, peer_calls, strict=True))
    detail = format_times(cutwise_time, peer_name, peer_time)
    return Result(name, peer_time / cutwise_time, "x", detail, min_value=min_speedup)


def summarize_speedups(
    name: str, results: Sequence[Result], min_speedup: float
) -> Iterator[Result]:
    """Yield the median and the worst of the speedups in `results`, each with the same target."""
    median = statistics.median(result.value for result in results)
    worst = min(results, key=lambda result: result.value)
    yield Result(f"{name}, median", median, "x", f"of {len(results)}", min_speedup)
    yield Result(f"{name}, worst", worst.value, "x", f"{worst.name}: {worst.detail}", min_speedup)
