"""The description of a target, and a table's target values and weights as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from cutwise.aliases import Array
from cutwise.errors import Argument, InputError, column_error_context, validate_choice
from cutwise.inputs.classes import (
    factorize_classes,
    get_class_indices,
    match_class_labels,
    order_classes,
)
from cutwise.inputs.column import Category, Column
from cutwise.inputs.dispatch import get_series_name, read_column, squeeze_column
from cutwise.inputs.validation import (
    convert_to_floats,
    read_exposure,
    read_weights,
    validate_row_count,
    validate_target_row_count,
    validate_zero_exposure,
    warn_missing_target,
)

type Task = Literal["binary", "multiclass", "regression", "poisson"]
TASKS = ("binary", "multiclass", "regression", "poisson")


@dataclass(frozen=True, slots=True)
class Target:
    """The task, classes and name of a target. Binary classes are the non-event, then the event."""

    task: Task
    classes: tuple[Category, ...] = ()
    name: str | int | None = None


def get_totals_width(target: Target | None) -> int:
    """Return the number of columns in a totals array.

    The columns are the weight if there is no target, the weight of each class for classification,
    or the weight, sum and sum of squares for regression. A Poisson target also has three.
    """
    return 1 if target is None else len(target.classes) or 3


def get_weights(totals: Array, target: Target | None) -> Array:
    """Return the total weight of each row of `totals`."""
    if target is None or not target.classes:
        return totals[..., 0]
    if target.task == "binary":
        return np.asarray(totals[..., 0] + totals[..., 1])
    return np.asarray(np.einsum("...c->...", totals))


def compute_effective_row_weight(weight_sums: Array, squared_weight_sums: Array) -> float:
    """Return the weight that is as informative as one unweighted row: the Rao-Scott factor.

    Both arguments have one element per class, or a single element if there are no classes.
    """
    sums, squares = weight_sums[weight_sums > 0], squared_weight_sums[weight_sums > 0]
    return float(np.average(squares / sums, weights=sums.sum() - sums if len(sums) > 1 else None))


@dataclass(frozen=True, eq=False)
class TargetData:
    """The target value and weight of each row, excluding rows with no target or zero weight."""

    target: Target | None = None
    class_indices: Array | None = None  # uint16 indices into `target.classes`
    numeric_values: Array | None = None
    weights: Array | None = None
    row_indices: Array | None = None  # indices into the input table; None if no row is excluded
    exposure: Array | None = None  # of a Poisson target
    is_frequency: bool = False  # whether a weight of n stands for n rows

    @property
    def is_empty(self) -> bool:
        """Whether there is neither a target nor a weight, so that only keys tell rows apart."""
        return self.target is None and self.weights is None

    @property
    def has_only_counts(self) -> bool:
        """Whether every total is a row count, which is exact in any order of addition."""
        return self.weights is None and self.numeric_values is None

    @cached_property
    def row_weight(self) -> float:
        """The weight that is as informative as one unweighted row."""
        weights, class_indices = self.weights, self.class_indices
        if weights is None or self.is_frequency:
            return 1.0
        if (max_weight := float(weights.max())) == weights.min():
            return max_weight
        if self.target is None:
            return float(weights.mean())
        if class_indices is None:
            class_indices = np.zeros(len(weights), np.uint8)
        return compute_effective_row_weight(
            np.bincount(class_indices, weights), np.bincount(class_indices, weights**2)
        )

    @cached_property
    def without_target(self) -> TargetData:
        """The weights alone."""
        return TargetData(weights=self.weights, is_frequency=self.is_frequency)

    @cached_property
    def exposure_unit(self) -> float:
        """The mean exposure of a row."""
        if self.exposure is None:
            return 1.0
        return float(np.average(self.exposure, weights=self.weights))

    @cached_property
    def in_effective_rows(self) -> TargetData:
        """The data that methods search, in which a weight of 1 is as informative as one row.

        A Poisson target becomes a rate that is weighted by exposure, in units of `exposure_unit`.
        """
        weights, values = self.weights, self.numeric_values
        if weights is not None:
            weights = weights / self.row_weight
            weights = None if weights.min() == weights.max() == 1 else weights
        if self.exposure is not None and values is not None:
            exposure = self.exposure / self.exposure_unit
            weights, values = exposure if weights is None else weights * exposure, values / exposure
        return TargetData(self.target, self.class_indices, values, weights, is_frequency=True)

    def take(self, rows: Array | slice) -> TargetData:
        """Return the data of `rows`, with `row_indices` unset."""
        class_indices, values, weights, exposure = (
            None if array is None else array[rows]
            for array in (self.class_indices, self.numeric_values, self.weights, self.exposure)
        )
        return TargetData(
            self.target, class_indices, values, weights, None, exposure, self.is_frequency
        )

    def filter_rows(self, column: Column) -> Column:
        """Return a column of the input table without the excluded rows."""
        return column if self.row_indices is None else column.take(self.row_indices)


def read_target_data(
    row_count: int,
    y: Any = None,
    weights: Any = None,
    *,
    task: str | None = None,
    event: object = None,
    fitted_target: Target | None = None,
    name: str | int | None = None,
    exposure: Any = None,
    weight_type: str = "sampling",
) -> TargetData:
    """Validate and convert the target `y` and the `weights` of a table with `row_count` rows.

    If `fitted_target` is given, its task, classes and event are used instead of inferred ones.
    """
    validate_row_count(row_count)
    validate_choice("task", task, (*TASKS, None))
    included_mask = row_indices = None
    if weights is not None:
        weights = read_weights(_read_column_of_length(weights, row_count, "weights"))
        included_mask = weights > 0
    task = resolve_task(fitted_target.task if fitted_target else task, y, exposure)
    if exposure is not None:
        exposure = read_exposure(_read_column_of_length(exposure, row_count, "exposure"))
    name = get_series_name(squeeze_column(y)) if name is None and y is not None else name
    with column_error_context(name):
        column = None if y is None else _read_column_of_length(y, row_count, "target")
        if column is not None and exposure is not None and not exposure.all():
            validate_zero_exposure(_read_counts(column.take(np.flatnonzero(exposure == 0))))
            included_mask = (
                exposure > 0 if included_mask is None else included_mask & (exposure > 0)
            )
        if column is not None and (missing_mask := column.get_missing_mask()).any():
            missing_mask = missing_mask if included_mask is None else missing_mask & included_mask
            included_mask = (
                ~missing_mask if included_mask is None else included_mask & ~missing_mask
            )
            validate_target_row_count(int(np.count_nonzero(included_mask)))
            warn_missing_target(int(missing_mask.sum()))
        if included_mask is not None and not included_mask.all():
            row_indices = np.flatnonzero(included_mask)
            weights = None if weights is None else weights[row_indices]
            exposure = None if exposure is None else exposure[row_indices]
        make_data = partial(
            TargetData,
            weights=weights,
            row_indices=row_indices,
            is_frequency=weight_type == "frequency",
        )
        if column is None:
            return make_data()
        column = column if row_indices is None else column.take(row_indices)
        if task == "poisson":
            target = fitted_target or replace(_make_regression_target(name, event), task="poisson")
            exposure = np.ones(len(column)) if exposure is None else exposure
            return make_data(target, None, _read_counts(column), exposure=exposure)
        factorized = None if task == "regression" else factorize_classes(column, task is not None)
        if factorized is None:
            target = fitted_target or _make_regression_target(name, event)
            return make_data(target, None, _read_regression_values(column))
        codes, labels = factorized
        if fitted_target:
            labels = match_class_labels(labels, fitted_target.classes)
        class_weights = _sum_class_weights(codes, labels, weights)
        target = fitted_target or _make_class_target(class_weights, name, task, event)
        class_indices = _map_to_class_indices(codes, labels, list(class_weights), target)
        return make_data(target, class_indices)


def resolve_task(task: str | None, target: Any, exposure: Any) -> str | None:
    """Return the task, which `exposure` implies. Raise `InputError` if they contradict."""
    if exposure is None:
        return task
    if target is None or task not in (None, "poisson"):
        actual = "no target" if target is None else f"a {task} target"
        raise InputError(t"{Argument('exposure')} requires a target of counts; got {actual}.")
    return "poisson"


def _read_counts(column: Column) -> Array:
    counts = convert_to_floats(column, "values of a Poisson target", parameter="target")
    if (is_invalid := (counts < 0) | (counts >= 1e150)).any():
        value = float(counts[is_invalid][0])
        raise InputError(
            f"A Poisson target must be a finite count of at least 0; got {value:g}.",
            parameter="target",
            value=value,
        )
    return counts


def _read_column_of_length(data: Any, expected_length: int, parameter: str) -> Column:
    column = read_column(data)
    if len(column) != expected_length:
        raise InputError(
            f"The data has length {expected_length} but the {parameter} has length {len(column)}.",
            parameter=parameter,
            remedy="Pass one value for each row.",
        )
    return column


def _make_regression_target(name: str | int | None, event: object) -> Target:
    if event is not None:
        raise InputError(
            t"{Argument('event', event)} requires a target of two classes; got a numeric target."
        )
    return Target("regression", (), name)


def _read_regression_values(column: Column) -> Array:
    values = convert_to_floats(column, "values of a regression target", parameter="target")
    if not np.abs(values).max() < 1e150:  # squares must be finite too
        raise InputError(
            "The target contains a value that is infinite or at least 1e150 in magnitude.",
            parameter="target",
            remedy="Cap the value, or drop its row.",
        )
    return values


def _make_class_target(
    class_weights: dict[Category, float], name: str | int | None, task: str | None, event: object
) -> Target:
    classes = order_classes(class_weights, task, event)
    is_multiclass = len(classes) > 2 or task == "multiclass"
    return Target("multiclass" if is_multiclass else "binary", classes, name)


def _sum_class_weights(
    codes: Array, labels: Sequence[Category], weights: Array | None
) -> dict[Category, float]:
    """Return the total weight of each label that occurs."""
    if weights is None and len(labels) == 2:
        second_count = np.count_nonzero(codes)
        sums = np.array([len(codes) - second_count, second_count])
    else:
        sums = np.bincount(codes, weights, len(labels))
    return {label: float(weight) for label, weight in zip(labels, sums, strict=True) if weight}


def _map_to_class_indices(
    codes: Array, labels: Sequence[Category], present_labels: list[Category], target: Target
) -> Array:
    """Convert `codes`, which index `labels`, to uint16 indices into `target.classes`."""
    indices = get_class_indices(target.classes, present_labels)
    index_by_label = dict(zip(present_labels, indices, strict=True))
    lookup = [index_by_label.get(label, 0) for label in labels]
    if lookup == list(range(len(labels))):
        return codes.astype(np.uint16, copy=False)
    return np.array(lookup, np.uint16).take(codes)
