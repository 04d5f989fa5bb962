"""The `cutwise` command. Heavy modules are imported lazily, so that `--help` starts quickly."""

import atexit
import gc
import os
import sys
from functools import partial
from typing import Annotated

import typer

import cutwise
from cutwise.cli.commands import (
    apply,
    check,
    compare,
    cut,
    drift,
    edit,
    export,
    fit,
    methods,
    report,
    revise,
    scorecard,
    show,
    sql,
)
from cutwise.cli.exit_status import run_command
from cutwise.cli.options import PlainHelpCommand, expand_flag_groups, format_examples

app = typer.Typer(add_completion=False, rich_markup_mode=None)


@app.callback(
    invoke_without_command=True,
    epilog=format_examples(
        "cutwise cut customers.xlsx --cuts age=35,60 --output binned.xlsx",
        "cutwise fit loans.xlsx --target default --output bins.json",
        "cutwise apply bins.json new.csv --as woe --output binned.csv",
        "cutwise scorecard loans.csv --target default --output card.json",
        "cutwise sql bins.json --dialect postgres --table loans",
        "cutwise fit --help",
    ),
)
def _handle_global_options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Fit, review and apply the bins of a CSV, TSV, Parquet or xlsx file."""
    if version:
        typer.echo(f"cutwise {cutwise.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


for _module in (
    cut,
    fit,
    scorecard,
    edit,
    apply,
    show,
    revise,
    check,
    sql,
    export,
    drift,
    compare,
    report,
    methods,
):
    _name = _module.__name__.rpartition(".")[2]
    _register = app.command(_name, cls=PlainHelpCommand, epilog=_module.EXAMPLES)
    _register(expand_flag_groups(_module.run))


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # Importing the dependencies allocates about a million objects. Traversing them in repeated
    # garbage collections, and again at exit, would take a fifth of a short run.
    gc.set_threshold(100_000)
    # By default, each OpenBLAS thread spins for about 0.1 s after NumPy or SciPy is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # By default, Arrow's allocator returns freed pages to the system, which must zero them again.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")
    atexit.register(gc.freeze)
    command = partial(
        typer.main.get_command(app),
        prog_name="cutwise",
        help_option_names=["-h", "--help"],
        standalone_mode=False,
        max_content_width=100,
    )
    sys.exit(run_command(command))
