"""Kernels load numba on demand, and work without a usable disk cache."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cutwise as cw

KERNEL_MODULE = """
import sys
import numpy as np
from cutwise.jit import inline, kernel, listen_for_compilation

@inline
def square(value):
    return value * value

@kernel(read_only_count=1, count_steps=len)
def sum_squares(values):
    total = 0.0
    for value in values:
        total += square(value)
    return total

with listen_for_compilation(lambda: print("compiling")):
    print(sum_squares(np.full(3, 2.0)), "numba" in sys.modules)
    print(sum_squares(np.full(1_000_000, 2.0)))
"""
COMPILED_OUTPUT = ["12.0 False", "compiling", "4000000.0"]
CACHED_OUTPUT = ["12.0 False", "4000000.0"]


def run_python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines()


@pytest.fixture
def run_kernel(tmp_path):
    (script := tmp_path / "example.py").write_text(KERNEL_MODULE)
    return lambda: run_python(script, NUMBA_CACHE_DIR=str(tmp_path / "cache"))


def test_kernel_replaces_truncated_cache_files(run_kernel, tmp_path):
    assert run_kernel() == COMPILED_OUTPUT
    for pattern in "*.nbc", "*.nbi":
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(path.read_bytes()[:100])
        assert run_kernel() == COMPILED_OUTPUT
    assert run_kernel() == CACHED_OUTPUT


def test_kernel_compiles_when_cache_is_unwritable(run_kernel, tmp_path):
    run_kernel()
    (path,) = tmp_path.rglob("*.nbi")
    path.unlink()
    path.mkdir()  # unlike a permission, this also stops a privileged user
    assert run_kernel() == COMPILED_OUTPUT


def test_transform_postpones_numba_and_gives_same_indices():
    script = """
import sys, numpy as np, cutwise as cw
x = np.append(np.random.default_rng(0).normal(size=50_000).round(1), [np.nan, np.inf])
bins = cw.fit(x[:100], x[:100] > 0, [-1, 0, 0.5])
columns = x, x.astype("f4"), x[:-2].astype("i4")
transform = lambda: [bins.transform(c, output) for c in columns for output in ("index", "woe")]
expected = transform()
print("numba" in sys.modules)
cw.fit(x, method="equal_frequency")
print("numba" in sys.modules, all(map(np.array_equal, transform(), expected)))
"""
    assert run_python("-c", script) == ["False", "True True"]


def test_cached_kernel_loads_without_compiler_registries():
    script = """
import sys, numpy as np, cutwise as cw
cw.fit(np.arange(50_000.0) % 977, method="equal_frequency")
print("numba" in sys.modules, "numba.np.linalg" in sys.modules)
"""
    run_python("-c", script)
    assert run_python("-c", script) == ["True False"]


def test_short_column_imports_no_numba(tmp_path):
    script = """
import sys, numpy as np, cutwise as cw
x = np.sqrt(np.arange(500.0))
for method in ("equal_width", "equal_frequency", [5, 10]):
    cw.fit(x, x > 9, method).save(sys.argv[1])
    cw.load(sys.argv[1]).transform(x, "woe")
print("numba" in sys.modules)
"""
    assert run_python("-c", script, tmp_path / "bins.json") == ["False"]


@pytest.mark.parametrize("method", ["equal_frequency", "equal_width"])
def test_command_fits_medium_file_without_numba(method, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.lognormal(3, 1, 50_000)
    counts = pd.Series(x.round(), dtype="Int64").mask(rng.random(len(x)) < 0.1)
    table = pd.DataFrame({"amount": x.round(2) * (x > 9), "count": counts})
    table.to_csv(data_path := tmp_path / "rows.csv", index=False)
    script = """
import atexit, sys, cutwise.cli
atexit.register(lambda: print("numba" in sys.modules))
cutwise.cli.main()
"""
    arguments = "cut", data_path, "-m", method, "--as", "index", "--suffix", ""
    outputs = "--output", tmp_path / "binned.csv", "--save", tmp_path / "bins.json"
    assert run_python("-c", script, *arguments, *outputs)[-1] == "False"
    expected, actual = cw.fit_table(table, method=method), cw.load(tmp_path / "bins.json")
    assert all(actual[name].table().equals(expected[name].table()) for name in table)
    assert np.array_equal(pd.read_csv(tmp_path / "binned.csv"), expected.transform(table))
