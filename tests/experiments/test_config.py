import pytest

from sapwood.engines.errors import InputError
from sapwood.experiments.config import config_toml, make_config, read_config
from sapwood.experiments.examples import examples
from sapwood.experiments.kinds import KINDS, TRAINABLE
from sapwood.experiments.steering import steered, values_for_step
from sapwood.experiments.sweeps.plan import read_sweep


def test_a_files_paths_start_at_its_folder_and_overrides_win_in_any_spelling(tmp_path):
    path = tmp_path / "run.toml"
    path.write_bytes(
        b'\xef\xbb\xbfkind = "boosting"\r\ndata = "rows.csv"\r\ntarget = "y"\r\nlearning_rate = 0.3\r\n'
    )
    config = read_config(path, {"eta": "0.2"})
    assert config.given == {"data": str(tmp_path / "rows.csv"), "target": "y", "learning_rate": 0.2}


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"x = 1", "needs a line such as kind"), (b"kind = ", "not valid TOML"), (b"\xff\xfek\0", "not UTF-8")],
)
def test_a_bad_file_says_why(tmp_path, content, message):
    (tmp_path / "run.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "run.toml")


@pytest.mark.parametrize("name", examples())
def test_each_example_survives_being_stored(name, tmp_path):
    example = examples()[name]
    config = read_sweep(example.path).trial if example.kind == "sweep" else example.config()
    (tmp_path / "run.toml").write_text(config_toml(config, resolved=True), encoding="utf-8")
    assert read_config(tmp_path / "run.toml").resolved == config.resolved


@pytest.mark.parametrize("name", TRAINABLE)
def test_no_two_settings_of_a_kind_share_a_spelling(name):
    kind = KINDS[name]
    fields = [key for section in kind.sections for key in section.__dataclass_fields__]
    spellings = fields + [alias for setting in kind.definitions.values() for alias in setting.about.aliases]
    assert [word for word in spellings if spellings.count(word) > 1] == []


def test_each_step_keeps_the_rate_it_was_trained_with():
    config = make_config("boosting", {"data": "example:breast-cancer", "learning_rate": 0.1})
    for step, rate in ((10, 0.2), (20, 0.3), (20, 0.4)):
        config = steered(config, {"learning_rate": rate}, step)
    assert [values_for_step(config, step)["learning_rate"] for step in (10, 11, 20, 21)] == [
        0.1,
        0.2,
        0.2,
        0.4,
    ]
    rewound = steered(config, {"learning_rate": 0.5}, 5)
    assert [values_for_step(rewound, step)["learning_rate"] for step in (5, 6, 21)] == [0.1, 0.5, 0.5]
