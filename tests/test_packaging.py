import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PARTS = ("app", "assets", "engines", "experiments")


def test_the_wheel_holds_one_namespace_and_works_beside_a_users_own_modules(workspace, tmp_path):
    source = tmp_path / "source"
    for part in PARTS:
        shutil.copytree(ROOT / part, source / part, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = {
        f"sapwood/{path.relative_to(source).as_posix()}"
        for part in PARTS
        for path in (source / part).rglob("*.*")
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files
        wheel.extractall(tmp_path / "site")

    (folder := tmp_path / "project" / "experiments").mkdir(parents=True)
    for path in (folder / "__init__.py", folder.parent / "app.py"):
        path.write_text("raise SystemExit('the wrong module')")
    script = (
        "import sapwood.app.cli as cli, sapwood.experiments.examples as examples, sapwood.experiments as runs\n"
        "assert 'site' in cli.__file__ and examples.examples()\n"
        "runs.track('mine').finish(); cli.main()"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    listed = subprocess.check_output(
        [sys.executable, "-c", script, "runs", "--json"], cwd=folder.parent, env=environment
    )
    assert [run["name"] for run in json.loads(listed)] == ["mine"]
