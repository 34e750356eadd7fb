"""The `gsquared` command."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import typer

from gsquared import __version__
from gsquared.cli.measures import measures
from gsquared.cli.screen import screen
from gsquared.cli.searches import drivers, network
from gsquared.cli.study import plan, study
from gsquared.cli.test import test
from gsquared.cli.wording import as_flag
from gsquared.messages import InputError, worded
from gsquared.system.signals import end_now, tidy_endings
from gsquared.system.waiting import awaited

_INTERRUPTED = 130

# Plain help: Rich would take longer to import than all the rest.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in screen, test, drivers, network, measures, study, plan:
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
    _print_any_text()
    # On another thread, so that this one hears Ctrl-C even during a kernel, a compilation or a read.
    pool = ThreadPoolExecutor(1)
    try:
        with tidy_endings():
            # On Windows, Typer would replace a pattern for columns by the files that it matches.
            awaited(pool.submit(app, prog_name="gsquared", windows_expand_args=False))
    except KeyboardInterrupt:
        end_now(_INTERRUPTED)
    except (ValueError, OSError, MemoryError) as error:
        from gsquared.tables.names import printable

        text = worded(error.args, as_flag) if isinstance(error, InputError) else str(error)
        lack = "There is not enough memory. " * isinstance(error, MemoryError)
        sys.exit(f"Error: {lack}{printable(text)}".rstrip())
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:  # Polars heard it first
            end_now(_INTERRUPTED)
        raise
    finally:
        pool.shutdown(wait=False)


def _print_any_text() -> None:
    """A file or pipe gets UTF-8, where Windows would choose a code page. A terminal escapes what it lacks."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
