import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "benchmarks" / "page.py"))
BEFORE = """Method.

`python benchmarks/toy.py fit --data FOLDER` (9 s)

| Old |
|---|

| Older |
|---|

Reasons.

`python benchmarks/toy.py peer` (3 s)

| Kept |
|---|
"""
TOY = """
import sys
print("A peer's chatter\\n\\n| New |\\n|---|\\n|", sys.argv[-1], "|")
if "peer" in sys.argv:
    import absent_peer
"""


@pytest.fixture
def page(tmp_path):
    for name, text in {"docs/page.md": BEFORE, "benchmarks/toy.py": TOY}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    return tmp_path / "docs" / "page.md"


def test_a_section_gets_its_commands_tables_and_the_prose_stays(page):
    assert SCRIPT["measure_again"](page, "toy:fit", {"FOLDER": Path("rows")}) is None
    expected = BEFORE.replace("| Old |\n|---|\n\n| Older |\n|---|\n", "| New |\n|---|\n| rows |\n")
    assert re.sub(r"\(\d+ s\)", "(9 s)", page.read_text(), count=1) == expected


@pytest.mark.parametrize(("name", "reason"), [("toy:fit", "needs --data"), ("toy:peer", "absent_peer")])
def test_a_section_that_cannot_run_keeps_its_tables_and_says_why(page, name, reason):
    assert reason in SCRIPT["measure_again"](page, name, {"FOLDER": None})
    assert page.read_text() == BEFORE


def test_every_table_on_the_page_is_under_the_command_that_prints_it():
    text = SCRIPT["PAGE"].read_text(encoding="utf-8")
    for name, section in reversed(SCRIPT["sections"](text).items()):
        assert (ROOT / "benchmarks" / f"{name.partition(':')[0]}.py").exists()
        text = text[: section.span[0]] + text[section.span[1] :]
    assert not re.findall(r"^\|.*", text, re.MULTILINE)
