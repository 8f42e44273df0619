"""Every page's commands and snippets, run from top to bottom in a folder of small generated files.

A block whose first line is a comment with a file's name is saved as that file. Other `sh` and `python` blocks are run,
and `text` blocks are only read. RUN stands for the newest run.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from sapwood.app.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NOT_RUN = re.compile(r"^(scripts/|pip |python benchmarks/|dask |sapwood *(#|$))|cluster=(tcp|tls)://")
"""Installing, testing, timing, other machines, and the window, which has tests of its own."""
BRIEFLY = {
    r"(sapwood train selfplay .*)minutes=\S+": r"\1minutes=0.02 blocks=1 channels=16",
    r"(sapwood resume .*)minutes=\S+": r"\1minutes=0.03",
    r"game=go ": "game=go board_size=5 ",
    r"(sapwood match [^#]*)": r"\1 --games 2 --simulations 4 ",
    r"rollout:\d+": "rollout:2",
    r"gtp:gnugo": "gtp:gnugo --level 0",
    r"(sapwood sweep tuning.toml)": r"\1 trials=2 n_estimators=20",
}
TABLES = {
    "train.csv": "churned",
    "churn.csv": "churned",
    "orders.csv": "returned",
    "huge.csv": "label",
    "test.csv": None,
    "new.csv": None,
    "new-orders.csv": None,
}
"""With the name of each one's target."""
PRINTED = {
    "README.md": ["Predicted 200 rows", "onnxruntime"],
    "own-game.md": ["Black to move: best C1, value +1.000", "against rollout:2: won"],
    "runs.md": ["The best trial is search-"],
    "walkthroughs.md": ["The best trial is tuned-", "valid/binary_logloss", "Black to move: best", "\n= "],
    "xgboost-conf.md": ["[1]\ttest-logloss:0.", "Wrote the dump"],
}


def table(seed):
    """Two numbers, a category, and a score that depends on all three."""
    random = np.random.default_rng(seed)
    age, spend, plan = (
        random.integers(18, 80, 200),
        random.gamma(2, 30, 200).round(2),
        random.integers(3, size=200),
    )
    frame = pl.DataFrame({"age": age, "spend": spend, "plan": np.array(["basic", "plus", "pro"])[plan]})
    return frame, (spend - age) / 20 - plan + random.normal(size=200)


def write_files(folder):
    for seed, (name, target) in enumerate(TABLES.items()):
        frame, score = table(seed)
        labels = {target: np.where(score > 0, "yes", "no")} if target else {}
        frame.with_row_index("id").with_columns(
            **{key: pl.Series(value) for key, value in labels.items()}
        ).write_csv(folder / name)
    random = np.random.default_rng(0)
    for name in ("agaricus.txt.train", "agaricus.txt.test"):
        rows = [
            f"{odor // 2} {odor}:1 {4 + colour}:1\n" for odor, colour in random.integers(4, size=(100, 2))
        ]
        (folder / name).write_text("".join(rows))
    (folder / "featmap.txt").write_text("".join(f"{index}\ttrait={index}\ti\n" for index in range(8)))
    kinds = "NCCCNNCNNNNCNNNNNNNNCC" + "N" * 19 + "C"
    header = [f"@attribute a{index} {'real' if kind == 'N' else '{0,1}'}" for index, kind in enumerate(kinds)]
    for name in ("KDDTrain+.arff", "KDDTest+.arff"):
        rows = [",".join(map(str, row)) for row in random.integers(2, size=(200, len(kinds)))]
        (folder / name).write_text("\n".join(["@relation traffic", *header, "@data", *rows]) + "\n")
    (folder / "lines.txt").write_text("C3 B2\nC3\n")
    (folder / "game.sgf").write_text("(;SZ[5]KM[7.5];B[cc];W[bb])")


def variables():
    """What the snippets take the reader to have."""
    from sklearn.tree import DecisionTreeRegressor

    (frame, prices), (other, other_prices) = table(0), table(1)
    fitted = DecisionTreeRegressor(max_depth=2).fit(frame["age", "spend"].to_numpy(), prices)
    names = {"train": frame, "labels": prices > 0, "valid": other, "valid_labels": other_prices > 0}
    names |= {"frame": frame, "prices": prices, "test_rows": other, "test_prices": other_prices}
    return names | {"new_rows": other, "fitted": fitted}


def steps(page, folder):
    """Save the page's files, and return its commands and snippets as (language, code)."""
    found = []
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name := re.match(r"# (\S+\.\w+)\n", code):
            (folder / name[1]).write_text(code, encoding="utf-8")
        elif language == "sh":
            found += [
                ("sh", line) for line in code.replace("\\\n", "").splitlines() if not NOT_RUN.search(line)
            ]
        elif language == "python":
            found.append((language, code))
        else:
            assert language == "text", f"Give this block a language or a file's name:\n{code}"
    return found


def briefly(line):
    for pattern, shorter in BRIEFLY.items():
        line = re.sub(pattern, shorter, line)
    return line


def run_command(line):
    """A plain `sapwood` command runs in this process, which saves importing the engines each time."""
    words = shlex.split(line, comments=True)
    if words[0] == "sapwood" and not {"|", "<", ">"} & set(words):
        result = CliRunner().invoke(app, words[1:], catch_exceptions=False)
        code, printed = result.exit_code, result.output
    else:
        result = subprocess.run(["bash", "-eo", "pipefail", "-c", line], capture_output=True, text=True)
        code, printed = result.returncode, result.stdout + result.stderr
    assert code == 0, f"{line}\n{printed}"
    for written in re.findall(r" (?:-o|--tree|>) (\S+)", line):
        assert Path(written).stat().st_size
    return printed


def give_earlier_runs(page, player_run):
    """Some pages begin with runs that the reader has already."""
    if page.name in ("export.md", "inspector.md"):
        run_command("sapwood train boosting data=train.csv target=churned n_estimators=60 name=my-run")
    if page.name == "search.md":
        for name, game in {"four": ["connect4"], "OTHER": ["go", 5], "player": ["go", 5]}.items():
            player_run(*game).edit(name=name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_works_from_top_to_bottom(page, workspace, player_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path(), "/usr/games"])
    )
    write_files(tmp_path)
    give_earlier_runs(page, player_run)
    names, printed = variables(), ""
    for language, code in steps(page, tmp_path):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif "gtp:gnugo" not in code or shutil.which("gnugo"):
            printed += run_command(re.sub(r"\bRUN\b", lambda _: workspace.runs()[0].id, briefly(code)))
    assert {record.status for record in workspace.runs()} <= {"finished", "stopped"}
    for text in PRINTED.get(page.name, ()):
        assert text in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_hides_in_an_indented_block(page):
    assert not re.findall(r"\n\n {4}\S.*", BLOCK.sub("", page.read_text(encoding="utf-8")))
