"""Arguments that several commands take."""

from typing import Annotated

import typer

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, the start of its id, or its name.")]
Assignments = Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE", help="Settings.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
