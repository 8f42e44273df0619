"""Write docs/settings.md from the settings' own definitions."""

from collections.abc import Iterator
from pathlib import Path

from sapwood.engines.settings import Setting, settings_of
from sapwood.experiments.kinds import KINDS

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
_INTRODUCTION = """# Settings

A setting has one key everywhere: in the form's tooltips, in TOML files, as `key=value` on the command line, and as an
estimator's argument. Other tools' spellings work in files and on the command line. On the command line a list is
`a,b` or JSON, and an empty value means "not set". Under Changes, *live* settings can be steered while a run trains,
and *resume* ones in a resume or fork. `scripts/settings_reference.py` writes this page.
"""
_TITLES = {"Table": "Tables (boosting and forests)", "SelfPlay": "Self-play", "Run": "Any run"}


def _row(setting: Setting) -> str:
    about = setting.about
    choices = ", ".join(f"`{choice}`" for choice in setting.choices)
    allowed = "; ".join(filter(None, (choices, setting.bounds)))
    aliases = ", ".join(f"`{alias}`" for alias in about.aliases)
    meaning = (
        f"**{about.label}.** {about.help}"
        + f" Values: {allowed}." * bool(allowed)
        + f" Also {aliases}." * bool(aliases)
    )
    default = setting.text(setting.default)
    cells = (f"`{setting.key}`", default and f"`{default}`", meaning, about.change.replace("never", ""))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _lines() -> Iterator[str]:
    yield _INTRODUCTION
    classes = dict.fromkeys(cls for kind in KINDS.values() for cls in kind.sections)
    for cls in sorted(classes, key=lambda cls: cls.__name__ == "RunSettings"):
        name = cls.__name__.removesuffix("Settings")
        yield f"## {_TITLES.get(name, name)}\n\n| Key | Default | Meaning | Changes |\n|---|---|---|---|"
        yield from map(_row, settings_of(cls).values())
        yield ""


def reference() -> str:
    return "\n".join(_lines())


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
