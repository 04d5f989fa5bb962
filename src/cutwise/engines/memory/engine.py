"""Fitting, counting and transformation of an in-memory table, in parallel across columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np

from cutwise.aliases import Array, ColumnName
from cutwise.backends.numpy import (
    assign_input_indices,
    combine_indices,
    count_unknown,
    encode_onehot,
    map_output,
    warn_unknown,
)
from cutwise.backends.scalar import transform_short_frame
from cutwise.engines.base import ColumnPair, Counts, Engine, FitPlan, TargetSpec, is_column_name
from cutwise.engines.fitting import validate_plan
from cutwise.engines.memory.column import compute_totals, fit_column, read_fit_column
from cutwise.errors import Argument, InputError, column_error_context
from cutwise.inputs.column import Column, OrderedColumn, get_category_sort_key
from cutwise.inputs.containers import to_library_array
from cutwise.inputs.dispatch import read_column, read_mixed_column
from cutwise.inputs.domain import DAY
from cutwise.inputs.frames import Frame
from cutwise.inputs.scale import Scale
from cutwise.inputs.target import TargetData, read_target_data
from cutwise.inputs.validation import validate_index_alignment
from cutwise.parallel import parallel_map
from cutwise.records.binning import Binning
from cutwise.records.outputs import INDEX_OUTPUT, OutputSpec, get_output_names
lazy from cutwise.backends.piecewise import encode_piecewise

_PAIRS_PER_BATCH = 256


class MemoryEngine(Engine):
    """The engine for a `Frame`.

    If `cache_indices` is true, `fit` caches each column's bin indices for a subsequent `transform`.
    """

    def __init__(self, frame: Frame, cache_indices: bool = False) -> None:
        self.frame, self.names = frame, frame.names
        self._is_cache_enabled = cache_indices
        self._cached_indices: dict[Binning, Array] = {}

    def fit(
        self, plans: Mapping[ColumnName, FitPlan], target_spec: TargetSpec
    ) -> dict[ColumnName, Binning]:
        target_data = self.read_target(target_spec)
        for plan in plans.values():
            validate_plan(plan, target_data.target)

        def fit_named_column(name: ColumnName) -> Binning:
            binning, get_indices = fit_column(
                name,
                read_fit_column(self.frame.get_native_column(name), plans[name]),
                target_data,
                plans[name],
            )
            if self._is_cache_enabled and target_data.row_indices is None:
                self._cached_indices[binning] = get_indices()
            return binning

        return self._map_columns(fit_named_column, plans)

    def count_totals(
        self, binnings: Mapping[ColumnName, Binning], target_spec: TargetSpec
    ) -> Counts:
        target_data = self.read_target(target_spec)

        def count_column(name: ColumnName) -> Array:
            bin_indices = self.assign_indices(name, binnings[name], target_data)
            return compute_totals(bin_indices, binnings[name].n_codes, target_data)

        return Counts(self._map_columns(count_column, binnings), target_data.row_weight)

    def count_by_period(
        self,
        binnings: Mapping[ColumnName, Binning],
        by: Any,
        target_spec: TargetSpec,
        truncate_to_days: bool = False,
    ) -> tuple[list[Any], Counts]:
        target_data = self.read_target(target_spec)
        periods, period_indices = self.read_periods(by, target_data, truncate_to_days)

        def count_column(name: ColumnName) -> Array:
            index_count = binnings[name].n_codes
            cell_indices = period_indices * index_count + self.assign_indices(
                name, binnings[name], target_data
            )
            totals = compute_totals(cell_indices, len(periods) * index_count, target_data)
            return totals.reshape(len(periods), index_count, -1)

        return periods, Counts(self._map_columns(count_column, binnings), target_data.row_weight)

    def count_cells(
        self,
        axes: Mapping[ColumnName, Binning],
        pairs: Sequence[ColumnPair],
        target_spec: TargetSpec,
    ) -> Iterator[Array]:
        target_data = self.read_target(target_spec)
        indices = self._map_columns(
            lambda name: self.assign_indices(name, axes[name], target_data), axes
        )

        def count_pair(pair: ColumnPair) -> Array:
            first, second = pair
            shape = axes[first].n_codes, axes[second].n_codes
            cell_indices = combine_indices(indices[first], indices[second], shape)
            return compute_totals(cell_indices, shape[0] * shape[1], target_data).reshape(
                *shape, -1
            )

        for batch in batched(pairs, _PAIRS_PER_BATCH, strict=False):
            yield from parallel_map(count_pair, batch, self.frame.row_count)

    def transform(self, binnings: Mapping[ColumnName, Binning], spec: OutputSpec) -> Any:
        has_pairs = any(binning.combined_columns for binning in binnings.values())
        if (
            not has_pairs
            and (table := transform_short_frame(self.frame, binnings, spec)) is not None
        ):
            return table
        library = self.frame.library

        def transform_column(name: ColumnName) -> tuple[Any, int]:
            binning = binnings[name]
            indices = None if spec.unknown == "error" else self._cached_indices.get(binning)
            if indices is None:
                indices = self.assign_indices(name, binning, spec=spec)
            if spec.output == "onehot":
                output = encode_onehot(binning, indices, spec)
            elif spec.output == "piecewise":
                column = self._read_column((binning.combined_columns or [name])[0])
                output = encode_piecewise(binning, column, indices, spec)
            else:
                output = to_library_array(map_output(binning, indices, spec), library)
            return output, count_unknown(binning, indices, spec)

        output_names = get_output_names(binnings, self.names, spec)
        outputs = {}
        for name, (output, unknown_count) in self._map_columns(transform_column, binnings).items():
            warn_unknown(name, unknown_count)
            outputs[name] = output
        if spec.sparse:
            return self.frame.replace_columns_sparse(outputs, output_names)
        replacements = {}
        for name, output in outputs.items():
            arrays = output.T if spec.is_multi_column else [output]
            has_original = spec.suffix and name in self.frame.column_indices
            original = {name: self.frame.get_column(name)} if has_original else {}
            replacements[name] = original | dict(zip(output_names[name], arrays, strict=True))
        return self.frame.replace_columns(replacements)

    def assign_indices(
        self,
        name: ColumnName,
        binning: Binning,
        target_data: TargetData | None = None,
        spec: OutputSpec = INDEX_OUTPUT,
    ) -> Array:
        """Return the index of each row that `target_data` includes, for a column or a pair."""
        columns = list(map(self._read_column, binning.combined_columns or [name]))
        if target_data is not None:
            columns = list(map(target_data.filter_rows, columns))
        return assign_input_indices(binning, columns, spec)

    def read_first_rows(
        self, names: Sequence[ColumnName], row_count: int
    ) -> dict[ColumnName, Column]:
        columns = (self.frame.get_native_column(name) for name in names)
        heads = (getattr(column, "iloc", column)[:row_count] for column in columns)
        return dict(zip(names, map(read_mixed_column, heads), strict=True))

    def count_rows(self) -> int:
        return self.frame.row_count

    def read_periods(
        self, by: Any, target_data: TargetData, truncate_to_days: bool
    ) -> tuple[list[Any], Array]:
        """Return the sorted periods of `by`, and each included row's index into them."""
        validate_index_alignment(data=self.frame.data, by=by)
        by = self._resolve_column(by)
        if len(column := read_column(by)) != self.frame.row_count:
            raise InputError(
                t"{Argument('by')} has {len(column)} values for {self.frame.row_count} rows."
            )
        if truncate_to_days and isinstance(column, OrderedColumn):
            column = _truncate_timestamps(column)
        periods, period_indices = factorize_periods(target_data.filter_rows(column))
        if freq := getattr(getattr(by, "dtype", None), "freq", None):  # pandas periods
            periods = [start and start.to_period(freq) for start in periods]
        return periods, period_indices

    def read_target(self, target_spec: TargetSpec) -> TargetData:
        """Read the target and weights that `target_spec` names or contains."""
        target = self._resolve_column(target_spec.target)
        weights = self._resolve_column(target_spec.weights)
        exposure = self._resolve_column(target_spec.exposure)
        validate_index_alignment(
            data=self.frame.data, target=target, weights=weights, exposure=exposure
        )
        task, event, fitted_target = target_spec.task, target_spec.event, target_spec.fitted_target
        name = target_spec.target if is_column_name(target_spec.target) else None
        name = name if name is None or type(name) is int else str(name)
        return read_target_data(
            self.frame.row_count,
            target,
            weights,
            task=task,
            event=event,
            fitted_target=fitted_target,
            name=name,
            exposure=exposure,
            weight_type=target_spec.weight_type,
        )

    def _resolve_column(self, name_or_values: Any) -> Any:
        if not is_column_name(name_or_values):
            return name_or_values
        self.validate_columns_exist([name_or_values])
        return self.frame.get_column(name_or_values)

    def _read_column(self, name: ColumnName) -> Column:
        return read_mixed_column(self.frame.get_native_column(name))

    def _map_columns[Result](
        self, function: Callable[[ColumnName], Result], names: Mapping[ColumnName, Any]
    ) -> dict[ColumnName, Result]:
        """Call `function` on each of `names` in parallel, and attribute errors to their column."""

        def call_with_column_context(name: ColumnName) -> Result:
            with column_error_context(name):
                return function(name)

        results = parallel_map(call_with_column_context, list(names), self.frame.row_count)
        return dict(zip(names, results, strict=True))


def _truncate_timestamps(column: OrderedColumn) -> OrderedColumn:
    """Round timestamps down to days or, in a zone, to the quarter hours at which days can start."""
    scale = column.scale
    unit = (DAY // 96 if scale.domain.zone else DAY) // scale.step
    if scale.domain.kind != "datetime" or type(scale) is not Scale or unit <= 1:
        return column
    return OrderedColumn(column.keys // unit * unit, scale, column.null_mask)


def factorize_periods(column: Column) -> tuple[list[Any], Array]:
    """Return the sorted distinct values, with None last, and each row's index into them."""
    categorical = column.to_categorical()
    present_codes, first_rows, period_indices = np.unique(
        categorical.codes, return_index=True, return_inverse=True
    )
    order = list(range(len(present_codes)))
    if not (categorical.ordered or isinstance(column, OrderedColumn)):
        order.sort(
            key=lambda index: get_category_sort_key(
                categorical.categories[present_codes[index]] if present_codes[index] >= 0 else 0
            )
        )
    order.sort(key=lambda index: present_codes[index] < 0)
    periods = [
        None if present_codes[index] < 0 else column.get_value(first_rows[index]) for index in order
    ]
    return periods, np.argsort(order)[period_indices]
