"""Measure the tables of docs/benchmarks.md again.

A section is a line that holds a command and its duration, and the tables under it. Those are replaced by the tables
that the command prints, and the page is written after each section.
"""

import argparse
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from sapwood.engines.files import write_whole

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
_SECTION = re.compile(
    r"^`(?P<command>.*python benchmarks/(?P<script>\w+)\.py(?: (?P<case>\w[\w-]*))?.*)` \((?P<seconds>\d+) s\)\n"
    r"(?:\n?\|.*\n)*",
    re.MULTILINE,
)
_OPTIONS = {"FOLDER": "--data", "PYTHON": "--trackers"}
"""The words of a command that stand for this script's options."""


class Section(NamedTuple):
    command: str
    seconds: int
    span: tuple[int, int]


def sections(text: str) -> dict[str, Section]:
    """By name: the script, then a colon and its first case if the command names any."""
    return {
        ":".join(filter(None, found.group("script", "case"))): Section(
            found["command"], int(found["seconds"]), found.span()
        )
        for found in _SECTION.finditer(text)
    }


def measure_again(page: Path, name: str, places: dict[str, Path | None]) -> str | None:
    """Replace a section's tables, or else say why they were left."""
    command = sections(page.read_text(encoding="utf-8"))[name].command
    values = {"python": sys.executable, **places}
    words = shlex.split(command)
    if lacking := [_OPTIONS[word] for word in words if values.get(word, word) is None]:
        return f"it needs {lacking[0]}"
    start = time.monotonic()
    try:
        result = subprocess.run(
            [values.get(word, word) for word in words],
            cwd=page.parents[1],
            capture_output=True,
            encoding="utf-8",
        )
    except FileNotFoundError:
        return f"{words[0]} is not installed"
    # The peers print notes of their own among the rows.
    tables = "\n".join(line for line in result.stdout.splitlines() if line.startswith("|") or not line)
    tables = re.sub(r"\n{3,}", "\n\n", tables).strip()
    if result.returncode or not tables:
        print(result.stderr, file=sys.stderr)
        return (result.stderr.strip() or "it printed no table").splitlines()[-1]
    print(f"\n{tables}\n", flush=True)
    # Read again, as the prose may have been edited in the meantime.
    text = page.read_text(encoding="utf-8")
    first, last = sections(text)[name].span
    section = f"`{command}` ({time.monotonic() - start:.0f} s)\n\n{tables}\n"
    write_whole(page, (text[:first] + section + text[last:]).encode())
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SECTION", help="a name from --list, or only its script")
    parser.add_argument("--list", action="store_true", help="show the sections and how long each last took")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the public data that the page lists")
    parser.add_argument("--trackers", type=Path, metavar="PYTHON", help="a Python with the other trackers")
    options = parser.parse_args()
    known, chosen = sections(PAGE.read_text(encoding="utf-8")), []
    for wanted in options.names:
        found = [name for name in known if wanted in (name, name.partition(":")[0])]
        chosen += found or parser.error(f"there is no section {wanted}; see --list")
    chosen = chosen or list(known)
    if options.list:
        print(*(f"{known[name].seconds:5} s  {name}" for name in chosen), sep="\n")
        print(f"{sum(known[name].seconds for name in chosen) / 60:5.0f} minutes in all")
        return
    places = {
        "FOLDER": options.data and options.data.absolute(),
        "PYTHON": options.trackers and options.trackers.absolute(),
    }
    skipped = []
    for name in chosen:
        print(f"{name}, about {known[name].seconds} s", flush=True)
        if reason := measure_again(PAGE, name, places):
            skipped.append(f"Skipped {name}: {reason}")
    sys.exit("\n".join(skipped) or None)


if __name__ == "__main__":
    main()
