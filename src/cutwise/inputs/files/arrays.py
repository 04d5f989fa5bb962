"""Arrow array helpers. They avoid `pa.array` and `pa.scalar`, which import pandas (slow)."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type ArrayConverter = Callable[[pa.Array], pa.Array]
_MAX_COALESCED_BYTES = 64_000_000


def make_string_array(texts: Iterable[str]) -> pa.StringArray:
    encoded = [text.encode() for text in texts]
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int32)
    return pa.StringArray.from_buffers(
        len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )


def make_string_scalar(text: str) -> pa.StringScalar:
    return make_string_array([text])[0]


def make_nullable_string_array(texts: Iterable[str], null_text: str = "") -> pa.StringArray:
    strings = make_string_array(texts)
    return set_null_where(pc.equal(strings, make_string_scalar(null_text)), strings)


def make_numeric_array(values: NDArray[Any]) -> pa.Array:
    """Convert a boolean, integer or float array to Arrow, many times faster than `pa.array`.

    NaN becomes null.
    """
    is_boolean = values.dtype == bool
    data = _pack_bits(values) if is_boolean else pa.py_buffer(np.ascontiguousarray(values))
    buffers = [None, data]
    if values.dtype.kind == "f" and np.count_nonzero(is_valid := values == values) < len(values):
        buffers[0] = _pack_bits(is_valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _pack_bits(mask: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def make_int64_array(values: Any) -> pa.Int64Array:
    return make_numeric_array(np.asarray(values, np.int64))


def make_empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def to_int64_numpy(values: pa.Array) -> NDArray[np.int64]:
    """Convert `values`, which must contain no nulls, to NumPy."""
    values = values.cast(pa.int64())
    return np.frombuffer(values.buffers()[1] or b"", np.int64, len(values), 8 * values.offset)


def get_offsets(texts: pa.StringArray) -> NDArray[np.int32]:
    """Return the start offset of each string in the data buffer, then the end of the last."""
    if not len(texts):
        return np.zeros(1, np.int32)
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


def get_data_bytes(texts: pa.StringArray) -> bytes:
    """Return all strings concatenated. One search of these bytes is faster than one per string."""
    offsets, data = get_offsets(texts), texts.buffers()[2]
    return data[offsets[0] : offsets[-1]].to_pybytes() if data else b""


def match_pattern(texts: pa.StringArray, pattern: str) -> pa.BooleanArray:
    """Return the mask of the strings that the RE2 `pattern` matches in full."""
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")


def set_null_where(mask: pa.BooleanArray, values: pa.Array) -> pa.Array:
    """Return `values` with null wherever `mask` is true."""
    return pc.if_else(mask, pa.nulls(1, values.type)[0], values) if mask.true_count else values


def map_distinct(convert: ArrayConverter, values: pa.Array) -> pa.Array:
    """Apply `convert` once to each distinct non-null value."""
    encoded = values.dictionary_encode()
    converted = convert(encoded.dictionary)
    return values if converted.equals(encoded.dictionary) else converted.take(encoded.indices)


def is_period(dtype: pa.DataType) -> bool:
    return getattr(dtype, "extension_name", None) == "pandas.period"


def cast_to_string(values: pa.Array) -> pa.StringArray:
    """Format `values` of any type as text that parses back to the same values."""
    dtype = values.type
    if pa.types.is_dictionary(dtype):
        return cast_to_string(values.dictionary).take(values.indices)
    if pa.types.is_timestamp(dtype) or pa.types.is_time(dtype):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+($|[-+Z])", r"\1")
    if pa.types.is_duration(dtype):
        return map_distinct(_format_in_python, values.cast(pa.duration("us"), safe=False))
    if is_period(dtype):
        return set_null_where(values.is_null(), make_string_array(map(str, values.to_pandas())))
    is_extension = isinstance(dtype, pa.BaseExtensionType)
    if pa.types.is_nested(dtype) or "binary" in str(dtype) or is_extension:
        return set_null_where(values.is_null(), _format_in_python(values))
    return values.cast(pa.string())


def _format_in_python(values: pa.Array) -> pa.StringArray:
    return make_string_array(
        value.hex() if isinstance(value, bytes) else str(value) for value in values.to_pylist()
    )


def get_nonblank_mask(cells: pa.Array) -> pa.BooleanArray:
    """Return the mask of the cells that are neither null nor whitespace."""
    if cells.type != pa.string():
        return cells.is_valid()
    return pc.and_kleene(cells.is_valid(), pc.invert(pc.utf8_is_space(cells)))


def get_nonblank_row_mask(columns: list[pa.Array]) -> pa.BooleanArray:
    mask = get_nonblank_mask(columns[0])
    for cells in columns[1:]:
        if mask.false_count == 0:
            break
        mask = pc.or_(mask, get_nonblank_mask(cells))
    return mask


def find_true_indices(mask: pa.BooleanArray) -> NDArray[np.int64]:
    return to_int64_numpy(pc.indices_nonzero(mask))


def coalesce_batches(batches: Iterable[pa.RecordBatch], min_rows: int) -> Iterator[pa.RecordBatch]:
    """Concatenate consecutive batches until they have `min_rows` rows or exceed 64 MB."""
    pending, row_count, byte_count = [], 0, 0
    for batch in batches:
        pending.append(batch)
        row_count += len(batch)
        byte_count += batch.get_total_buffer_size()
        if row_count >= min_rows or byte_count > _MAX_COALESCED_BYTES:
            yield pa.concat_batches(pending) if len(pending) > 1 else batch
            pending, row_count, byte_count = [], 0, 0
    if pending:
        yield pa.concat_batches(pending)
