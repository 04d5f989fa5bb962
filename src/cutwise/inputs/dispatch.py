"""Selection of the converter that reads a container as a `Column`."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from cutwise.errors import InputError, InputTypeError
from cutwise.inputs.column import CategoricalColumn, Column, to_category
from cutwise.inputs.libraries import get_library
from cutwise.inputs.numpy import convert_buffer, convert_numpy
from cutwise.inputs.objects import MixedValuesError, convert_objects
from cutwise.jit import MIN_ROWS_FOR_KERNEL
lazy from cutwise.inputs.arrow import convert_arrow

_POLARS_KEY_TYPES = "Float64", "Float32", "Int64", "Int32"


def squeeze_column(data: Any) -> Any:
    """Return the only column of a table of shape (n, 1), and one-dimensional `data` unchanged."""
    shape = getattr(data, "shape", ())
    if not isinstance(shape, tuple):
        raise InputTypeError(
            f"This {type(data).__name__} holds no values in memory.",
            remedy="Pass its table to fit_table or Scheme.transform.",
        )
    if len(shape) < 2:
        return data
    if shape[1:] != (1,):
        raise InputError(
            f"Expected one column but got shape {tuple(shape)}.",
            remedy="Pass a single column, or use fit_table for a whole table.",
        )
    match get_library(data):
        case "pandas":
            return data.iloc[:, 0]
        case "polars":
            return data.to_series()
        case "pyarrow":
            return data.column(0)
    return np.asanyarray(data).reshape(-1)


def get_series_name(data: Any) -> str | int | None:
    """Return the name of a series as an int or a string, or None if it has none."""
    name = getattr(data, "name", None)
    return None if name is None or name == "" else name if type(name) is int else str(name)


def read_mixed_column(data: Any) -> Column:
    """Like `read_column`, but read numbers that are mixed with text as categories."""
    try:
        return read_column(data)
    except MixedValuesError as error:
        if error.categorical is None:
            raise
        return error.categorical


def read_column(data: Any) -> Column:
    """Convert a list, an array or a series to a `Column`, without copying where possible."""
    if type(data) is np.ndarray and data.ndim == 1:
        return convert_buffer(data, None)
    data = squeeze_column(data)
    if isinstance(data, np.ndarray):
        return convert_numpy(data)
    library = get_library(data)
    dtype = getattr(data, "dtype", None)
    if library == "polars":
        return _convert_polars(data, dtype)
    if isinstance(dtype, np.dtype):
        return convert_numpy(data.to_numpy() if library == "pandas" else np.asarray(data))
    if library == "pandas" and (column := _convert_pandas_masked(data.array)) is not None:
        return column
    if hasattr(dtype, "fill_value"):  # pandas sparse: its NaN fill value would upcast float32
        return convert_numpy(np.asarray(data, np.float32 if data.dtype.subtype == "f4" else None))
    if hasattr(dtype, "categories"):
        values = getattr(data, "array", data)
        categories = [to_category(value) for value in values.categories.tolist()]
        return CategoricalColumn(values.codes.astype(np.int32), categories, bool(values.ordered))
    if hasattr(dtype, "freq"):  # pandas periods
        return read_column(getattr(data, "array", data).to_timestamp())
    if library != "numpy" or dtype is not None:
        return convert_arrow(data)
    if hasattr(data, "__array__"):
        return read_column(np.asarray(data))
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
        raise InputTypeError(
            f"Expected a column (a list, an array or a series) but got {data!r:.60}."
        )
    values = list(data)
    if values and isinstance(values[0], list | tuple | np.ndarray):
        values = squeeze_column(np.array(values, object)).tolist()
    return convert_objects(values)


def _convert_pandas_masked(array: Any) -> Column | None:
    """Convert a nullable array without a copy, which no public attribute of pandas allows."""
    values, null_mask = getattr(array, "_data", None), getattr(array, "_mask", None)
    if not (isinstance(values, np.ndarray) and isinstance(null_mask, np.ndarray)):
        return None
    return convert_buffer(values, null_mask if np.count_nonzero(null_mask) else None)


def _convert_polars(series: Any, dtype: Any) -> Column:
    if dtype is None:
        raise InputTypeError(
            "Expected a column but got a LazyFrame.", remedy="Collect it, or use fit_table."
        )
    # `to_numpy` has less overhead than Arrow, but copies a series with nulls to floats.
    type_name = type(dtype).__name__
    is_short_float = type_name in ("Float64", "Float32") and len(series) < MIN_ROWS_FOR_KERNEL
    if is_short_float or (type_name in _POLARS_KEY_TYPES and not series.has_nulls()):
        return convert_buffer(series.to_numpy(), None)
    return convert_objects(series.to_list()) if dtype.is_object() else convert_arrow(series)
