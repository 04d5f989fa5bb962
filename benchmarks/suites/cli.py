"""End-to-end time of the commands, including process start-up."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import (
    Result,
    format_times,
    measure_best_times,
    measure_speedup,
    measure_time_ratio,
)
from benchmarks.remote import OPTBINNING

EXAMPLE_PATH = Path(__file__).parents[2] / "examples/breast_cancer.csv"
ROW_COUNT, COLUMN_COUNT = 1_000_000, 20

# The same work in one process: read, fit, save the bins, transform to WoE and write.
PEER_SCRIPT = """
import pandas as pd
from optbinning import BinningProcess

table = pd.read_csv("rows.csv")
names = [name for name in table if name != "default"]
process = BinningProcess(names).fit(table[names], table["default"])
process.save("bins.pickle")
table[names] = process.transform(table[names], metric="woe", metric_missing="empirical")
table.to_csv("optbinning.csv", index=False)
"""

POLARS_SCRIPT = """
import polars as pl, polars.selectors as cs

table = pl.read_csv("rows.csv")
bins = cs.numeric().exclude("default").bin_quantiles(10, labels=False)
table.with_columns(bins).write_csv("polars.csv")
"""

PANDAS_SCRIPT = """
import pandas as pd

table = pd.read_csv("short.csv")
for name in table.select_dtypes("number").columns.drop("default"):
    table[name] = pd.qcut(table[name], 10, labels=False, duplicates="drop")
table.to_csv("pandas.csv", index=False)
"""
# The same choices as the two scripts: ten quantiles of each numeric column but the target.
QUANTILE_FLAGS = ("-m", "equal_frequency", "-b", "10", "--exclude", "default,x4,x9,x14,x19")


def make_loan_table(row_count: int) -> pa.Table:
    """Return amounts, ratios, counts, nullable scores and categories, with a correlated target."""
    rng = np.random.default_rng(0)
    risk = rng.normal(size=row_count)
    grades = np.array([f"grade {letter}" for letter in "ABCDEFGH"])
    generators = [
        lambda x: np.exp(9 + x / 2).round(2),
        lambda x: (1 / (1 + np.exp(-x))).round(4),
        lambda x: rng.poisson(np.exp(x / 2)),
        lambda x: pa.array((650 - 60 * x).astype(int), mask=rng.random(row_count) < 0.05),
        lambda x: grades[(x + 4).clip(0, 7).astype(int)],
    ]
    columns = {
        f"x{index}": generators[index % len(generators)](
            risk * index / COLUMN_COUNT + rng.normal(size=row_count)
        )
        for index in range(COLUMN_COUNT)
    }
    return pa.table(columns | {"default": (risk + rng.logistic(size=row_count) > 2).astype(int)})


def run_python(executable: str, directory: str, *arguments: str) -> None:
    # Cache bytecode as an installed package does, even if PYTHONDONTWRITEBYTECODE is set.
    overrides = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{directory}/bytecode"}
    command = [executable, *arguments]
    subprocess.run(
        command, cwd=directory, env=os.environ | overrides, check=True, capture_output=True
    )


def measure_cpu_time(run_process: Callable[[], None]) -> float:
    """Return the user and system time, in seconds, of the processes that `run_process` runs."""
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run_process()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def measure_cpu_ratio(
    name: str,
    run_cutwise: Callable[[], None],
    peer_name: str,
    run_peer: Callable[[], None],
    max_ratio: float,
    repeat_count: int,
) -> Result:
    """Return the ratio of the best CPU times, which other load on the machine barely affects."""
    times = [
        (measure_cpu_time(run_cutwise), measure_cpu_time(run_peer)) for _ in range(repeat_count)
    ]
    cutwise_time, peer_time = map(min, zip(*times, strict=True))
    detail = format_times(cutwise_time, peer_name, peer_time)
    return Result(name, cutwise_time / peer_time, "x", detail, max_value=max_ratio)


def compare_with_scripts(directory: str) -> Iterator[Result]:
    """Compare the commands with scripts, on the three CSV files in `directory`."""
    run = partial(run_python, sys.executable, directory)
    for arguments in [
        ("fit", "short.csv", *QUANTILE_FLAGS, "-o", "short.json"),
        ("apply", "short.json", "short.csv", "-o", "cutwise.csv"),
    ]:
        name = f"cutwise {arguments[0]}, 500 rows: CPU time"
        run_cutwise = partial(run, "-m", "cutwise", *arguments)
        yield measure_cpu_ratio(
            name, run_cutwise, "pandas", partial(run, "-c", PANDAS_SCRIPT), 1, 5
        )
    output_flags = ("--as", "index", "--suffix", "", "-o", "cutwise.csv")
    run_cutwise = partial(run, "-m", "cutwise", "cut", "medium.csv", *QUANTILE_FLAGS, *output_flags)
    run_peer = partial(run, "-c", PANDAS_SCRIPT.replace("short.csv", "medium.csv"))
    yield measure_cpu_ratio(
        "cutwise cut, 10,000 rows: CPU time", run_cutwise, "pandas", run_peer, 1, 5
    )
    run_cutwise = partial(run, "-m", "cutwise", "cut", "rows.csv", *QUANTILE_FLAGS, *output_flags)
    name = f"cutwise cut, CSV of {ROW_COUNT:,} by {COLUMN_COUNT}"
    run_peer = partial(run, "-c", POLARS_SCRIPT)
    yield measure_cpu_ratio(f"{name}: CPU time", run_cutwise, "Polars", run_peer, 1.5, 5)
    yield measure_time_ratio(
        f"{name}: elapsed time", run_cutwise, "Polars", run_peer, 1.5, time_budget=8
    )


def run_suite() -> Iterator[Result]:
    with TemporaryDirectory() as directory:
        run_cutwise = partial(run_python, sys.executable, directory, "-m", "cutwise")
        for name, arguments, max_value in [
            ("cutwise --help", ["--help"], 0.3),
            (
                "cutwise fit, 569 rows by 10 columns",
                ["fit", str(EXAMPLE_PATH), "-t", "diagnosis"],
                2,
            ),
        ]:
            run_cutwise(*arguments)
            (elapsed_time,) = measure_best_times(partial(run_cutwise, *arguments), time_budget=3)
            yield Result(name, elapsed_time, "s", max_value=max_value)

        write_options = pyarrow.csv.WriteOptions(quoting_style="none")
        for stem, row_count in ("rows", ROW_COUNT), ("medium", 10_000), ("short", 500):
            path = f"{directory}/{stem}.csv"
            pyarrow.csv.write_csv(make_loan_table(row_count), path, write_options)
        yield from compare_with_scripts(directory)

        def fit_and_apply() -> None:
            run_cutwise("fit", "rows.csv", "--target", "default", "--output", "bins.json")
            run_cutwise("apply", "bins.json", "rows.csv", "--as", "woe", "--output", "cutwise.csv")

        run_peer = partial(run_python, OPTBINNING.get_executable(), directory, "-c")
        run_peer("import pandas, optbinning")  # caches the peer's bytecode
        name = f"cutwise fit, then apply: CSV of {ROW_COUNT:,} by {COLUMN_COUNT}"
        yield measure_speedup(
            name, fit_and_apply, "pandas and optbinning", partial(run_peer, PEER_SCRIPT), 5
        )
