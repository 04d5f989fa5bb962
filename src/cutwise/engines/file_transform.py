"""The transform of a file in batches, and its output to another file."""

import codecs
import os
from collections import Counter
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cutwise.aliases import Array, ColumnName, PathLike
from cutwise.backends.numpy import (
    assign_input_indices,
    count_unknown,
    encode_onehot,
    map_output,
    warn_unknown,
)
from cutwise.engines.file_schema import build_fitted_schema
from cutwise.errors import (
    Argument,
    InputError,
    column_error_context,
    emit_warning,
    make_column_error,
)
from cutwise.inputs.containers import LabelArray, OutputArray, to_library_array
from cutwise.inputs.dispatch import read_column
from cutwise.inputs.files.arrays import make_numeric_array
from cutwise.inputs.files.paths import validate_output_path
from cutwise.inputs.files.table import FileTable
from cutwise.parallel import parallel_map
from cutwise.records.bin_index import get_index_dtype
from cutwise.records.binning import Binning, list_input_columns
from cutwise.records.outputs import OutputSpec, get_output_names
lazy from cutwise.backends.piecewise import encode_piecewise
lazy from cutwise.presentation.report.workbook import add_bin_tables_sheet
lazy from cutwise.writers.csv import CsvFormat
lazy from cutwise.writers.dispatch import get_output_format, write_table
lazy from cutwise.writers.xlsx import WorkbookOptions

type ProgressCallback = Callable[[int, int], None]
_MIN_ROWS_FOR_BLANK_WARNING, _MAX_MISSING_SHARE = 20, 0.7
# These codecs would write a byte-order mark before every chunk.
_CODEC_WITHOUT_BOM = frozendict(
    {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
)


class BatchTransformer:
    """Bins the fitted columns in each batch of a file. Other columns stay as written.

    The constructor computes the output of every bin index, so it raises for an unsupported output
    before any data is read. With `dictionary_encode`, the binned columns are dictionary arrays,
    which lets the CSV writer format each output value once.
    """

    def __init__(
        self,
        binnings: Mapping[ColumnName, Binning],
        spec: OutputSpec,
        dictionary_encode: bool = False,
    ) -> None:
        self._binnings, self._spec = binnings, spec
        # Labels are dictionary arrays already.
        self._dictionary_encode = dictionary_encode and spec.output != "label"
        self._output_tables = {name: self._build_output_tables(name) for name in binnings}

    def transform_batches(
        self, table: FileTable
    ) -> Generator[tuple[pa.RecordBatch, dict[ColumnName, Array]]]:
        """Yield each binned batch, blank rows included, with each fitted column's bin indices."""
        binnings, keeps_originals = self._binnings, bool(self._spec.suffix)
        output_names = get_output_names(binnings, table.names, self._spec)
        names: list[str] = []
        for name in table.names:
            names += [name] * (keeps_originals or name not in binnings)
            names += output_names.get(name, ())
        pair_names = [name for name in binnings if name not in table.names]
        names += [output_name for name in pair_names for output_name in output_names[name]]
        typed_names = list(map(str, list_input_columns(binnings)))
        for raw_batch, typed_batch in table.read_batches(typed_names, keep_blank_rows=True):
            assign_indices = partial(self._assign_indices, typed_batch)
            index_arrays = parallel_map(assign_indices, list(binnings), len(typed_batch))
            indices = dict(zip(binnings, index_arrays, strict=True))
            columns = []
            for name, column in zip(table.names, raw_batch.columns, strict=True):
                if keeps_originals or name not in indices:
                    columns.append(column)
                if name in indices:
                    columns += self._map_indices(name, indices[name], typed_batch)
            for pair_name in pair_names:
                columns += self._map_indices(pair_name, indices[pair_name], typed_batch)
            yield pa.RecordBatch.from_arrays(columns, names), indices

    def _build_output_tables(self, name: ColumnName) -> list[pa.Array]:
        """Return, for each output column, its value at every bin index."""
        binning = self._binnings[name]
        indices = np.arange(binning.n_codes, dtype=get_index_dtype(binning.n_codes))
        with column_error_context(name):
            if self._spec.output == "onehot":
                tables = list(encode_onehot(binning, indices, self._spec).T.astype(np.uint8))
            else:
                tables = [map_output(binning, indices, self._spec)]
        return list(map(_to_arrow_array, tables))

    def _assign_indices(self, typed_batch: pa.RecordBatch, name: ColumnName) -> Array:
        with column_error_context(name):
            binning = self._binnings[name]
            columns = [read_column(typed_batch[key]) for key in binning.combined_columns or [name]]
            return assign_input_indices(binning, columns, self._spec)

    def _map_indices(
        self, name: ColumnName, indices: Array, typed_batch: pa.RecordBatch
    ) -> list[pa.Array]:
        if self._spec.output == "piecewise":
            binning = self._binnings[name]
            column = read_column(typed_batch[(binning.combined_columns or [name])[0]])
            with column_error_context(name):
                matrix = encode_piecewise(binning, column, indices, self._spec)
            return list(map(make_numeric_array, matrix.T))
        tables, index_array = self._output_tables[name], make_numeric_array(indices)
        if self._dictionary_encode:
            return [
                pa.DictionaryArray.from_arrays(index_array, table, safe=False) for table in tables
            ]
        return [table.take(index_array) for table in tables]


def _to_arrow_array(values: OutputArray) -> pa.Array:
    if isinstance(values, LabelArray):  # so that every file has the same index type
        values = LabelArray(values.codes.astype(np.int32), values.labels)
    return to_library_array(values, "pyarrow")


@dataclass(frozen=True, slots=True)
class FileTransformResult:
    """The counts that `Scheme.transform_file` and `Scorecard.score_file` return.

    Attributes
    ----------
    row_count : int
        The number of rows written.
    unknown_counts : mapping
        The number of values output as the unknown bin, for each column that has any.
    escaped_cell_count : int
        The number of CSV cells that were prefixed with an apostrophe.
    """

    row_count: int
    unknown_counts: frozendict[ColumnName, int]
    escaped_cell_count: int


@dataclass(frozen=True, slots=True)
class WriteOptions:
    """The arguments of `Scheme.transform_file` that concern the output file."""

    output_encoding: str | None = None
    escape_formulas: bool = True
    bin_tables: bool = False


def transform_file(
    binnings: Mapping[ColumnName, Binning],
    source: PathLike | FileTable,
    output_path: PathLike,
    spec: OutputSpec,
    read_options: Mapping[str, Any],
    write_options: WriteOptions,
    on_progress: ProgressCallback | None,
) -> FileTransformResult:
    """Bin `source` in batches and write `output_path` atomically."""
    transformer = BatchTransformer(binnings, spec, is_text_output(output_path, write_options))
    unknown_counts: Counter[ColumnName] = Counter()
    missing_counts: Counter[ColumnName] = Counter()

    def generate_batches(table: FileTable) -> Iterator[pa.RecordBatch]:
        for batch, indices in transformer.transform_batches(table):
            for name, binning in binnings.items():
                unknown_counts[name] += count_unknown(binning, indices[name], spec)
                missing_counts[name] += int(
                    np.count_nonzero(indices[name] == binning.layout.missing)
                )
            yield batch

    add_sheets = None
    if write_options.bin_tables:
        add_sheets = partial(_add_bin_tables, binnings=binnings, lang=spec.lang)
    with open_source(binnings, source, read_options) as table:
        row_count, escaped_cell_count = write_batches(
            table,
            generate_batches(table),
            output_path,
            write_options,
            on_progress,
            replaced_names=() if spec.suffix else binnings,
            add_sheets=add_sheets,
        )
    for name, count in unknown_counts.items():
        warn_unknown(name, count)
    warn_blank_columns(binnings, missing_counts, row_count)
    return FileTransformResult(row_count, frozendict(+unknown_counts), escaped_cell_count)


def warn_blank_columns(
    binnings: Mapping[ColumnName, Binning], missing_counts: Mapping[ColumnName, int], row_count: int
) -> None:
    """Warn of each column that is missing in every row, unless the fit makes that plausible."""
    for name, binning in binnings.items():
        if missing_counts[name] == row_count >= _MIN_ROWS_FOR_BLANK_WARNING:
            counts = binning.unassigned_counts
            if counts[binning.layout.missing] < _MAX_MISSING_SHARE * counts.sum():
                emit_warning(
                    f"All {row_count:,} values are missing, unlike in the fitted rows.",
                    column=name,
                    remedy="Check the source of this column.",
                )


def _add_bin_tables(workbook: Any, binnings: Mapping[ColumnName, Binning], lang: str) -> None:
    add_bin_tables_sheet(workbook, binnings, lang)  # only a workbook triggers the lazy import


def is_text_output(output_path: PathLike, options: WriteOptions) -> bool:
    """Validate `options` for the format of `output_path`, and return whether it is CSV or TSV."""
    output_format = get_output_format(output_path)
    is_text = output_format in ("csv", "tsv")
    if options.output_encoding is not None and not is_text:
        argument = Argument("output_encoding", options.output_encoding)
        raise InputError(t"{argument} does not apply to {output_format} output.")
    return is_text


@contextmanager
def open_source(
    binnings: Mapping[ColumnName, Binning],
    source: PathLike | FileTable,
    read_options: Mapping[str, Any],
) -> Iterator[FileTable]:
    """Yield `source` as a table with the fitted types, which has every column of `binnings`."""
    opener: AbstractContextManager[FileTable]
    if not isinstance(source, FileTable):
        opener = build_fitted_schema(binnings).open_file(source, read_options)
    elif read_options:
        raise InputError(t"{Argument(min(read_options))} does not apply to an open table.")
    else:
        opener = nullcontext(source)
    with opener as table:
        for name in set(list_input_columns(binnings)).difference(table.columns):
            raise make_column_error(name, table.columns)
        yield table


def write_batches(
    table: FileTable,
    batches: Iterable[pa.RecordBatch],
    output_path: PathLike,
    options: WriteOptions,
    on_progress: ProgressCallback | None,
    replaced_names: Container[ColumnName] = (),
    add_sheets: Callable[[Any], None] | None = None,
) -> tuple[int, int]:
    """Write the output `batches` of `table` atomically. Return the row and escaped cell counts."""
    validate_output_path(output_path, *map(str, table.paths))
    row_count = table.n_rows + table.layout.blank_row_count
    report_progress = on_progress or (lambda completed_rows, total_rows: None)

    def track_progress() -> Iterator[pa.RecordBatch]:
        completed_rows = 0
        report_progress(completed_rows, row_count)
        for batch in batches:
            yield batch
            completed_rows += len(batch)
            report_progress(completed_rows, row_count)

    csv_format = workbook_options = None
    if is_text_output(output_path, options):
        csv_format = _build_csv_format(table, output_path, options)
    elif get_output_format(output_path) == "xlsx":
        workbook_options = WorkbookOptions(table.layout.sheet, add_sheets=add_sheets)
        if table.read_originals is not None:
            retained_names = {name for name in table.names if name not in replaced_names}
            originals = table.read_originals(retained_names)
            workbook_options = WorkbookOptions(table.layout.sheet, originals, add_sheets)
    header_by_name = dict(zip(table.names, table.header_names, strict=True))
    return row_count, write_table(
        track_progress(), output_path, csv_format, workbook_options, header_by_name
    )


def _build_csv_format(table: FileTable, output_path: PathLike, options: WriteOptions) -> CsvFormat:
    """Return the conventions of `table`, so that the output opens as the input does."""
    layout = table.layout
    decimal_separator = (layout.format == "csv" and layout.decimal_separator) or "."
    separator = layout.separator if len(table.names) > 1 else None  # one column shows none
    is_conversion = _is_named_csv(output_path) and not _is_named_csv(str(table.paths[0]))
    if separator in (None, " ") or (separator == "\t" and is_conversion):
        separator = ";" if decimal_separator == "," else ","
    encoding, has_bom = layout.encoding or "utf-8", layout.has_bom
    if options.output_encoding is not None:
        encoding, has_bom = options.output_encoding, False
    try:
        "".encode(encoding)  # unlike a lookup, this rejects a codec such as hex
        encoding = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(t"{Argument('output_encoding', encoding)} is not known.") from None
    is_for_excel = layout.format in ("xlsx", "xls") and options.output_encoding is None
    return CsvFormat(
        separator,
        decimal_separator,
        _CODEC_WITHOUT_BOM.get(encoding, encoding),
        None if is_for_excel else has_bom or encoding in _CODEC_WITHOUT_BOM,
        options.escape_formulas,
    )


def _is_named_csv(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith((".csv", ".csv.gz"))
