"""Every method, column type, container and output at three row counts, lowest speedup first.

Each case is compared with the faster of Polars and pandas, or with one sort if neither supports it.
"""

from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.preprocessing import KBinsDiscretizer

import cutwise as cw
from benchmarks.columns import make_binary_target
from benchmarks.harness import (
    Result,
    compare_with_fastest_peer,
    format_times,
    load_compiler,
    measure_best_times,
    measure_time_ratio,
    summarize_speedups,
)
from benchmarks.shapes import CONTAINERS, convert_series
from cutwise.methods import METHODS

ROW_COUNTS = 100, 10_000, 10_000_000
MAX_SLOW_CALL_ROWS = 1_000_000  # for calls that would take seconds at the largest row count
# At ten million rows, Distinct exceeds the limit on bins, and BayesianBlocks takes over 10 s.
SLOW_METHODS = ("distinct", "bayesian_blocks")


def make_columns(row_count):
    rng = np.random.default_rng(row_count)
    x = rng.gamma(1.5, 2000, row_count)
    return {
        "float": x,
        "integers": (x * 50).astype(np.int64),
        "small integers": (x / 200).astype(np.int16),
        "float32": x.astype(np.float32),
        "dates": np.datetime64("2015-01-01", "us") + (x * 1e10).astype("m8[us]"),
        "half missing": np.where(rng.random(row_count) < 0.5, np.nan, x),
    }


def measure_cuts(name, x, data, bin_count):
    series, polars_series = pd.Series(x), pl.Series(x, nan_to_null=True).to_physical()
    bins = cw.fit(data, method=cw.EqualFrequency(bin_count))
    cuts = [cut.value // 1000 for cut in bins.cuts] if x.dtype.kind == "M" else bins.cuts

    def cut_equal_width_with_polars():
        low, high = polars_series.min(), polars_series.max()
        edges = dict.fromkeys(low + (high - low) * step / bin_count for step in range(1, bin_count))
        edges = dict.fromkeys(map(int, edges)) if x.dtype.kind in "iM" else edges
        return polars_series.bin_intervals(list(edges), labels=False)

    # pandas is slower than Polars on large columns, and would dominate the suite's run time.
    include_pandas = len(x) < 1_000_000
    yield compare_with_fastest_peer(
        f"transform, {name}",
        partial(bins.transform, data),
        Polars=partial(polars_series.bin_intervals, cuts, labels=False),
    )
    yield compare_with_fastest_peer(
        f"equal width, {name}",
        partial(cw.cut, data, cw.EqualWidth(bin_count), output="index"),
        Polars=cut_equal_width_with_polars,
        **({"pandas": partial(pd.cut, series, bin_count, labels=False)} if include_pandas else {}),
    )
    yield compare_with_fastest_peer(
        f"equal frequency, {name}",
        partial(cw.cut, data, cw.EqualFrequency(bin_count), output="index"),
        Polars=partial(polars_series.bin_quantiles, bin_count, labels=False),
        **(
            {"pandas": partial(pd.qcut, series, bin_count, False, duplicates="drop")}
            if include_pandas
            else {}
        ),
    )


def measure_outputs(x, y):
    bins, series = cw.fit(x, y, "equal_frequency"), pl.Series(x)
    assign_indices = partial(series.bin_intervals, bins.cuts, labels=False)
    cut_labels = partial(cw.cut, series, cw.EqualFrequency(10))
    yield compare_with_fastest_peer(
        "equal frequency to labels", cut_labels, Polars=partial(series.qcut, 10)
    )
    values = pl.Series(bins.table()["woe"].to_numpy())
    peer_calls = {
        "label": partial(series.bin_intervals, bins.cuts, labels=bins.labels),
        "onehot": lambda: assign_indices().to_dummies(),
        **dict.fromkeys(["woe", "mean", "midpoint"], lambda: values.gather(assign_indices())),
    }
    for output, peer_call in peer_calls.items():
        for container in CONTAINERS:
            transform = partial(bins.transform, convert_series(series, container), output)
            yield compare_with_fastest_peer(f"{output}, {container}", transform, Polars=peer_call)


def measure_other_calls(x):
    text = pl.Series(np.minimum(x // 400, 39).astype(np.int64)).cast(pl.String)
    bins = cw.fit(text)
    mapping = {group[0]: index for index, group in enumerate(bins.groups)}
    peer_call = partial(text.replace_strict, mapping, default=99)
    for container_name, data in ("Polars", text), ("pandas", text.to_pandas()):
        yield compare_with_fastest_peer(
            f"transform, text, {container_name}", partial(bins.transform, data), Polars=peer_call
        )
    x = x[:MAX_SLOW_CALL_ROWS]
    yield compare_with_fastest_peer(
        f"ntile, {len(x):,} rows",
        partial(cw.ntile, x, 10),
        Polars=partial(pl.Series(x).rank, "ordinal"),
    )
    table = np.stack([x, x[::-1]], axis=1)
    peer_call = partial(KBinsDiscretizer(10, encode="ordinal", subsample=None).fit_transform, table)
    yield compare_with_fastest_peer(
        f"Discretizer, {len(x):,} rows",
        partial(cw.Discretizer().fit_transform, table),
        sklearn=peer_call,
    )


def measure_methods(x, y):
    """Yield each method's slowest interface. At ten million rows, each method uses only one."""
    series = pl.Series(x)
    inputs = {container: convert_series(series, container) for container in CONTAINERS}
    interfaces = [*CONTAINERS, "estimator"]
    (sort_time,) = measure_best_times(partial(np.sort, x), time_budget=0.05)
    special_cases = {"manual": cw.Manual([1000, 3000]), "fixed_width": cw.FixedWidth(1000)}

    def cut_column(interface, method, target):
        if interface == "estimator":
            return cw.Discretizer(method).fit_transform(x[:, None], target)
        return cw.cut(inputs[interface], method, y=target, output="index")

    for index, (name, method_class) in enumerate(METHODS.items()):
        if name in SLOW_METHODS and len(x) > MAX_SLOW_CALL_ROWS:
            continue
        method = special_cases.get(name) or method_class()
        target = y if method.tasks else None
        is_long = len(x) > MAX_SLOW_CALL_ROWS
        selected = [interfaces[index % len(interfaces)]] if is_long else interfaces
        calls = [partial(cut_column, interface, method, target) for interface in selected]
        cw.fit(x[:400_000], None if target is None else y[:400_000], method)  # JIT compilation
        times = measure_best_times(*calls, time_budget=0.01)
        duration, interface = max(zip(times, selected, strict=True))
        detail = f"{interface}: {format_times(duration, 'np.sort', sort_time)}"
        yield Result(f"{name} / np.sort", duration / sort_time, "x", detail)


def measure_against_sort(x, y):
    rng = np.random.default_rng(1)
    weights, classes = rng.random(len(x)) + 0.5, (x // 500 + rng.integers(0, 20, len(x))) % 50
    calls = {
        "equal frequency, weighted": partial(cw.fit, x, weights=weights),
        "KMeans, weighted": partial(cw.fit, x, None, "kmeans", weights=weights),
        "Auto": partial(cw.fit, x, y),
        "Auto, weighted": partial(cw.fit, x, y, weights=weights),
        "Auto, numeric target": partial(cw.fit, x, y + weights),
        "Auto, 50 classes": partial(cw.fit, x, classes, task="multiclass"),
        "Optimal, 50 classes": partial(cw.fit, x, classes, "optimal", task="multiclass"),
        "MDLP, weighted": partial(cw.fit, x, y, "mdlp", weights=weights),
        "Entropy, numeric target": partial(cw.fit, x, y + weights, "entropy"),
    }
    for name, call in calls.items():
        yield measure_time_ratio(f"{name} / np.sort", call, "np.sort", partial(np.sort, x))


def measure_against_peers(row_count, y):
    columns_by_type = make_columns(row_count)
    for type_name, x in columns_by_type.items():
        yield from measure_cuts(type_name, x, x, 10)
    x = columns_by_type["float"]
    for container_name, container in (
        ("pandas", pd.Series),
        ("Polars", pl.Series),
        ("Arrow", pa.array),
    ):
        yield from measure_cuts(container_name, x, container(x), 10)
    yield from measure_cuts(
        "Polars nulls",
        columns_by_type["half missing"],
        pl.Series(columns_by_type["half missing"], nan_to_null=True),
        10,
    )
    if row_count >= 10_000:
        yield from measure_cuts("1,000 bins", x, x, 1000)
    yield from measure_outputs(x, y)
    yield from measure_other_calls(x)


def run_suite(row_counts=ROW_COUNTS):
    load_compiler()
    for row_count in row_counts:
        x = make_columns(row_count)["float"]
        y = make_binary_target(x)
        speedups = sorted(measure_against_peers(row_count, y), key=lambda result: result.value)
        summary = summarize_speedups("all speedups", speedups, 1)
        for result in chain(speedups, summary, measure_methods(x, y)):
            result.name = f"{row_count:,} rows: {result.name}"
            yield result
    x = make_columns(MAX_SLOW_CALL_ROWS)["float"]
    for result in measure_against_sort(x, make_binary_target(x)):
        result.name = f"{len(x):,} rows: {result.name}"
        yield result
