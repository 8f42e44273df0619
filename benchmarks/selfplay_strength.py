"""How strong self-play gets in a given time, with default settings, through the `sapwood` command.

    python benchmarks/selfplay_strength.py connect4 --data FOLDER
    python benchmarks/selfplay_strength.py go go-long presets

FOLDER/connect4/connect4_solved.csv has `moves` (columns 1 to 7) and `s1` to `s7`: each column's exact score for
the side to move, empty if it is full. A move is right if it keeps the best score's sign.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measure import THREADS, at_least, print_table

SEEDS = 0, 1
PRESETS = {
    "Gomoku 9×9": ["game=gomoku"],
    "Othello 8×8": ["game=othello"],
    "Go 5×5, the classic recipe": ["game=go", "board_size=5", "recipe=alphago-zero"],
}


def sapwood(*words: object) -> list[str]:
    command = [sys.executable, "-m", "sapwood.app.cli", *map(str, words)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


def trained(seconds: int, seed: int, *settings: str) -> str:
    """The name of a finished run. One that the workspace holds already is not trained again."""
    name = "-".join([*(setting.split("=")[1] for setting in settings), f"{seconds}s", f"seed{seed}"])
    runs = json.loads("".join(sapwood("runs", "--json")))
    if not any(run["name"] == name and run["status"] == "finished" for run in runs):
        budget = f"minutes={seconds / 60}", f"n_jobs={THREADS}"
        sapwood("train", "selfplay", *settings, *budget, f"random_state={seed}", f"name={name}")
    return name


def solved_share(run: str, positions: Path) -> float:
    with positions.open(newline="") as file:
        rows = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder) / "positions.txt"
        listed.write_text("".join(" ".join(row["moves"]) + "\n" for row in rows))
        answers = sapwood("analyze", run, "--positions", listed, "--simulations", 200, "--json")
    right = 0
    for row, answer in zip(rows, answers, strict=True):
        signs = {key[1:]: np.sign(float(score)) for key, score in row.items() if key != "moves" and score}
        right += signs[json.loads(answer)["best"]] == max(signs.values())
    return right / len(rows)


def match(run: str, opponent: str, simulations: int) -> dict[str, Any]:
    options = "--games", 100, "--simulations", simulations, "--jobs", THREADS, "--json"
    return json.loads(sapwood("match", run, opponent, *options)[-1])


def connect4(options: argparse.Namespace) -> None:
    positions = options.data / "connect4" / "connect4_solved.csv"

    def rows() -> Iterator[tuple]:
        for seconds, target in (40, 0.92), (600, 0.97):
            for seed in SEEDS:
                share = solved_share(trained(seconds, seed, "game=connect4"), positions)
                yield seconds, seed, at_least(share, target, "{:.2%}")

    print_table(["Connect Four: seconds of training", "Seed", "Moves that keep the result"], rows())


def against_gnu_go(minutes: int, seeds: tuple[int, ...], target: int) -> None:
    program = shutil.which("gnugo") or "/usr/games/gnugo"
    opponent = f"gtp:{program} --mode gtp --level 10 --chinese-rules --capture-all-dead --positional-superko"

    def rows() -> Iterator[tuple]:
        for seed in seeds:
            facts = match(trained(60 * minutes, seed, "game=go"), opponent, 400)
            wins = at_least(facts["wins"], target, "{}")
            yield minutes, seed, wins, facts["distinct_games"], facts["forfeits"]

    header = ["Go 9×9: minutes of training", "Seed", "Wins in 100", "Distinct games", "Forfeits"]
    print_table(header, rows())


def presets(options: argparse.Namespace) -> None:
    def rows() -> Iterator[tuple]:
        for title, settings in PRESETS.items():
            facts = match(trained(30, 0, *settings), "@0", 32)
            yield title, facts["wins"], facts["draws"], facts["losses"]

    print_table(["After 30 seconds, against its untrained self", "Won", "Drawn", "Lost"], rows())


CASES = {
    "connect4": connect4,
    "go": lambda options: against_gnu_go(10, SEEDS, 70),
    "go-long": lambda options: against_gnu_go(30, (0,), 90),
    "presets": presets,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--workspace", help="keep the runs here, and score those that it holds already")
    options = parser.parse_args()
    if "connect4" in options.cases and not options.data:
        parser.error("connect4 needs --data")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SAPWOOD_WORKSPACE"] = options.workspace or scratch
        for case in options.cases:
            CASES[case](options)
