"""The `cutwise fit` command."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated

import cutwise
from cutwise.cli.files import FileReadFlags, validate_output_extension, validate_outputs
from cutwise.cli.messages import format_layout, print_written_paths, translate
from cutwise.cli.options import (
    ConfigFlag,
    DataArgument,
    JsonFlag,
    LanguageFlag,
    format_examples,
    make_flag,
)
from cutwise.cli.output import print_message, show_progress
lazy from cutwise.cli.config import FitConfig
lazy from cutwise.cli.tables import print_scheme
lazy from cutwise.inputs.files.table import FileTable
lazy from cutwise.jit import expect_single_job
lazy from cutwise.presentation.report import validate_report_path

EXAMPLES = format_examples(
    "cutwise fit loans.xlsx --target default --output bins.json --report bins.html",
    "cutwise fit loans.csv --method kmeans --bins 5 --columns age,income",
    "cutwise fit loans.csv -t default -m chimerge --param confidence=0.99",
    "cutwise fit loans.csv -t default --cuts age=25,50 --special score=-999",
    "cutwise fit loans.csv --config choices.toml",
)

_RepeatedValues = list[str] | None
_method_flag = partial(
    make_flag, section="Methods (COLUMN= limits a flag to one column; each may be repeated)"
)
_target_flag = partial(make_flag, section="Target and columns")


@dataclass(frozen=True)
class ColumnFlags:
    """Command-line options that select the target and the columns to bin."""

    target: Annotated[
        str | None, _target_flag("--target -t", "COLUMN", "What the bins predict.")
    ] = None
    event: Annotated[
        str | None,
        _target_flag("--event", "VALUE", "The event: by default 1, true or the rarer class."),
    ] = None
    weights: Annotated[str | None, _target_flag("--weights", "COLUMN", "Each row's weight.")] = None
    weight_type: Annotated[
        str | None,
        _target_flag("--weight-type", "TYPE", "sampling (the default), or frequency: n is n rows."),
    ] = None
    columns: Annotated[
        _RepeatedValues, _target_flag("--columns", "A,B", "Bin only these columns.")
    ] = None
    exclude: Annotated[
        _RepeatedValues, _target_flag("--exclude", "A,B", "Do not bin these columns.")
    ] = None
    special: Annotated[
        _RepeatedValues,
        _target_flag("--special", "[COLUMN=]A,B", "Codes or ranges (-9..-1), with a bin each."),
    ] = None
    special_bin: Annotated[
        _RepeatedValues,
        _target_flag("--special-bin", "[COLUMN.]NAME=A,B", "Codes or ranges in one named bin."),
    ] = None
    missing: Annotated[
        _RepeatedValues,
        _target_flag(
            "--missing", "[COLUMN=]BIN", "For missing values: own, nearest, worst or a bin index."
        ),
    ] = None


@dataclass(frozen=True)
class TargetFlags(ColumnFlags):
    """Adds the options that do not apply to a scorecard, or apply differently."""

    task: Annotated[
        str | None,
        _target_flag("--task", "TASK", "binary, multiclass, regression or poisson."),
    ] = None
    exposure: Annotated[
        str | None, _target_flag("--exposure", "COLUMN", "The exposure of a target of counts.")
    ] = None
    unknown: Annotated[
        _RepeatedValues,
        _target_flag(
            "--unknown",
            "[COLUMN=]BIN",
            "For unseen values: own, most_frequent, worst, error or a bin index.",
        ),
    ] = None


@dataclass(frozen=True)
class BinningFlags:
    """Command-line options that select the methods and their parameters."""

    method: Annotated[
        _RepeatedValues,
        _method_flag(
            "--method -m",
            "[COLUMN=]NAME",
            "auto (the default), equal_width, equal_frequency, kmeans, dbscan, entropy, mdlp, "
            "chimerge, optimal or another that `cutwise methods` lists.",
        ),
    ] = None
    bins: Annotated[
        _RepeatedValues, _method_flag("--bins -b", "[COLUMN=]N", "The exact or maximum bin count.")
    ] = None
    param: Annotated[
        _RepeatedValues,
        _method_flag("--param -p", "[COLUMN.]NAME=VALUE", "Any parameter of the method."),
    ] = None
    cuts: Annotated[_RepeatedValues, _method_flag("--cuts", "COLUMN=A,B", "Manual cuts.")] = None
    groups: Annotated[
        _RepeatedValues, _method_flag("--groups", "'COLUMN=A,B|C'", "Manual groups of categories.")
    ] = None
    closed: Annotated[
        str | None, make_flag("--closed", "left|right", "Bins are [a, b) by default, or (a, b].")
    ] = None
    cut_at: Annotated[
        str | None, make_flag("--cut-at", "round|midpoint", "Short cuts by default, or midpoints.")
    ] = None


@dataclass(frozen=True)
class MethodFlags(BinningFlags):
    """Adds pairs, and the options that edit bins after their fit."""

    pair: Annotated[
        _RepeatedValues, _method_flag("--pair", "A,B", "Also bin two columns together, as 'A × B'.")
    ] = None
    labels: Annotated[
        _RepeatedValues, _method_flag("--labels", "[COLUMN=]A,B,C", "A label for each bin.")
    ] = None
    assign_special: Annotated[
        _RepeatedValues,
        _method_flag(
            "--assign-special",
            "[COLUMN.]NAME=BIN",
            "Assign a special bin or code to nearest, worst or a bin index.",
        ),
    ] = None


ReportFlag = Annotated[
    str | None, make_flag("--report", "FILE", "Write a report, as .html or .xlsx.")
]


def run(
    data_path: DataArgument,
    *,
    output_path: Annotated[
        str | None, make_flag("--output -o", "FILE", "Save the bins as JSON.")
    ] = None,
    report_path: ReportFlag = None,
    lang: LanguageFlag = "en",
    as_json: JsonFlag = False,
    config_path: ConfigFlag = None,
    target_flags: TargetFlags,
    method_flags: MethodFlags,
    read_flags: FileReadFlags,
) -> None:
    """Fit the bins of every column and print them."""
    validate_outputs([output_path, report_path], [data_path, config_path])
    validate_result_paths(output_path, report_path)
    config = build_config(config_path, target_flags, method_flags)
    with config.open_file(data_path, read_flags) as table:
        scheme = fit_and_describe(config, table, lang)
    save_results(scheme, output_path, report_path, lang)
    print_scheme(scheme, as_json, lang=lang)
    print_written_paths([output_path, report_path], lang)


def validate_result_paths(bins_path: str | None, report_path: str | None) -> None:
    validate_output_extension(bins_path, "json")
    if report_path is not None:
        validate_report_path(report_path)


def build_config(
    config_path: str | None, target_flags: TargetFlags, method_flags: MethodFlags
) -> FitConfig:
    config = FitConfig()
    if config_path is not None:
        config.update_from_toml(config_path)
    config.update_from_flags(asdict(target_flags) | asdict(method_flags))
    config.build_method()  # validates the method before a large file is read
    return config


def fit_and_describe(config: FitConfig, table: FileTable, lang: str) -> cutwise.Scheme:
    """Fit `table`, print how it was read, and return the bins without identifier columns."""
    expect_single_job()
    with show_progress("Fitting bins"):
        scheme = config.fit_scheme(table)
    print_message(format_layout(table, lang))
    if identifiers := [name for name, record in scheme.records.items() if record.is_key]:
        print_message(translate("identifiers", lang, names=", ".join(map(str, identifiers))))
    return scheme.drop_columns(identifiers)


def save_results(
    scheme: cutwise.Scheme, bins_path: str | None, report_path: str | None, lang: str
) -> None:
    if bins_path is not None:
        scheme.save(bins_path)
    if report_path is not None:
        with show_progress("Writing the report"):
            scheme.report(report_path, lang=lang)
