"""Single-column functions: `fit`, `cut` and `ntile`."""

from typing import Any, Literal

import numpy as np

from cutwise.aliases import Array
from cutwise.api.bins import Bins, build_output
from cutwise.api.options import TRANSFORM_OPTIONS, FitOptions, read_options
from cutwise.backends.numpy import assign_fitted_indices, assign_indices, make_label_array
from cutwise.engines.base import FitPlan
from cutwise.engines.diagnostics import validate_fitted_classes
from cutwise.engines.fitting import requires_categories, validate_plan
from cutwise.engines.memory.column import fit_column, fit_indices, fit_rule, read_fit_column
from cutwise.engines.memory.sorting import sort_with_indices
from cutwise.errors import Argument, InputTypeError, column_error_context
from cutwise.inputs.column import CategoricalColumn, Column, get_category_sort_key
from cutwise.inputs.containers import wrap_column
from cutwise.inputs.dispatch import get_series_name, read_column, squeeze_column
from cutwise.inputs.target import TargetData, read_target_data
from cutwise.inputs.validation import validate_index_alignment, validate_row_count
from cutwise.methods import MethodLike, to_method
from cutwise.methods.base import validate_bin_count
from cutwise.records.bin_index import get_index_dtype
from cutwise.records.binning import Placement, WeightType
from cutwise.records.cuts import Closed, CutAt
from cutwise.records.labels import format_all_labels
from cutwise.records.outputs import INDEX_OUTPUT, OutputSpec


def fit(
    x: Any,
    y: Any = None,
    method: MethodLike = "auto",
    *,
    weights: Any = None,
    special: Any = (),
    event: object = None,
    task: Literal["binary", "multiclass", "regression", "poisson"] | None = None,
    closed: Closed = "left",
    cut_at: CutAt = "round",
    missing: Placement = "own",
    unknown: Placement = "own",
    weight_type: WeightType = "sampling",
    exposure: Any = None,
    **unexpected_kwargs: Any,
) -> Bins:
    """Fit the bins of one column.

    Parameters
    ----------
    x : array-like
        The column: a list, a NumPy array, or a pandas, Polars or Arrow series.
    y : array-like, optional
        The target. Rows with a missing target are excluded, with a warning.
    method : Method, str or list, default "auto"
        A method object, a method name, a list of cuts, or a list of category groups.
    weights : array-like, optional
        One non-negative weight per row. See `weight_type`.
    special : scalar, list or dict, optional
        Codes with separate bins, such as -999. An item may list several codes, a dict names the
        bins, text such as `"-9..-1"` is a range, and other text is a code among numbers.
    event : scalar, optional
        The positive class of a binary target. The default is 1, True or a label such as "yes" or
        "bad", and otherwise the rarer class.
    task : {"binary", "multiclass", "regression", "poisson"}, optional
        The target type. By default a target with two distinct values is binary, one with text or
        at most 20 distinct integers is multiclass, and any other is regression.
    closed : {"left", "right"}, default "left"
        The closed side of each interval: `[a, b)` or `(a, b]`.
    cut_at : {"round", "midpoint"}, default "round"
        The position of a searched cut in the gap between two adjacent values: the shortest
        decimal in the middle half of the gap, or its midpoint.
    missing : {"own", "nearest", "worst"} or int, default "own"
        Whether missing values get a separate bin, or join the regular bin with the nearest or the
        highest target rate, or the one with this index.
    unknown : {"own", "most_frequent", "worst", "error"} or int, default "own"
        The stored policy for values that the fit never saw, as in `Bins.transform`.
    weight_type : {"sampling", "frequency"}, default "sampling"
        Sampling weights add no evidence: scaling them changes no result. A frequency weight of n
        is equivalent to n rows.
    exposure : array-like, optional
        The exposure of each row, such as policy years. `y` is then a count with a Poisson rate.
    **unexpected_kwargs
        Any other keyword raises an error that suggests the closest valid name.

    Returns
    -------
    Bins
        The fitted bins.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.fit([10, 20, 30, 40], method=cw.EqualWidth(3)).cuts
    [20, 30]
    >>> cw.fit([21, 24, 28, 52, 55, 60], [1, 1, 1, 0, 0, 0], "entropy").labels
    ['(-inf, 40)', '[40, inf)']
    """
    read_options(unexpected_kwargs, ["y", "method"], method)
    options = FitOptions(
        weights, special, event, task, closed, cut_at, missing, unknown, weight_type, exposure
    )
    x = squeeze_column(x)
    name = get_series_name(x)
    with column_error_context(name):
        binning, _ = fit_column(name, *_read_fit_arguments(x, y, method, options))
        if task is None:
            validate_fitted_classes({name: binning})
        return Bins(binning)


def cut(
    x: Any,
    method: MethodLike = "auto",
    *,
    y: Any = None,
    output: str = "label",
    unknown: Placement | None = None,
    sparse: bool = False,
    lang: str = "en",
    **options: Any,
) -> Any:
    """Fit and transform one column in a single call.

    Parameters
    ----------
    x : array-like
        The column: a list, a NumPy array, or a pandas, Polars or Arrow series.
    method : Method, str or list, default "auto"
        A method object, a method name, a list of cuts, or a list of category groups.
    y : array-like, optional
        The target, as in `fit`.
    output : {"label", "index", "woe", "mean", "midpoint", "onehot", "piecewise"}
        The value to return for each row, as in `Bins.transform`.
    unknown, lang : optional
        As in `Bins.transform`.
    sparse : bool, default False
        Whether to return one-hot output as a SciPy CSR matrix.
    **options
        The keyword options of `fit`.

    Returns
    -------
    array-like
        The result of `Bins.transform` for `x`.

    Examples
    --------
    >>> import cutwise as cw
    >>> list(cw.cut([12, 30, 70, None], [18, 65]))
    ['(-inf, 18)', '[18, 65)', '[65, inf)', 'missing']
    """
    has_defaults = (
        y is None and unknown is None and sparse is False and lang == "en" and not options
    )
    is_plain_index = has_defaults and output == "index"
    spec = INDEX_OUTPUT if is_plain_index else OutputSpec(output, unknown, sparse, lang=lang)
    x = squeeze_column(x)
    name = get_series_name(x)
    with column_error_context(name):
        column = None
        if is_plain_index:  # on a short column, processing the options takes longer than binning
            method, column = to_method(method), read_column(x)
            if (indices := fit_indices(column, method)) is not None:
                return wrap_column(x, indices)
        fit_options = read_options(options, ["y", "method", *TRANSFORM_OPTIONS], method)
        column, target_data, plan = _read_fit_arguments(x, y, method, fit_options, column)
        is_rerouted = (
            unknown not in (None, "own") or plan.missing != "own" or requires_categories(plan)
        )
        if output in ("index", "label") and not is_rerouted:
            # Fast path: these outputs do not depend on the per-bin totals.
            fitted_rule, source = fit_rule(target_data.filter_rows(column), target_data, plan)
            rule, has_all_rows = fitted_rule.rule, target_data.row_indices is None
            search = source.assign_bin_indices if source and has_all_rows else None
            indices = assign_indices(rule, column, search=search)
            if output == "index":
                return wrap_column(x, indices)
            return wrap_column(x, make_label_array(indices, format_all_labels(rule, lang=lang)))
        binning, get_indices = fit_column(name, column, target_data, plan)
        # The indices from the fit omit excluded rows and are not checked for unknown values.
        if target_data.row_indices is not None or unknown == "error":
            indices = assign_fitted_indices(binning, column, spec)
        else:
            indices = get_indices()
        return build_output(binning, column, indices, x, spec)


def _read_fit_arguments(
    x: Any, y: Any, method: object, options: FitOptions, column: Column | None = None
) -> tuple[Column, TargetData, FitPlan]:
    """Validate the arguments of a single-column fit and convert them to internal types.

    `column` is `x`, if it is already converted.
    """
    if isinstance(y, str | int):
        raise InputTypeError(
            t"{Argument('y')} must be the target's values, not {y!r}.",
            value=y,
            remedy="To select a method, pass it by keyword: method=...",
        )
    plan, target_spec = options.build_column_plan(method), options.build_target_spec(y)
    column = read_fit_column(x, plan) if column is None else column
    validate_index_alignment(x=x, y=y, weights=options.weights, exposure=options.exposure)
    target_data = read_target_data(
        len(column),
        y,
        target_spec.weights,
        task=target_spec.task,
        event=target_spec.event,
        exposure=options.exposure,
        weight_type=options.weight_type,
    )
    validate_plan(plan, target_data.target)
    return column, target_data, plan


def ntile(x: Any, n_bins: int) -> Any:
    """Split the rows by rank into groups of equal size, like SQL's NTILE but zero-based.

    Ties are broken by row order, so equal values can fall in different groups. If the row count is
    not a multiple of `n_bins`, the first groups have one more row.

    Parameters
    ----------
    x : array-like
        The column: a list, a NumPy array, or a pandas, Polars or Arrow series.
    n_bins : int
        The number of groups.

    Returns
    -------
    array-like
        The group index of each row, in the container type of `x`. Missing values get `n_bins`.

    Examples
    --------
    >>> import cutwise as cw
    >>> cw.ntile([40, 10, 10, 10, None], 2).tolist()
    [1, 0, 0, 1, 2]
    """
    n_bins = validate_bin_count("ntile", n_bins)
    x = squeeze_column(x)
    with column_error_context(get_series_name(x)):
        column = read_column(x)
        validate_row_count(len(column))
    row_indices = np.flatnonzero(~column.get_missing_mask())
    keys = _rank_categories(column) if isinstance(column, CategoricalColumn) else column.keys
    sort_order, _ = sort_with_indices(keys[row_indices])
    group_size, remainder = divmod(len(row_indices), n_bins)
    groups = np.arange(n_bins, dtype=get_index_dtype(n_bins + 1))
    indices = np.full(len(column), n_bins, groups.dtype)
    indices[row_indices[sort_order]] = groups.repeat(group_size + (groups < remainder))
    return wrap_column(x, indices)


def _rank_categories(column: CategoricalColumn) -> Array:
    """Return the rank of each row's category, in declared order or else in sort order."""
    order = list(range(len(column.categories)))
    if not column.ordered:
        order.sort(key=lambda code: get_category_sort_key(column.categories[code]))
    ranks: Array = np.argsort([*order, len(order)])[column.codes]
    return ranks
