"""A sign of life on a terminal while a command works."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def waiting(activity: str) -> Iterator[Callable[[str | float], object]]:
    """Yields a function that takes the next activity, or the share done of this one."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description}… {task.fields[share]}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as line:
        task = line.add_task(activity, share="")

        def say(news: str | float) -> None:
            if isinstance(news, str):
                line.update(task, description=news, share="")
            else:
                line.update(task, share=f"{news:.0%}")

        yield say
