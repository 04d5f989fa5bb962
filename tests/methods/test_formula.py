"""Formula methods, compared with NumPy, mapclassify and exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

import cutwise as cw

SHAPES = {
    "normal": lambda rng, row_count: rng.normal(-3, 20, row_count),
    "skewed": lambda rng, row_count: rng.lognormal(0, 1, row_count),
    "tied": lambda rng, row_count: np.round(rng.gamma(2, 2, row_count), 1),
    "integer": lambda rng, row_count: rng.poisson(30, row_count),
}


@pytest.fixture(
    params=[(shape, row_count) for shape in SHAPES for row_count in (60, 1001, 50_000)], ids=str
)
def column(request):
    shape, row_count = request.param
    return SHAPES[shape](np.random.default_rng(row_count), row_count)


def fit_cuts(x, method, **options):
    return list(cw.fit(x, method=method, **options).cuts)


def test_quantiles_match_numpy(column):
    x, shares = column * 1.0, [0.001, 0.05, 1 / 3, 0.5, 0.95, 0.9999]
    expected = np.unique(np.quantile(x, shares))
    assert fit_cuts(x, cw.Quantiles([0, *shares, 1])) == pytest.approx(expected, rel=1e-12)


def test_standard_deviation_matches_numpy(column):
    x, multiples = column * 1.0, np.array([-2, -0.5, 0, 1, 3])
    expected = x.mean() + multiples * x.std(ddof=1)
    assert fit_cuts(x, cw.StandardDeviation(multiples)) == pytest.approx(expected, rel=1e-9)


def test_standard_deviation_avoids_overflow_on_extreme_values():
    actual = fit_cuts([-1.7e308, 1.6e308, 1.7e308], cw.StandardDeviation([0]))
    assert actual == pytest.approx([1.6e308 / 3], rel=1e-9)


def test_head_tail_and_standard_deviation_match_mapclassify(column):
    mapclassify, x = pytest.importorskip("mapclassify"), column * 1.0
    assert fit_cuts(x, cw.HeadTail(1)) == pytest.approx(mapclassify.HeadTailBreaks(x).bins[:-1])
    assert fit_cuts(x, cw.StandardDeviation()) == pytest.approx(mapclassify.StdMean(x).bins[:4])


def iter_head_tail_means(x, threshold):
    values = [Fraction(str(value)) for value in x]
    while len(set(values)) > 1:
        yield float(mean := sum(values) / len(values))
        head = [value for value in values if value > mean]
        values = head if len(head) / len(values) <= threshold else []


@pytest.mark.parametrize("threshold", [0, 0.4, 1])
@pytest.mark.parametrize(
    "x",
    [
        np.random.default_rng(0).pareto(1.2, 2000),
        1 / np.arange(1, 101),
        [0.1, 0.2, 0.3, 0.4, 0.5],  # a value at the mean, and a head of exactly 40%
        10.0 ** np.arange(-300, 301),
        -(10.0 ** np.arange(-300, 301)),
        [-1e300, *range(100), 1000, 10_000],
        [-1e18, 1, 2, 3, 4, 50],
    ],
)
def test_head_tail_matches_exact_means(x, threshold):
    expected = pytest.approx(list(iter_head_tail_means(x, threshold)), rel=1e-9, abs=0)
    assert fit_cuts(np.array(x), cw.HeadTail(threshold)) == expected


def test_geometric_matches_numpy_geomspace(column):
    x = np.abs(column) + 0.01
    assert fit_cuts(x, cw.Geometric(7)) == pytest.approx(np.geomspace(x.min(), x.max(), 8)[1:-1])


def test_geometric_returns_exact_powers_and_rejects_negative_values():
    assert fit_cuts([0, 1, 1000], cw.Geometric(3)) == [10, 100]
    assert fit_cuts([1000, 0, np.inf, -np.inf, 1, -0.0], cw.Geometric(3)) == [10, 100]
    assert fit_cuts([1e-300, 1e300], cw.Geometric(6)) == [1e-200, 1e-100, 1, 1e100, 1e200]
    with pytest.raises(cw.CutwiseError, match="negative values"):
        fit_cuts([-1, 1, 1000], cw.Geometric(3))


@pytest.mark.parametrize("rule", ["sturges", "scott", "fd", "sqrt"])
def test_bin_count_rule_matches_numpy(column, rule):
    expected = len(np.histogram_bin_edges(column, rule)) - 1
    assert cw.fit(column, method=cw.EqualWidth(rule)).n_bins == expected


@pytest.mark.parametrize("method", [cw.EqualFrequency, cw.KMeans, cw.Geometric])
def test_n_bins_accepts_rule_name(method):
    assert cw.fit(np.arange(1.0, 101), method=method("sqrt")).n_bins == 10


@pytest.mark.parametrize(("row_count", "expected_bin_count"), [(100, 101), (20_000, 10_000)])
def test_fd_rule_limits_bin_count_with_outlier(row_count, expected_bin_count):
    x = np.append(np.linspace(0, 1, row_count), 1e300)
    assert cw.fit(x, method=cw.EqualWidth("fd")).n_bins == expected_bin_count


def test_fd_rule_falls_back_to_sturges_for_equal_quartiles():
    assert cw.fit([0.0] * 63 + [5.0], method=cw.EqualWidth("fd")).n_bins == 7


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("low", [1.0, -3.7, 1e30])
def test_formula_separates_adjacent_floats(low, dtype, closed):
    x = [dtype(low)]
    for _ in range(2):
        x.append(np.nextafter(x[-1], dtype(np.inf)))
    x = np.array(x)
    for method in cw.EqualWidth(2), cw.Quantiles([0.5]), cw.HeadTail():
        assert cw.cut(x[:2], method, output="index", closed=closed).tolist() == [0, 1]
    assert cw.cut(x, cw.EqualWidth(3), output="index", closed=closed).tolist() == [0, 1, 2]


def test_formula_keeps_fractional_cuts_on_integers_and_dates():
    assert cw.fit([0, 10], method=cw.EqualWidth(4)).cuts == [2.5, 5, 7.5]
    assert cw.fit([0, 9], method=cw.FixedWidth(5, origin=0.5)).cuts == [0.5, 5.5]
    assert cw.fit([50, 69], method=cw.Quantiles([0.5])).transform([59.7]).tolist() == [1]
    dates = np.array(["2024-01-01", "2024-01-04"], "M8[D]")
    assert cw.fit(dates, method=cw.EqualWidth(2)).labels[1] == "[2024-01-02 12:00:00, inf)"


def test_quantiles_with_count_suggests_equal_frequency():
    with pytest.raises(cw.CutwiseError, match=r"Use EqualFrequency\(10\)"):
        cw.Quantiles(10)
