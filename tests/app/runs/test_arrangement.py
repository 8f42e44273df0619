from sapwood.app.runs.arrangement import Arrangement, arrange, telling_keys
from sapwood.experiments.record import RunRecord, Summary


def record(name, created, kind="boosting", auc=None, last=None, **fields):
    metrics = {"valid/auc": Summary(auc, last)} if auc else {}
    return RunRecord(
        id=name, name=name, kind=kind, created=created, metrics=metrics, status="finished", **fields
    )


RECORDS = [
    record("a", 1, auc=0.9, last=0.5, config={"max_depth": 10, "seed": 0}),
    record("b", 2, auc=0.8, last=0.8, config={"max_depth": 4, "seed": 0}),
    record("c", 3, "forest", config={"max_depth": None}),
    record("s", 4, "sweep"),
    record("t", 5, auc=0.85, last=0.6, sweep="s", config={"max_depth": "deep", "seed": 0}),
    record("gone", 6, trashed=True),
]


def keys(**how):
    return [row.heading or row.key for row in arrange(RECORDS, Arrangement(**how))]


def test_newest_come_first_with_trials_folded_under_their_sweep():
    assert keys() == ["s", "c", "b", "a"]
    assert keys(toggled={"s"}) == ["s", "t", "c", "b", "a"]
    assert keys(trash=True) == ["gone"]


def test_runs_without_the_key_come_last_in_both_directions():
    assert keys(sort="best/valid/auc") == ["a", "b", "s", "c"]
    assert keys(sort="best/valid/auc", descending=False) == ["b", "a", "s", "c"]
    assert keys(sort="last/valid/auc") == ["b", "a", "s", "c"]


def test_a_filter_finds_trials_without_their_sweep():
    assert keys(query="kind:boosting valid/auc>0.82") == ["t", "a"]


def test_groups_are_in_the_order_of_their_values_whatever_their_types():
    assert keys(group="config/max_depth", toggled={"config/max_depth="}) == [
        *("max_depth: 4", "b", "max_depth: 10", "a", "max_depth: deep", "t", "max_depth: none")
    ]


def test_only_settings_that_differ_earn_a_column():
    assert telling_keys(RECORDS[:-1]) == (["valid/auc"], ["max_depth"])
