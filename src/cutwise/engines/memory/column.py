"""Fitting and counting of a single in-memory column."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cutwise.aliases import Array, ColumnName
from cutwise.backends.kernels import gather_values
from cutwise.backends.matching import match_column
from cutwise.backends.numpy import assign_indices, assign_threshold_indices, get_plain_thresholds
from cutwise.engines.base import FitPlan
from cutwise.engines.fitting import (
    FittedRule,
    attach_reference,
    fit_groups,
    fit_intervals,
    infer_null_column_type,
    requires_categories,
)
from cutwise.engines.memory.kernels import aggregate_totals
from cutwise.engines.memory.source import MemorySource, compute_target_center
from cutwise.engines.special import list_text_codes
from cutwise.inputs.column import CategoricalColumn, Column, OrderedColumn
from cutwise.inputs.conversion import convert_to_ordered, is_numeric_with_codes
from cutwise.inputs.dispatch import read_column, read_mixed_column
from cutwise.inputs.domain import FLOAT
from cutwise.inputs.target import TargetData
from cutwise.methods import Manual
from cutwise.methods.base import Method, Search
from cutwise.records import statistics
from cutwise.records.binning import Binning

_NO_TARGET = TargetData()


def read_fit_column(data: Any, plan: FitPlan) -> Column:
    """Read a column to fit. Numbers that are mixed with the plan's text codes stay numbers."""
    text_codes = list_text_codes(plan.special) if plan.special else []
    if plan.fitted_domain and not requires_categories(plan):
        column = read_mixed_column(data)
        if isinstance(column, CategoricalColumn):
            return convert_to_ordered(column, plan.fitted_domain, text_codes)
        return column
    if not text_codes or requires_categories(plan):
        return read_column(data)
    column = read_mixed_column(data)
    if isinstance(column, CategoricalColumn):
        values = [value for value in column.categories if str(value).strip() not in text_codes]
        if not is_numeric_with_codes(values, len(column.categories) - len(values)):
            return read_column(data)
        return convert_to_ordered(column, FLOAT, text_codes)
    return column


def fit_rule(
    column: Column, target_data: TargetData, plan: FitPlan
) -> tuple[FittedRule, MemorySource | None]:
    """Fit the rule for `column`, from which the excluded rows are already removed.

    Also returns the source of intervals, whose work on these rows can be reused.
    """
    if column.take(slice(1)).get_missing_mask()[0] and column.get_missing_mask().all():
        column, plan = infer_null_column_type(column, plan)
    if isinstance(column, OrderedColumn) and not requires_categories(plan):
        # An unsupervised method does not need the target, which would slow the sort.
        method_data = target_data if plan.method.tasks else target_data.without_target
        excluded_mask = column.null_mask
        if plan.special:
            excluded_mask = assign_indices(plan.make_uncut_rule(column.scale.domain), column) != 0
        source = MemorySource(
            column, method_data.in_effective_rows, excluded_mask, method_data.exposure_unit
        )
        return fit_intervals(source, plan, column.text_codes is not None), source
    column, method_data = column.to_categorical(), target_data.in_effective_rows
    center = compute_target_center(method_data)
    totals = aggregate_totals(column.codes, len(column.categories) + 1, method_data, center)
    fitted_rule = fit_groups(
        column.categories,
        totals,
        column.ordered,
        target_data.target,
        plan,
        target_data.exposure_unit,
    )
    return fitted_rule, None


def fit_indices(column: Column, method: Method) -> Array | None:
    """Return the bin indices of a fit with default options, without building its rule or totals.

    Returns None if the column or `method` needs more than cuts to assign the rows.
    """
    if not isinstance(column, OrderedColumn) or method.needs_target:
        return None
    if isinstance(method, Manual) and (method.groups or method.range):
        return None
    source = MemorySource(column, _NO_TARGET, column.null_mask)
    if source.is_empty if isinstance(method, Search) else source.extent is None:
        return None
    return assign_threshold_indices(
        *method.find_thresholds(source), column, source.assign_bin_indices
    )


def fit_column(
    name: ColumnName, column: Column, target_data: TargetData, plan: FitPlan
) -> tuple[Binning, Callable[[], Array]]:
    """Return the fitted record, and a function for the bin index of each row of `target_data`."""
    column = target_data.filter_rows(column)
    fitted_rule, source = fit_rule(column, target_data, plan)
    rule, search = fitted_rule.rule, source.assign_bin_indices if source else None
    indices: Array | None = None
    totals = None

    def get_indices() -> Array:
        if indices is not None:
            return indices
        return assign_indices(rule, match_column(rule, column), search=search)

    is_counted = target_data.has_only_counts and (target_data.target is None or plan.method.tasks)
    if is_counted and source and source.cached_summary:
        thresholds = get_plain_thresholds(rule, column)
        totals = None if thresholds is None else source.count_bins(thresholds, rule.layout)
    if totals is None:
        indices = get_indices()
        totals = compute_totals(indices, rule.n_codes, target_data)
    binning = fitted_rule.build_binning(
        name, totals, target_data.target, plan, target_data.row_weight
    )
    if reference := fitted_rule.reference_rule:
        reference_indices = assign_indices(reference, column)
        counts = compute_totals(reference_indices, reference.n_codes, target_data.without_target)
        binning = attach_reference(binning, reference, counts)
    return binning, get_indices


def compute_totals(bin_indices: Array, bin_count: int, target_data: TargetData) -> Array:
    """Aggregate `target_data` by bin index, in the layout of `Binning.totals`."""
    totals = aggregate_totals(bin_indices, bin_count, target_data)
    if target_data.exposure is not None:
        exposure_data = TargetData(
            target_data.target, None, target_data.exposure, target_data.weights
        )
        totals[:, 2] = aggregate_totals(bin_indices, bin_count, exposure_data)[:, 1]
    elif target_data.numeric_values is not None:
        # Two-pass variance: raw squares would lose a small variance to cancellation.
        residuals = gather_values(statistics.safe_divide(totals[:, 1], totals[:, 0]), bin_indices)
        np.subtract(target_data.numeric_values, residuals, out=residuals)
        residual_data = TargetData(target_data.target, None, residuals, target_data.weights)
        totals[:, 2] = aggregate_totals(bin_indices, bin_count, residual_data)[:, 2]
    return totals
