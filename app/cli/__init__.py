"""The `sapwood` command. Commands import what they need themselves, so that `--help` answers at once."""

import argparse
import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated, cast

import typer

from ...engines.errors import InputError
from . import games, listing, models, tables, training, window

_COMMANDS = (
    window.demo,
    training.train,
    training.sweep,
    listing.runs,
    listing.show,
    listing.metrics,
    training.pause,
    training.resume,
    training.stop,
    training.fork,
    training.set_,
    listing.rename,
    listing.tag,
    listing.delete,
    listing.restore,
    tables.describe,
    tables.predict,
    tables.relink,
    models.export,
    models.import_,
    games.analyze,
    games.match,
    games.pin,
    games.gtp,
)

_DASHED_TERMS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
"""A filter's term may start with a dash, as -tag:old does."""

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in _COMMANDS:
    app.command(
        _command.__name__.rstrip("_"),
        context_settings=_DASHED_TERMS if _command is listing.runs else None,
        # The list of commands would otherwise cut a sentence short.
        short_help=(_command.__doc__ or "").partition(".")[0] + ".",
    )(_command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"Sapwood {version('sapwood')}")
        raise typer.Exit


@app.callback()
def _root(
    workspace: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where runs are kept. Default: SAPWOOD_WORKSPACE, else your data folder."
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train trees and game players, and watch them learn. With no command, opens the window."""


def main() -> None:
    # Start-up makes many objects and no garbage, and would spend a tenth of its time looking for some.
    gc.set_threshold(20_000)
    # CSV and JSON that are piped to a file are UTF-8, whatever the locale.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    # Taken out here so that it may stand anywhere on the line, and so that every Workspace() sees it.
    parser = argparse.ArgumentParser("sapwood", add_help=False, allow_abbrev=False)
    parser.add_argument("--workspace")
    known, rest = parser.parse_known_args()
    if known.workspace:
        os.environ["SAPWOOD_WORKSPACE"] = os.path.abspath(os.path.expanduser(known.workspace))
    try:
        if rest:
            app(rest, prog_name="sapwood")
        else:
            window.open_window()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        # Python would otherwise search the libraries' objects for garbage several times on its way out.
        gc.freeze()
