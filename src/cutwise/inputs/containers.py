"""Conversion of results to the container type of the input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import polars as pl
lazy import pyarrow as pa

from cutwise.aliases import Array
from cutwise.inputs.libraries import get_library
lazy from cutwise.inputs.files.arrays import make_numeric_array, make_string_array

_MIN_ROWS_TO_PACK = 2_000  # for fewer, `pa.array` is faster


@dataclass(slots=True)
class LabelArray:
    """A categorical result: `codes` are indices into the ordered `labels`."""

    codes: Array
    labels: tuple[str, ...]


@dataclass(slots=True)
class ZonedArray:
    """UTC timestamps and the time zone in which to present them."""

    timestamps: Array
    zone: str


type OutputArray = Array | LabelArray | ZonedArray


def to_library_array(values: OutputArray, library: str) -> Any:
    """Convert `values` to an array for the tables of `library`. NaN and NaT become its null."""
    if isinstance(values, LabelArray):
        return _to_library_categorical(values, library)
    if library in ("numpy", "pandas"):
        if not isinstance(values, ZonedArray):
            return values
        return pd.array(values.timestamps).tz_localize("UTC").tz_convert(values.zone)
    if library == "polars":
        if not isinstance(values, ZonedArray):
            return pl.Series(values, nan_to_null=values.dtype.kind == "f")
        return pl.Series(to_library_array(values, "pyarrow"))
    if isinstance(values, ZonedArray):
        unit, _ = np.datetime_data(values.timestamps.dtype)
        return to_library_array(values.timestamps, library).cast(pa.timestamp(unit, values.zone))
    if values.dtype.kind in "biuf":
        return make_numeric_array(values)
    return pa.array(values, from_pandas=True)


def _to_library_categorical(values: LabelArray, library: str) -> Any:
    codes, labels = values.codes, values.labels
    if library == "polars":
        return _get_polars_labels(labels)[codes]
    if len(labels) < 2 ** (8 * codes.itemsize - 1) - 1:
        codes = codes.view(f"i{codes.itemsize}")
    if library == "pyarrow":
        codes = codes.astype(np.int32) if codes.dtype.kind == "u" else codes
        arrays = make_numeric_array(codes), make_string_array(labels)
        return pa.DictionaryArray.from_arrays(*arrays, ordered=True, safe=False)
    return pd.Categorical.from_codes(codes, dtype=_get_pandas_dtype(labels), validate=False)


@lru_cache(256)
def _get_pandas_dtype(labels: tuple[str, ...]) -> Any:
    return pd.CategoricalDtype(list(labels), ordered=True)


@lru_cache(256)
def _get_pandas_index(names: tuple[str, ...]) -> Any:
    return pd.Index(names)


@lru_cache(256)
def _get_polars_labels(labels: tuple[str, ...]) -> Any:
    return pl.Series(labels, dtype=pl.Enum(labels))


def wrap_column(original: Any, values: OutputArray) -> Any:
    """Return `values` in the container type of `original`, with its index and name."""
    library = get_library(original)
    if library == "polars" and isinstance(values, np.ndarray) and values.dtype.kind == "u":
        return pl.Series(original.name, values)
    result = to_library_array(values, library)
    if library == "polars":
        return result.alias(original.name)
    if library == "pandas" and hasattr(original, "iloc"):
        return pd.Series(result, original.index, name=original.name, copy=False)
    return result


def wrap_onehot(original: Any, names: Sequence[str], indicators: Array) -> Any:
    """Return a one-hot matrix as a table of the same library as the column `original`."""
    library = get_library(original)
    if library == "pandas" and hasattr(original, "iloc"):
        columns = _get_pandas_index(tuple(names)).view()  # a caller may name the index
        return pd.DataFrame(indicators, original.index, columns, copy=False)
    if library == "polars":
        frame = pl.from_numpy(indicators, orient="row")
        frame.columns = list(names)  # as an argument, the name "" would be replaced
        return frame
    if library == "pyarrow":
        convert = pa.array if len(indicators) < _MIN_ROWS_TO_PACK else make_numeric_array
        return pa.Table.from_arrays(list(map(convert, indicators.T)), list(names))
    return indicators
