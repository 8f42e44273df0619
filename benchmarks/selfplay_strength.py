"""How strong self-play gets in a given time, through the `sapwood` command as a user would run it.

    python benchmarks/selfplay_strength.py connect4 --positions SOLVED.csv [--minutes 10] [--seeds 0 1]
    python benchmarks/selfplay_strength.py go [--games 100] [--gnugo /usr/games/gnugo]
    python benchmarks/selfplay_strength.py othello --minutes 1 [key=value ...]

Connect Four is scored on solved positions: a CSV of `moves` (columns 1 to 7) and `s1` to `s7`, each column's
exact score for the side to move, empty if it is full. A move is right if it keeps the best score's sign. Go plays
GNU Go at level 10, and every other game a rollout player. `--run` scores a run that is already trained.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from measure import THREADS, print_table


def sapwood(*words: object) -> list[str]:
    command = [sys.executable, "-m", "sapwood.app.cli", *map(str, words)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


def solved_share(run: str, positions: Path, simulations: int) -> str:
    with positions.open(newline="") as file:
        rows = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder) / "positions.txt"
        listed.write_text("".join(" ".join(row["moves"]) + "\n" for row in rows))
        answers = sapwood("analyze", run, "--positions", listed, "--simulations", simulations, "--json")
    right = 0
    for row, answer in zip(rows, answers, strict=True):
        signs = {key[1:]: np.sign(float(score)) for key, score in row.items() if key != "moves" and score}
        right += signs[json.loads(answer)["best"]] == max(signs.values())
    return f"{right / len(rows):.1%} of {len(rows):,} solved positions at {simulations} simulations"


def match_result(run: str, opponent: str, games: int, simulations: int) -> str:
    options = "--games", games, "--simulations", simulations, "--jobs", THREADS, "--json"
    facts = json.loads(sapwood("match", run, opponent, *options)[-1])
    return (
        "won {wins}, drew {draws}, lost {losses} against {opponent} ({distinct_games} distinct games, "
        "{forfeits} forfeits) at {simulations} simulations".format(simulations=simulations, **facts)
    )


def score(run: str, options: argparse.Namespace) -> str:
    if options.positions:
        return solved_share(run, options.positions, options.simulations or 200)
    gnugo = (
        f"gtp:{options.gnugo} --mode gtp --level 10 --chinese-rules --capture-all-dead --positional-superko"
    )
    opponent = options.opponent or (gnugo if options.game == "go" else "rollout:1000")
    return match_result(run, opponent, options.games, options.simulations or 400)


def rows(options: argparse.Namespace) -> Any:
    if options.run:
        yield options.run, "", "", score(options.run, options)
        return
    for seed in options.seeds:
        began = time.monotonic()
        settings = f"game={options.game}", f"minutes={options.minutes}", f"random_state={seed}"
        run = sapwood("train", "selfplay", *settings, f"n_jobs={THREADS}", *options.settings)[-1]
        seconds = round(time.monotonic() - began)
        yield run, seed, seconds, score(run, options) if options.games else ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game")
    parser.add_argument("settings", nargs="*", metavar="key=value")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--run")
    parser.add_argument("--positions", type=Path)
    parser.add_argument("--opponent", help="as `sapwood match` takes it")
    parser.add_argument("--games", type=int, default=100, help="0 only trains")
    parser.add_argument("--simulations", type=int)
    parser.add_argument("--gnugo", default="/usr/games/gnugo")
    print_table(["Run", "Seed", "Seconds to train", "Result"], rows(parser.parse_intermixed_args()))
