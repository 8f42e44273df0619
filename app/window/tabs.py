"""Which tabs each kind of run has, and where their views live. A view's module loads when it is first opened."""

import pkgutil

from ..run_state import RunState

_APP = __name__.rsplit(".", 2)[0]
_VIEWS = {
    "Curves": "curves.view:CurvesView",
    "Compare": "compare.view:CompareView",
    "Trees": "trees.view:TreesView",
    "Evaluate": "evaluate.view:EvaluateView",
    "Explain": "explain.view:ExplainView",
    "Search": "search.view:SearchView",
    "Games": "games.view:GamesView",
    "Play": "play.view:PlayView",
    "Sweep": "sweeps.view:SweepView",
    "Settings": "settings.view:SettingsView",
    "Log": "log.view:LogView",
}
_INSPECTORS = ("Trees", "Evaluate", "Explain")
_TABS = {
    "boosting": ("Curves", *_INSPECTORS),
    "forest": ("Curves", *_INSPECTORS),
    "selfplay": ("Curves", "Search", "Games", "Play"),
    "sweep": ("Sweep", "Curves"),
    "imported": _INSPECTORS,
}
WITH_CURSOR = frozenset({"Curves", *_INSPECTORS, "Search", "Play"})


def has_table_model(state: RunState) -> bool:
    return state.record.kind != "selfplay" and (state.run.folder / "model.sapwood").exists()


def tabs_of(state: RunState, *, compared: bool) -> list[str]:
    own = _TABS.get(state.record.kind) or ("Curves", *(_INSPECTORS if has_table_model(state) else ()))
    if compared:
        own = tuple(dict.fromkeys((own[0], "Curves", "Compare", *own)))
    return [*own, "Settings", "Log"]


def view_class(title: str) -> type:
    return pkgutil.resolve_name(f"{_APP}.{_VIEWS[title]}")
