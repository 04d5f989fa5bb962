"""Conversion of NumPy arrays to a `Column`."""

import numpy as np

from cutwise.aliases import Array
from cutwise.errors import InputTypeError
from cutwise.inputs.column import CategoricalColumn, Column, OrderedColumn
from cutwise.inputs.domain import NANOSECONDS, Domain, DomainKind
from cutwise.inputs.objects import convert_objects, convert_text, make_complex_data_error
from cutwise.inputs.scale import FLOAT32_SCALE, FLOAT64_SCALE, INTEGER_SCALE, Scale


def convert_numpy(array: Array) -> Column:
    """Convert a one-dimensional array. The masked rows of a masked array are missing."""
    if array.ndim != 1:
        raise InputTypeError(f"Expected a column but got the single value {array!r}.")
    null_mask = None
    if type(array) is not np.ndarray:
        null_mask = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
        array = np.asarray(array)
    return convert_buffer(array, null_mask)


def convert_buffer(array: Array, null_mask: Array | None, zone: str | None = None) -> Column:
    """Convert a one-dimensional plain array whose rows are missing where `null_mask` is true."""
    dtype = array.dtype
    if dtype.kind == "f":
        is_float32 = dtype.itemsize <= 4
        keys = np.ascontiguousarray(array, np.float32 if is_float32 else np.float64)
        return OrderedColumn(keys, FLOAT32_SCALE if is_float32 else FLOAT64_SCALE, null_mask)
    if dtype.kind == "i" or (dtype.kind == "u" and int(array.max(initial=0)) < 2**63):
        fits_int32 = dtype.itemsize < 4 or (dtype.itemsize == 4 and dtype.kind == "i")
        keys = np.ascontiguousarray(array, np.int32 if fits_int32 else np.int64)
        return OrderedColumn(keys, INTEGER_SCALE, null_mask)
    if dtype.kind == "b":
        codes = array.astype(np.int32)
        return CategoricalColumn(
            codes if null_mask is None else np.where(null_mask, -1, codes), [False, True]
        )
    if dtype.kind in "Mm":
        unit, multiplier = np.datetime_data(dtype)
        if unit not in NANOSECONDS:
            supported_unit = "ns" if unit in ("ps", "fs", "as") else "D"
            return convert_buffer(array.astype(f"{dtype.kind}8[{supported_unit}]"), null_mask)
        kind: DomainKind = (
            "duration" if dtype.kind == "m" else "date" if unit in "WD" else "datetime"
        )
        null_mask = np.isnat(array) if null_mask is None else np.isnat(array) | null_mask
        keys = np.ascontiguousarray(array, dtype.newbyteorder("=")).view(np.int64)
        scale = Scale(Domain(kind, zone), multiplier * NANOSECONDS[unit])
        return OrderedColumn(keys, scale, null_mask if null_mask.any() else None)
    if dtype.kind == "c":
        raise make_complex_data_error()
    if dtype.kind == "O" and null_mask is None and (text_column := convert_text(array)) is not None:
        return text_column
    if dtype.names:
        raise InputTypeError(
            f"Expected a column but got a structured array with the fields {dtype.names}.",
            remedy="Pass one of the fields.",
        )
    return convert_objects(
        (array if null_mask is None else np.ma.array(array, mask=null_mask)).tolist()
    )
