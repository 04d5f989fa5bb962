"""Outputs, options and tables of `Bins`."""

import copy
import math
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cutwise as cw
from tests.support.columns import make_binary_sample

X, Y = make_binary_sample((1, 8, 2), (3, 5, 5), (9, 3, 9), (None, 1, 3))


def test_indices_are_ordered_regular_missing_special_unknown():
    bins = cw.fit([1], method=cw.Manual([5], range=(0, 9)), special=[99, -1, math.inf])
    x = [0, 9, None, 99, -1, math.inf, 10, -math.inf]
    assert bins.transform(x).tolist() == [0, 1, 2, 3, 4, 5, 6, 6]
    labels = ["[0, 5)", "[5, 9]", "missing", "special 99", "special -1", "special inf", "unknown"]
    assert bins.table()["bin"].tolist() == labels


@pytest.mark.parametrize(("n_bins", "dtype"), [(254, "u1"), (255, "u2"), (65_535, "u4")])
def test_index_output_uses_smallest_dtype(n_bins, dtype):
    index = cw.cut(pa.array([*range(n_bins), None]), cw.Distinct(), output="index").to_numpy()
    assert index.dtype == dtype
    assert np.array_equal(index, np.arange(n_bins + 1))


def test_special_values_do_not_affect_cuts():
    assert cw.fit([-999, 0, 10], method=cw.EqualWidth(2), special=-999).cuts == [5]


def test_most_frequent_policy_reassigns_values_unseen_in_fit():
    bins = cw.fit(["a", "b", "b", "?"], special=["?", "!"])
    assert bins.transform(["new", None, "?", "!"], unknown="most_frequent").tolist() == [1, 1, 3, 1]
    assert cw.fit(["a", None]).transform([None], unknown="most_frequent").tolist() == [1]


def test_missing_nearest_assigns_bin_with_nearest_event_rate():
    bins = cw.fit(X, Y, [2, 5], missing="nearest")
    assert bins.transform([None, 9]).tolist() == [2, 2]
    assert bins.labels[2] == "[5, inf) or missing"
    assert (
        bins.table()["count"].tolist() == bins.table(X, Y)["count"].tolist() == [10, 10, 16, 0, 0]
    )
    assert bins.transform([None], "woe")[0] == pytest.approx(math.log((4 / 17) / (12 / 19)))
    assert bins.merge(0).transform([None]).tolist() == [1]


@pytest.mark.parametrize("output", ["index", "label", "woe", "mean", "midpoint", "onehot"])
def test_cut_equals_fit_then_transform_in_same_container(output):
    options = {"weights": np.arange(len(X)) % 3, "closed": "right", "special": [3]}
    bins = cw.fit(X, Y, [2, 5], **options)
    expected = pd.DataFrame(np.asarray(bins.transform(X, output)))
    series = pd.Series(X, np.arange(len(X))[::-1] // 2, name="x")
    for x in (series, pl.Series("x", X), pa.array(X)):
        result = cw.cut(x, [2, 5], y=Y, output=output, **options)
        assert type(result).__module__.split(".")[0] == type(x).__module__.split(".")[0]
        actual = pd.DataFrame(result if x is series else result.to_pandas())
        assert actual.astype(str).to_numpy().tolist() == expected.astype(str).to_numpy().tolist()
        assert len(bins.transform(x[:0], output)) == 0
    result = bins.transform(series, output)
    assert result.index.equals(series.index)
    assert output == "onehot" or result.name == "x"


def test_onehot_results_share_no_column_index():
    bins, series = cw.fit(X, method=[2, 5]), pd.Series(X)
    bins.transform(series, "onehot").columns.name = "bin"
    assert bins.transform(series, "onehot").columns.name is None


def test_onehot_keeps_empty_label_as_polars_column_name():
    method = cw.Manual([3], labels=["", "high"])
    assert cw.cut(pl.Series([1, 5]), method, output="onehot").columns == ["", "high"]


def test_outer_midpoints_use_fitted_extremes():
    bins = cw.fit(X, method=[2, 5])
    assert bins.transform(pl.Series([-50, 3, 50, None]), "midpoint").to_list() == [
        1.5,
        3.5,
        7,
        None,
    ]


def test_table_reports_binary_target_statistics():
    table = cw.fit(X, Y, [2, 5]).table()
    names = ["bin", "count", "share", "lower", "upper", "events", "event_rate", "woe", "iv"]
    assert table.columns[:9].tolist() == names
    woe = math.log((8 / 17) / (2 / 19))
    expected = [10, 10 / 36, -math.inf, 2, 2, 0.2, woe, (8 / 17 - 2 / 19) * woe]
    assert table.loc[0, names[1:]].tolist() == pytest.approx(expected)


def test_table_deduplicates_class_names_against_its_columns():
    table = cw.fit([1, 1, 2, 2], ["count", "b", "b", "a"], [2]).table()
    assert table.iloc[:2, 5:].to_dict("list") == {"a": [0, 1], "b": [1, 1], "count (2)": [1, 0]}


def test_table_keeps_precision_for_target_with_large_offset():
    y = 1e9 + np.array([0.5, 1.5, 2.5, 10.5])
    table = cw.fit([1, 1, 1, 2], y, [2]).table()
    assert table["mean"][:2].tolist() == [1e9 + 1.5, 1e9 + 10.5]
    assert table["std"][0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("y", "event"),
    [
        ([0, 1, 1, 1], 1),
        ([0.0, 1.0, 1.0, 1.0], 1),
        (list(map(Decimal, "0111")), 1),
        ([False, True, True, True], True),
        ([1, 2, 2, 2], 1),
        ([2, 2, 3, 3], 3),
        ([-1, 1, 1, 1], 1),
        (list("是是是否"), "是"),
        (["BAD", "BAD", "BAD", "good"], "BAD"),
        ([0.5, 0.5, 0.5, 9.5], 9.5),
        (["是", "否", "否", "否"], "是"),
        (pd.Categorical(list("baaa"), list("abc")), "b"),
    ],
)
def test_fit_infers_event_class(y, event):
    bins = cw.fit([1, 2, 3, 4], y, [3])
    assert bins.event == event
    assert bins.table().attrs["event"] == event
    assert bins.table()["events"].sum() == list(y).count(event)


def test_table_keeps_fitted_event_on_new_data():
    bins = cw.fit([1, 1, 1, 2], ["good", "good", "good", "bad"], [2])
    assert bins.table([1, 1, 2], ["bad", "bad", "good"])["events"].tolist() == [2, 0, 0, 0]
    assert np.allclose(
        cw.cut(X, [2], y=Y, event=0, output="woe"), -cw.cut(X, [2], y=Y, output="woe")
    )


@pytest.mark.parametrize(
    ("y", "task", "expected"),
    [
        (np.arange(42) % 20, None, "multiclass"),
        (np.arange(42) % 20 * 100.0, None, "multiclass"),
        (np.arange(42) % 21, None, "regression"),
        (np.arange(42) % 3 / 2, None, "regression"),
        (np.arange(42) % 21, "multiclass", "multiclass"),
        (np.arange(42) % 2, "regression", "regression"),
    ],
)
def test_fit_infers_task_unless_specified(y, task, expected):
    assert cw.fit(np.arange(42), y, [5], task=task).record.task == expected


def test_fit_excludes_missing_target_rows_with_warning():
    with pytest.warns(cw.CutwiseWarning, match="2 rows") as warning_records:
        bins = cw.fit([*X, -50, 50], [*Y, None, math.nan], cw.EqualWidth(2))
    assert bins == cw.fit(X, Y, cw.EqualWidth(2))
    assert warning_records[0].filename == __file__
    with pytest.warns(cw.CutwiseWarning, match="1 row has"):
        assert cw.cut([1, 2, 3], [2], y=[0, 1, None], output="mean").tolist() == [0, 1, 1]


@pytest.mark.parametrize("y", [None, Y, np.arange(36) % 3, np.sqrt(np.arange(36))])
def test_merge_equals_fit_without_that_cut(y):
    bins = cw.fit(X, y, [2, 5])
    pd.testing.assert_frame_equal(bins.merge(np.int8(1)).table(), cw.fit(X, y, [2]).table())
    assert bins.cuts == [2, 5]


def test_merge_combines_labels_and_groups():
    assert cw.fit(X, method=cw.Manual([2, 5], list("abc"))).merge(0).labels == ["a, b", "c"]
    assert cw.fit(list("abc")).merge(1).groups == [["a"], ["b", "c"]]


def test_psi_matches_formula():
    bins = cw.fit([1, 1, 2, 2], method=[2])
    assert bins.psi([2, 1]) == 0
    assert bins.psi([1, 1, 1, 2]) == pytest.approx(0.25 * math.log(3))
    assert bins.psi([1, 2], weights=[3, 1]) == bins.drift([1, 1, 1, 2])["psi"].sum()
    assert 0 < bins.psi([None, None]) < math.inf


def test_ntile_is_stable_and_separates_missing_rows():
    assert cw.ntile([5] * 5, 3).tolist() == [0, 0, 1, 1, 2]
    assert cw.ntile([3, None, 1, math.inf], 3).tolist() == [1, 3, 0, 2]
    assert cw.ntile(["b", "a"], 5).tolist() == [1, 0]
    assert cw.ntile(pd.Series([2, 1], ["p", "q"]), 2).to_dict() == {"p": 1, "q": 0}


@pytest.mark.parametrize("x", [X, [None if value is None else f"v{value}" for value in X]])
def test_bins_have_value_semantics(x):
    bins = cw.fit(x, Y, "distinct")
    woe = bins.transform(x, "woe")
    for duplicate in (
        pickle.loads(pickle.dumps(bins)),
        copy.deepcopy(bins),
        cw.fit(x, Y, "distinct"),
    ):
        assert duplicate == bins
        assert hash(duplicate) == hash(bins)
        assert np.array_equal(duplicate.transform(x, "woe"), woe)
    assert bins not in (bins.merge(0), cw.fit(x, Y, "distinct", event=0), cw.fit(x[1:], Y[1:]), 1)


def test_mutating_results_does_not_modify_bins():
    bins = cw.fit(X, Y, [2, 5])
    table = bins.table()
    table.loc[0, "woe"] = bins.transform(X, "woe")[:] = 0
    bins.cuts.clear()
    assert bins.table().equals(cw.fit(X, Y, [2, 5]).table())
    with pytest.raises(AttributeError):
        bins.cuts = []


def test_bins_pickle_excludes_input_rows():
    x = [Decimal(value) / 100 for value in range(2_000)]
    assert len(pickle.dumps(cw.fit(x, method=cw.EqualFrequency(2)))) < 2_000


def test_numpy_fit_imports_only_numpy_and_numba():
    script = """
import sys, cutwise as cw
assert "numba" not in sys.modules
import numpy as np
x = np.arange(100.0)
for method in ("auto", "equal_width", "equal_frequency", "mdlp", "kmeans"):
    cw.fit(x, x > 50, method).transform(x, "woe")
print(*sys.modules)
"""
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy_modules = (
        "pandas polars pyarrow duckdb sklearn matplotlib sqlglot msgspec scipy.special typer"
    )
    assert set(heavy_modules.split()) & set(process.stdout.split()) == set()
