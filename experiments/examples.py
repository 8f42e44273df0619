"""The example configurations that come with Sapwood. None needs a download."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from .config import RunConfig, read_config, read_toml
from .control import launch
from .run import Run
from .sweeps.plan import launch_sweep, read_sweep
from .workspace import Workspace

_DEMO = ("churn-boosting", "churn-forest", "connect4")


@dataclass(frozen=True)
class Example:
    name: str
    kind: str
    description: str
    path: Path

    def config(self) -> RunConfig:
        return read_config(self.path)


def examples() -> dict[str, Example]:
    """By name. A file's first comment line is its description."""
    folder = Path(str(resources.files(f"{__name__.rsplit('.', 2)[0]}.assets"))) / "examples"
    found = {}
    for path in sorted(folder.glob("*.toml")):
        table = read_toml(path)
        description = path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        found[path.stem] = Example(
            path.stem, "sweep" if "sweep" in table else table["kind"], description, path
        )
    return found


def launch_example(workspace: Workspace, name: str, /, *, now: bool = False, **changes: object) -> Run:
    example, changes = examples()[name], {"name": workspace.unused_name(name), **changes}
    if example.kind == "sweep":
        return launch_sweep(workspace, read_sweep(example.path, changes), now)
    return launch(workspace, example.config().changed(changes), now)


def launch_demo(workspace: Workspace) -> list[Run]:
    """Start one run of each kind at once, however few cores there are."""
    return [launch_example(workspace, name, now=True, n_jobs=1) for name in _DEMO]
