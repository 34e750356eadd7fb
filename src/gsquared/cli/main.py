"""The `gsquared` command."""

import os
import sys
from typing import Annotated

import typer

from gsquared import __version__
from gsquared.cli.measures import measures
from gsquared.cli.screen import screen
from gsquared.cli.study import plan, study
from gsquared.cli.test import test
from gsquared.cli.wording import as_flag
from gsquared.messages import InputError, worded

_INTERRUPTED = 130

# Plain help: Rich would take longer to import than all the rest.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in screen, test, measures, study, plan:
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gsquared {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Find dependence of any shape in a table. To see it work: gsquared screen --example"""


def main() -> None:
    try:
        app(prog_name="gsquared")
    except (ValueError, OSError, MemoryError) as error:
        from gsquared.tables.names import printable

        text = worded(error.args, as_flag) if isinstance(error, InputError) else str(error)
        sys.exit(f"Error: {printable(text) or 'There is not enough memory.'}")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            os._exit(_INTERRUPTED)  # a normal exit would wait for kernels that are still running
        raise
