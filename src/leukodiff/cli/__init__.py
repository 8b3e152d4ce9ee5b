"""The command line: a thin layer over the library."""

import atexit
import gc
import io
import logging
import os
import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from leukodiff.cli import commands
from leukodiff.cli.terminal import say
from leukodiff.errors import LeukodiffError
from leukodiff.version import VERSION

DAILY_COMMANDS = ("app", "demo", "count", "review", "export", "batch")  # the help lists these first


def _show_version(asked: bool) -> None:
    if asked:
        say(f"leukodiff {VERSION}")
        raise typer.Exit


def _leukodiff(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A white-cell differential from a stained blood film. For Research Use Only."""


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_leukodiff)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in dict.fromkeys([*(name for name in DAILY_COMMANDS if name in names), *names]):
        command = import_module(f"{commands.__name__}.{name}").command
        app.command(name, short_help=command.__doc__.partition("\n")[0])(command)
    return app


def main() -> None:
    # Our own threads fill the cores, and those of the libraries would only spin beside them.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    # Looking for garbage among the libraries, as they load and again at the end, costs a small count a tenth.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # A damaged file gets our one line, without its decoder's remarks.
    warnings.filterwarnings("ignore", module="PIL")
    logging.getLogger("tifffile").addHandler(logging.NullHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show µ
    try:
        build_app()(prog_name="leukodiff")
    except LeukodiffError as error:
        say(f"leukodiff: {error}", err=True)
        sys.exit(1)
    except OSError as error:
        say(f"leukodiff: {error}. Check the name, the disk, and that you may read and write there.", err=True)
        sys.exit(1)
    except MemoryError:
        say("leukodiff: out of memory. Close other programs, or try again with --threads 1.", err=True)
        sys.exit(1)
