import msgspec
import numpy as np
import psutil
import pytest

from sapwood.engines.errors import InputError
from sapwood.engines.selfplay.checkpoint import Checkpoint
from sapwood.engines.selfplay.records import ITSELF
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.selfplay.games import read_games
from sapwood.experiments.selfplay.keeping import read_matches
from sapwood.experiments.selfplay.networks import Networks

SMALL = {"blocks": 1, "channels": 16, "simulations": 8, "batch_size": 32, "arena_games": 4, "n_jobs": 1}


def start(workspace, **values):
    return control.launch(workspace, make_config("selfplay", SMALL | {"minutes": 60} | values), now=True)


def last(run, name):
    assert run.record.status not in ("failed", "crashed"), run.log_text()
    values = run.series(name).values if name in run.metric_names() else []
    return values[-1] if len(values) else 0


def processes_of(run):
    """The worker and its actor."""
    [worker] = [
        each for each in psutil.Process().children() if running(each) and str(run.folder) in each.cmdline()
    ]
    return worker, *[each for each in worker.children() if running(each)]


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_run_survives_its_actor_pauses_stops_resumes_and_forks(workspace, wait_for):
    run = start(workspace)
    wait_for(lambda: last(run, "arena/elo"))
    _, actor = processes_of(run)
    assert not any("libtorch" in mapping.path for mapping in actor.memory_maps())
    actor.kill()
    wait_for(lambda: "Another takes its place" in run.log_text())
    wait_for(lambda: len(processes_of(run)) == 2)
    played = last(run, "games/played")
    wait_for(lambda: last(run, "games/played") > played + 1000)

    control.pause(run)
    control.wait(run, until=("paused",))
    actor = processes_of(run)[1]
    wait_for(lambda: actor.cpu_percent(1.0) < 5)
    control.resume(run)
    control.steer(run, {"learning_rate": 0.001})
    wait_for(lambda: last(run, "train/learning_rate") == pytest.approx(0.001))

    control.stop(run)
    stopped = control.wait(run)
    assert stopped.status == "stopped"
    wait_for(lambda: not running(actor))
    assert run.model_at().step == stopped.step
    positions = last(run, "train/replay_positions")

    # The budget ends just after the stop, so the buffer can be as full as it was only by being restored.
    control.resume(run, {"minutes": (run.model_at().seconds + 0.5) / 60})
    finished = control.wait(run)
    assert finished.status == "finished", run.log_text()
    assert finished.step > stopped.step
    assert last(run, "train/replay_positions") >= positions
    assert (np.diff(run.series("games/played").values) >= 0).all()
    assert run.series("games/played").steps.tolist() == list(range(1, finished.step + 1))
    games = read_games(run.folder)
    assert 0 < (games.opponents == ITSELF).sum() < len(games)

    rated = read_matches(run.folder)[0].player
    child = control.fork(run, rated, {"minutes": 60}, now=True)
    wait_for(lambda: last(child, "games/played"))
    assert child.series("games/played").steps[0] == rated + 1
    assert child.model_at(rated).to_bytes()[-1000:] == run.model_at(rated).to_bytes()[-1000:]
    assert Networks(run.folder).pinned() == [rated]

    worker, actor = processes_of(child)
    worker.kill()
    wait_for(lambda: not running(actor))


def test_an_imported_network_does_not_load_its_game_unasked(workspace, wait_for):
    run = start(workspace, minutes=0.001)
    assert control.wait(run).status == "finished", run.log_text()
    checkpoint = run.model_at()
    design = msgspec.structs.replace(checkpoint.design, game="their_module:Game")
    Networks(run.folder).save(Checkpoint(design, checkpoint.step, 0.0, checkpoint.weights))
    run.edit(trusted=False)
    with pytest.raises(control.UntrustedCodeError, match="their_module"):
        run.model_at()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"game": "no_such_module:Game"}, "Cannot load"),
        ({"game": "pathlib:Path"}, "not a subclass"),
        ({"game": "go", "board_size": 19, "simulations": 10_000, "parallel_games": 4096}, "GB"),
    ],
)
def test_what_cannot_run_is_refused_before_launch(workspace, values, message):
    with pytest.raises(InputError, match=message):
        start(workspace, **values)
    assert not workspace.runs()
