"""Conversion of the settings of a fit to the arguments of `open_table` and `fit_table`."""

import re
from contextlib import AbstractContextManager

from cutwise.cli.files import FileReadFlags, open_with_progress
from cutwise.cli.method_settings import Settings, build_method
from cutwise.cli.options import parse_placement
from cutwise.cli.settings import PLACEMENT_KEYS, SCOPED_KEYS, STRING_KEYS, FitSettings
from cutwise.cli.special_settings import build_special, get_text_codes
from cutwise.cli.values import get_column_kind, parse_value
from cutwise.errors import column_error_context, make_column_error
from cutwise.methods.base import Method
lazy from cutwise.api.scheme import Scheme
lazy from cutwise.api.table import fit_table
lazy from cutwise.inputs.files.table import FileTable, open_table
lazy from cutwise.records.labels import format_pair_name


class FitConfig(FitSettings):
    """Settings that open a file and fit its bins."""

    @property
    def explicit_columns(self) -> list[str]:
        """The columns that are selected by name or have settings of their own."""
        return [*self.table_settings.get("columns", ()), *self.column_settings]

    @property
    def _paired_columns(self) -> list[str]:
        return [name for pair in self.table_settings.get("pairs", ()) for name in pair]

    @property
    def _reserved_columns(self) -> list[str]:
        settings = self.table_settings
        return [settings[key] for key in ("target", "weights", "exposure") if key in settings]

    @property
    def _excluded_columns(self) -> list[str]:
        names = self.table_settings.get("exclude", ())
        return [name for name in names if name not in self._reserved_columns]

    def open_file(self, path: str, read_flags: FileReadFlags) -> AbstractContextManager[FileTable]:
        """Open the columns that the fit uses. Excluded columns are text, which always parses."""
        options = read_flags.to_options()
        paired_names = self._paired_columns
        options["kinds"] |= {n: "text" for n in self._excluded_columns if n not in paired_names}
        if "columns" in self.table_settings:
            options["columns"] = [*self._reserved_columns, *self.explicit_columns, *paired_names]
        for name, settings in self.column_settings.items():
            groups = [group for group in settings.get("groups", ()) if isinstance(group, list)]
            if any(re.match(r"\d{4}[-/年]\d", str(item)) for group in groups for item in group):
                # Grouped months are categories, not dates.
                options["kinds"].setdefault(name, "text")
        scopes = [None, *self.column_settings]
        if text_codes := {name: codes for name in scopes if (codes := self._get_text_codes(name))}:
            options["text_codes"] = text_codes
        return open_with_progress(path, open_table(path, **options))

    def select_named_columns(self) -> None:
        """Restrict the fit to the columns that the settings name, if they name any."""
        if self.column_settings or self._paired_columns:
            self.table_settings.setdefault("columns", [])

    def fit_scheme(self, table: FileTable) -> Scheme:
        """Fit the bins of `table`, then apply the settings that are edits of fitted bins."""
        scheme = fit_table(table, **self.build_arguments(table))
        shared_placements = self.table_settings.get("assign_special", {})
        for name, record in scheme.records.items():
            if record.is_key or record.is_pair:
                continue
            settings = self.column_settings.get(str(name), {})
            with column_error_context(name):
                placements = shared_placements | settings.get("assign_special", {})
                for special_name, placement in placements.items():
                    scheme = scheme.assign_special(name, special_name, parse_placement(placement))
                if labels := settings.get("labels", self.table_settings.get("labels")):
                    scheme = scheme.relabel(name, labels)
        return scheme

    def build_method(self, column: str | None = None, kind: str | None = None) -> Method:
        """Return the method of the table or of `column`, which inherits applicable parameters."""
        return build_method(self.table_settings, self._get_settings(column), kind)

    def build_arguments(self, table: FileTable) -> Settings:
        """Return the keyword arguments of `fit_table`, with values parsed by column type."""
        settings = self.table_settings
        kinds = {column.name: get_column_kind(column.type) for column in table.schema}
        for name in [*self._reserved_columns, *self.column_settings, *self._paired_columns]:
            if name not in table.names:
                raise make_column_error(name, table.names)
        skipped_names = {*self._excluded_columns, *self._reserved_columns}
        names = dict.fromkeys([*settings.get("columns", table.columns), *self.column_settings])
        columns = [name for name in names if name not in skipped_names]
        # An override marks a column as chosen, which exempts it from identifier detection.
        overrides: dict[str, Method | None] = {}
        for name, column_settings in self.column_settings.items():
            has_cuts = any(key.endswith(("cuts", "range")) for key in column_settings)
            has_text_codes = self._get_text_codes(name) or self._get_text_codes(None)
            is_numeric = kinds[name] == "text" and has_cuts and has_text_codes
            if name in self._excluded_columns:
                continue
            with column_error_context(name):
                if column_settings.keys() - SCOPED_KEYS or "labels" in column_settings:
                    overrides[name] = self.build_method(
                        name, "number" if is_numeric else kinds[name]
                    )
                else:
                    overrides[name] = self.build_method()
        options = {
            key: settings[key] for key in (*STRING_KEYS, "event", "pairs") if key in settings
        }
        if "event" in options and "target" in options:
            with column_error_context(options["target"]):
                options["event"] = parse_value(options["event"], kinds[options["target"]])
        for key in PLACEMENT_KEYS:
            default = settings.get(key, "own")
            by_column = {
                name: self.column_settings.get(name, {}).get(key, default) for name in columns
            }
            pair_names = (format_pair_name(*pair) for pair in settings.get("pairs", ()))
            by_column |= dict.fromkeys(pair_names, default)
            options[key] = (
                default if all(value == default for value in by_column.values()) else by_column
            )
        if "columns" in settings:
            options["columns"] = columns
        else:
            overrides |= dict.fromkeys(name for name in self._excluded_columns if name in kinds)
        return options | {
            "method": self.build_method(),
            "overrides": overrides,
            "special": build_special(
                settings,
                self.column_settings,
                {name: kinds[name] for name in [*columns, *self._paired_columns]},
            ),
        }

    def _get_settings(self, column: str | None) -> Settings:
        return self.table_settings if column is None else self.column_settings[column]

    def _get_text_codes(self, column: str | None) -> list[str]:
        with column_error_context(column):
            return get_text_codes(self._get_settings(column))
