"""The array backend: bin indices and outputs for a column in memory."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_matrix

from cutwise.aliases import Array, ColumnName
from cutwise.backends.kernels import assign_bin_indices, gather_values
from cutwise.backends.matching import match_column, validate_percent_scale
from cutwise.backends.scalar import get_index_function
from cutwise.caching import cache_by_identity
from cutwise.errors import Argument, InputError, column_error_context, emit_warning
from cutwise.inputs.column import CategoricalColumn, Column, OrderedColumn
from cutwise.inputs.containers import LabelArray, OutputArray, ZonedArray
from cutwise.inputs.scale import RankScale, Scale
from cutwise.jit import MIN_ROWS_FOR_KERNEL
from cutwise.limits import MAX_DENSE_CELLS
from cutwise.records.bin_index import BinIndexLayout, get_index_dtype
from cutwise.records.binning import Binning
from cutwise.records.decision_table import (
    DecisionTable,
    InputType,
    InRange,
    IsIn,
    OutOfRange,
    compile_rule,
)
from cutwise.records.outputs import (
    INDEX_OUTPUT,
    OutputSpec,
    get_onehot_indices,
    get_output_table,
    get_rejected_indices,
)
from cutwise.records.rules import Groups, Intervals, PairRule, Rule

type ThresholdSearch = Callable[[Array, int, np.dtype], Array]

UNKNOWN_REMEDY = (
    t"To choose a bin for such values, pass a policy such as "
    t"{Argument('unknown', 'most_frequent')}."
)
_MAX_EQUALITY_PASSES = 16  # more keys than this are faster to find by binary search


class _KeyMembership(NamedTuple):
    """`IsIn`, as ascending keys and their bin indices."""

    keys: Array
    bin_indices: Array


class _KeyRange(NamedTuple):
    """`InRange` or `OutOfRange`. A key is inside if exactly one of `bounds` is at most that key."""

    bounds: Array
    is_inside: bool
    bin_index: int


class _ArrayProgram(NamedTuple):
    """A decision table, with its values as the keys of one scale."""

    table: DecisionTable
    threshold_keys: Array
    overrides: Sequence[_KeyMembership | _KeyRange]  # in ascending order of precedence


def assign_fitted_indices(
    binning: Binning, column: Column, spec: OutputSpec = INDEX_OUTPUT
) -> Array:
    """Match `column` to the fitted type, and return each row's index before any rerouting."""
    rule = binning.column_rule
    if not binning.is_all_missing:
        column = match_column(rule, column, binning.schema.column_format)
        validate_percent_scale(binning, column)
    indices = assign_indices(rule, column, binning.is_all_missing)
    for index in get_rejected_indices(binning, spec.unknown):
        if len(rows := np.flatnonzero(indices == index)):
            value = None if index == binning.layout.missing else column.get_value(rows[0])
            raise make_unknown_value_error(value, rule)
    return indices


def assign_input_indices(
    binning: Binning, columns: Sequence[Column], spec: OutputSpec = INDEX_OUTPUT
) -> Array:
    """Equivalent of `assign_fitted_indices` for a column or a pair, given its input columns."""
    if not isinstance(rule := binning.rule, PairRule):
        return assign_fitted_indices(binning, columns[0], spec)
    axis_indices = []
    for axis, column in zip(binning.input_binnings, columns, strict=True):
        with column_error_context(axis.name):
            axis_indices.append(assign_fitted_indices(axis, column))
    first, second = axis_indices
    cells = np.array(rule.cells, rule.layout.dtype)
    indices = gather_values(cells.ravel(), combine_indices(first, second, cells.shape))
    for index in get_rejected_indices(binning, spec.unknown):
        if len(rows := np.flatnonzero(indices == index)):
            value = tuple(
                None if column.get_missing_mask()[rows[0]] else column.get_value(rows[0])
                for column in columns
            )
            raise make_unknown_value_error(value, rule)
    return indices


def combine_indices(first: Array, second: Array, shape: tuple[int, ...]) -> Array:
    """Return each row's cell in a row-major grid of `shape`, in the narrowest type."""
    cell_indices: Array = np.multiply(first, shape[1], dtype=get_index_dtype(shape[0] * shape[1]))
    cell_indices += second
    return cell_indices


def count_unknown(binning: Binning, indices: Array, spec: OutputSpec) -> int:
    """Return how many rows get the unknown index because no policy was chosen for them."""
    rule = binning.rule
    can_be_unknown = not isinstance(rule, Intervals) or rule.range or binning.is_all_missing
    if not can_be_unknown or spec.unknown is not None or binning.unknown != "own":
        return 0
    return int(np.count_nonzero(indices == binning.layout.unknown))


def warn_unknown(name: ColumnName, count: int) -> None:
    """Warn that `count` values of the column `name` got the unknown index, unless that is 0."""
    if count:
        emit_warning(
            f"{count:,} value{'s' * (count != 1)} fell in the unknown bin.",
            column=name,
            value=count,
            remedy=UNKNOWN_REMEDY,
        )


def assign_indices(
    rule: Rule, column: Column, accept_any_type: bool = False, search: ThresholdSearch | None = None
) -> Array:
    """Return each row's bin index. With `accept_any_type`, an incompatible value is unknown.

    `search` replaces `assign_bin_indices` on the keys. It may be wrong for null and special rows.
    """
    program = _get_column_program(rule, column)
    table = program.table
    if not table.is_compatible:
        is_missing = column.get_missing_mask()
        if not (accept_any_type or is_missing.all()):
            raise _make_type_error(rule, column, is_missing)
        layout = table.layout
        return np.where(is_missing, layout.missing, table.default_index).astype(layout.dtype)
    if isinstance(column, OrderedColumn):
        return _assign_ordered(program, column, search or partial(assign_bin_indices, column.keys))
    return _assign_categorical(rule, column)


def get_plain_thresholds(rule: Rule, column: Column) -> Array | None:
    """Return the smallest key of each bin but the first, if only these decide a row's index."""
    if not isinstance(column, OrderedColumn) or column.text_codes is not None:
        return None
    program = _get_column_program(rule, column)
    is_plain = program.table.is_compatible and program.table.thresholds and not program.overrides
    return program.threshold_keys if is_plain else None


def _get_column_program(rule: Rule, column: Column) -> _ArrayProgram:
    scale = column.scale if isinstance(column, OrderedColumn) else None
    # A rank scale holds the column's own values, which a cache would keep alive.
    translate = _translate_rule if isinstance(scale, RankScale) else _get_program
    return translate(rule, scale or "category")


def _translate_rule(rule: Rule, input_type: InputType) -> _ArrayProgram:
    table = compile_rule(rule, input_type)
    if not isinstance(input_type, Scale):
        return _ArrayProgram(table, np.empty(0), ())
    overrides: list[_KeyMembership | _KeyRange] = []
    for predicate in reversed(table.predicates):
        match predicate:
            case IsIn(bin_indices):
                overrides.append(_translate_membership(bin_indices, input_type))
            case InRange(bin_index, lower, upper) | OutOfRange(bin_index, lower, upper):
                bounds = _translate_range(lower, upper, input_type)
                overrides.append(_KeyRange(bounds, isinstance(predicate, InRange), bin_index))
    thresholds: Sequence[Any] = table.thresholds
    keys = input_type.to_thresholds(thresholds, table.operator == "<=")
    return _ArrayProgram(table, keys, overrides)


_get_program = cache_by_identity(_translate_rule)


def _translate_range(lower: Any, upper: Any, scale: Scale) -> Array:
    """Return the smallest key inside the range and the smallest above it, where those exist."""
    start = scale.to_thresholds([-np.inf if lower is None else lower], False)
    return np.concatenate([start, scale.to_thresholds([] if upper is None else [upper], True)])


def _translate_membership(bin_indices: Mapping[Any, int], scale: Scale) -> _KeyMembership:
    keys, indices = [scale.to_thresholds([], False)], []
    for value in sorted(bin_indices):
        key = scale.to_thresholds([value], False)
        if scale.match_value(key, value).any():  # else the value is outside the range of keys
            keys.append(key)
            indices.append(bin_indices[value])
    return _KeyMembership(np.concatenate(keys), np.array(indices, np.uint32))


def _assign_ordered(
    program: _ArrayProgram, column: OrderedColumn, search: ThresholdSearch
) -> Array:
    keys, layout = column.keys, program.table.layout
    missing, dtype = layout.missing, layout.dtype
    indices = search(program.threshold_keys, missing, dtype)
    if not program.table.thresholds and program.table.default_index:
        np.putmask(indices, indices != missing, program.table.default_index)
    for override in program.overrides:
        match override:
            case _KeyRange(bounds, is_inside, bin_index):
                sides = assign_bin_indices(keys, bounds, 3, dtype)  # 3 marks NaN
                indices[sides == 1 if is_inside else sides % 2 == 0] = bin_index
            case _KeyMembership(members, bin_indices) if len(members) <= _MAX_EQUALITY_PASSES:
                for member, bin_index in zip(members, bin_indices.tolist(), strict=True):
                    np.putmask(indices, keys == member, bin_index)
            case _KeyMembership(members, bin_indices):
                positions = members[:-1].searchsorted(keys)
                np.putmask(
                    indices, members[positions] == keys, bin_indices.astype(dtype)[positions]
                )
    _assign_nulls(indices, column, missing)
    if (codes := column.text_codes) is not None:
        code_indices = [program.table.text_codes.get(str(c), missing) for c in codes.categories]
        rows = np.flatnonzero(codes.codes >= 0)
        indices[rows] = np.array(code_indices, dtype)[codes.codes[rows]]
    return indices


def assign_threshold_indices(
    thresholds: Array, bin_count: int, column: OrderedColumn, search: ThresholdSearch
) -> Array:
    """Equivalent of `assign_indices` for the smallest key of each bin but the first."""
    layout = BinIndexLayout(bin_count, 0)
    indices = search(thresholds, layout.missing, layout.dtype)
    _assign_nulls(indices, column, layout.missing)
    return indices


def _assign_nulls(indices: Array, column: OrderedColumn, missing_index: int) -> None:
    if column.null_mask is None:
        return
    if len(indices) < MIN_ROWS_FOR_KERNEL:
        indices[column.null_mask] = missing_index
    else:  # branch-free; the unsigned overflows cancel
        indices += (missing_index - indices) * column.null_mask.view(np.uint8)


def _assign_categorical(rule: Rule, column: CategoricalColumn) -> Array:
    layout = rule.layout
    indices = [*map(get_index_function(rule, "category"), column.categories), layout.missing]
    return gather_values(np.array(indices, layout.dtype), column.codes)


def make_unknown_value_error(value: Any, rule: Rule | PairRule) -> InputError:
    cause = "is out of range" if isinstance(rule, Intervals) else "was never seen by fit"
    return InputError(
        "A value is missing, but the fit saw no missing value."
        if value is None
        else f"The value {value!r} {cause}.",
        value=value,
        remedy=t"Pass {Argument('unknown', 'own')} to give such values a reserved index, or "
        t"{Argument('unknown', 'most_frequent')} to assign them to the largest bin.",
    )


def _make_type_error(rule: Rule, column: Column, is_missing: Array) -> InputError:
    fitted_type = "text" if isinstance(rule, Groups) else f"{rule.domain.family}s"
    # Among text, a word shows the cause better than a number's digits.
    categories = column.categories if isinstance(column, CategoricalColumn) else ()
    words = (category for category in categories if not str(category)[-1:].isdigit())
    value = next(words, column.get_value(int(is_missing.argmin())))
    return InputError(
        f"The bins were fitted on {fitted_type}, but this column holds {value!r}.",
        value=value,
        remedy=f"Convert the column to {fitted_type}.",
    )


def map_output(binning: Binning, indices: Array, spec: OutputSpec) -> OutputArray:
    """Return any output except one-hot, for the indices that the rule assigned."""
    table = get_output_table(binning, spec)
    if table is None or _maps_to_itself(table, indices):
        values = indices
    else:
        values = gather_values(table, indices)
    if spec.output == "label":
        return make_label_array(values, binning.get_labels(spec.lang))
    rule = binning.rule
    if spec.output == "midpoint" and isinstance(rule, Intervals) and rule.domain.zone:
        return ZonedArray(values, rule.domain.zone)
    return values


def _maps_to_itself(table: Array, indices: Array) -> bool:
    """Return True for long `indices` that `table` leaves unchanged, which is fast to confirm."""
    if len(indices) < 4 * MIN_ROWS_FOR_KERNEL or table.dtype != indices.dtype:
        return False
    count = int(indices.max()) + 1  # usually only the reserved indices, at the end, are rerouted
    return np.array_equal(table[:count], np.arange(count))


def make_label_array(indices: Array, labels: tuple[str, ...]) -> LabelArray:
    """Return the label of each of `indices`. Bins with the same label share one category."""
    if len(set(labels)) == len(labels):
        return LabelArray(indices, labels)
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    table = np.array([codes[label] for label in labels], indices.dtype)
    return LabelArray(gather_values(table, indices), tuple(codes))


def validate_dense_shape(shape: tuple[int, int], spec: OutputSpec) -> None:
    """Raise `InputError` if an output with a column for each bin exceeds `MAX_DENSE_CELLS`."""
    is_onehot = spec.output == "onehot"
    if shape[0] * shape[1] * (1 if is_onehot else 8) > MAX_DENSE_CELLS:  # a byte for a boolean
        remedies = [t"Pass {Argument('sparse', True)}."] if is_onehot else []
        raise InputError(
            f"{'One-hot' if is_onehot else 'Piecewise'} output would have {shape[0]:,} rows by "
            f"{shape[1]:,} columns.",
            remedy=[*remedies, "Fewer bins give fewer columns."],
        )


def encode_onehot(binning: Binning, indices: Array, spec: OutputSpec) -> Any:
    """Return the one-hot output: a boolean array, or a SciPy CSR matrix if `spec.sparse`."""
    routes, encoded_indices = get_output_table(binning, spec), get_onehot_indices(binning)
    indices = indices if routes is None else gather_values(routes, indices)
    shape = len(indices), len(encoded_indices)
    if not spec.sparse:
        validate_dense_shape(shape, spec)
        return (np.array(encoded_indices, indices.dtype)[:, None] == indices).T
    column_of_index = np.full(binning.n_codes, -1)
    column_of_index[encoded_indices] = np.arange(shape[1])
    columns = column_of_index[indices]
    is_set = columns >= 0
    row_starts = np.append(0, np.cumsum(is_set))
    return csr_matrix((np.ones(row_starts[-1], bool), columns[is_set], row_starts), shape=shape)
