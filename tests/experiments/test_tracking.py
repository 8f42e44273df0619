import argparse
import pickle
import random
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import zmq

from sapwood.engines.errors import InputError
from sapwood.experiments import Workspace, control, track
from sapwood.experiments.feed import RunFeed
from sapwood.experiments.sockets import Address, Listener, connect, read_address


def test_a_script_shows_up_with_its_config_and_points(workspace):
    with track(name="mine", config={"lr": np.float32(0.5), "net": {"depth": 3}}, tags=["a"]) as run:
        run.log({"train/loss": 0.31, "valid/loss": np.float32(0.5)}, step=1)
        run.log({"train/loss": 0.2, "valid/loss": 0.25})
    found = Workspace().run(run.id)
    assert found.series("valid/loss").steps.tolist() == [1, 2]
    record = found.record
    assert (record.status, record.headline, record.score, record.step) == ("finished", "valid/loss", 0.25, 2)
    assert record.config == {"lr": 0.5, "net.depth": 3}
    assert found.frame().height == 4
    assert found.environment["versions"]["numpy"] == np.__version__


def test_an_exception_fails_the_run_and_keeps_its_points(workspace):
    with pytest.raises(InputError, match="log takes numbers"), track() as run:
        run.log({"loss": 1})
        run.log({"loss": "high"})
    assert run.run.record.status == "failed"
    assert run.run.series("loss").values.tolist() == [1]


def test_tracking_imports_nothing_heavy_and_ends_with_the_script(workspace):
    script = (
        "import sys; from sapwood.experiments import track; track('bare').log({'x': 1})\n"
        "assert not {'torch', 'numba', 'PySide6', 'polars', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert workspace.run("bare").record.status == "finished"


def test_a_late_watcher_gets_the_whole_curve_and_then_live_points(workspace, wait_for):
    with track() as run:
        for step in range(50):
            run.log({"loss": step})
        feed = RunFeed(run.run)
        wait_for(lambda: run.watched)
        for step in range(50, 100):
            run.log({"loss": step, "late": 1} if step > 90 else {"loss": step})
        wait_for(
            lambda: feed.receive() and feed.record.step == 100 and len(feed.metrics.series("loss")) == 100
        )
        assert feed.messages > 0
    assert feed.metrics.series("loss").values.tolist() == list(range(100))
    feed.sync()
    assert feed.record.status == "finished"
    assert feed.fileno() is None


def test_pause_holds_a_script_and_stop_leaves_its_block(workspace, wait_for):
    def script(run):
        with run:
            while not threading.Event().wait(0.001):
                run.log({"x": 1})

    run = track()
    thread = threading.Thread(target=script, args=(run,), daemon=True)
    thread.start()
    control.pause(run.run)
    paused = control.wait(run.run, until=("paused",))
    assert paused.step == len(run.run.series("x"))
    control.resume(run.run)
    wait_for(lambda: run.step > paused.step)
    control.stop(run.run)
    thread.join()
    assert run.run.record.status == "stopped"


def test_garbage_on_the_socket_harms_nothing(workspace):
    generator = random.Random(0)
    with track() as run:
        socket = connect(read_address(run.run.folder))
        for _ in range(300):
            socket.send_multipart(
                [generator.randbytes(generator.randrange(40)) for _ in range(generator.randint(1, 3))]
            )
        socket.send(b"\x91" * 100_000)
        assert control.command(run.run, "set", {"nonsense": "1"})
        run.log({"x": 1})
        socket.close()
    assert run.run.record.status == "finished"


def test_tcp_admits_only_the_listeners_own_key():
    listener = Listener("127.0.0.1")
    known = listener.address
    keys = tuple(key.decode() for key in zmq.curve_keypair())
    clients = [
        connect(a) for a in (Address(known.endpoint), Address(known.endpoint, known.server_key, keys), known)
    ]
    for client, word in zip(clients, (b"plain", b"stranger", b"friend"), strict=True):
        client.send(word, zmq.NOBLOCK)
    assert listener.socket.recv_multipart()[1] == b"friend"
    assert not listener.socket.poll(300)
    for client in clients:
        client.close()
    listener.close()


@pytest.mark.parametrize("seed", range(3))
def test_a_killed_script_is_crashed_and_has_lost_no_point(workspace, seed):
    script = (
        "import itertools; from sapwood.experiments import track\n"
        "with track('victim') as run:\n"
        "    for step in itertools.count(1): run.log({'x': step}); print(step, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        for _ in range(random.Random(seed).randrange(1, 3000)):
            process.stdout.readline()
        process.send_signal(signal.SIGKILL)
        returned = max(map(int, process.stdout.read().split()), default=0)
    (record,) = workspace.runs()
    values = workspace.run("victim").series("x").values
    assert record.status == "crashed"
    assert record.metrics["x"].last == len(values) >= returned
    assert values.tolist() == list(range(1, len(values) + 1))


@pytest.fixture
def table():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(300, 4))
    return features, (features[:, 0] + generator.normal(size=300) > 0).astype(int)


def fit_lightgbm(run, table, rounds):
    import lightgbm

    data = lightgbm.Dataset(*table)
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, data, rounds, [data], callbacks=[run.lightgbm_callback()])
    return booster.current_iteration(), booster.predict(table[0]), "train/binary_logloss"


def fit_xgboost(run, table, rounds):
    import xgboost

    data = xgboost.DMatrix(*table)
    settings = {"objective": "binary:logistic", "nthread": 1}
    callbacks = [run.xgboost_callback()]
    booster = xgboost.train(
        settings, data, rounds, evals=[(data, "train")], callbacks=callbacks, verbose_eval=False
    )
    return booster.num_boosted_rounds(), booster.predict(data), "train/logloss"


@pytest.mark.parametrize("fit", [fit_lightgbm, fit_xgboost])
def test_real_boosters_stream_metrics_and_hand_over_their_model(workspace, table, fit):
    with track() as run:
        _, probabilities, metric = fit(run, table, 12)
    assert run.run.series(metric).steps.tolist() == list(range(1, 13))
    np.testing.assert_allclose(run.run.model_at().predict_proba(table[0])[:, 1], probabilities, atol=1e-6)
    assert run.run.model_at(5).steps == 5


@pytest.mark.parametrize("fit", [fit_lightgbm, fit_xgboost])
def test_real_boosters_obey_stop(workspace, table, fit):
    with track() as run:
        control.stop(run.run)
        rounds, _, _ = fit(run, table, 500)
    assert rounds == 1
    assert run.run.record.status == "stopped"


def test_the_score_is_a_held_out_metric_however_late_it_comes(workspace, wait_for):
    with track(config=argparse.Namespace(lr=0.1)) as run:
        run.log({"train/loss": 0.1})
        wait_for(lambda: run.run.record.headline == "train/loss")
        run.log({"test/loss": 0.3})
    assert (run.run.record.score, run.run.record.config) == (0.3, {"lr": 0.1})
    with pytest.raises(InputError, match="has ended"):
        run.log({"test/loss": 0.2})


def test_an_xgboost_estimator_is_scored_on_its_last_set_and_outlives_its_run(workspace, table):
    import xgboost

    features, target = table
    sets = [(features[:200], target[:200]), (features[200:], target[200:])]
    with track() as run:
        estimator = xgboost.XGBClassifier(n_estimators=3, n_jobs=1, callbacks=[run.xgboost_callback()])
        estimator.fit(*sets[0], eval_set=sets, verbose=False)
    for each in (estimator, pickle.loads(pickle.dumps(estimator))):
        each.set_params(n_estimators=5).fit(*sets[0], eval_set=sets, verbose=False)
    record = run.run.record
    assert record.headline == "validation_1/logloss"
    assert len(run.run.series(record.headline)) == run.run.model_at().steps == 3


def test_a_cross_validation_loop_is_scored_by_its_folds_mean(workspace, table):
    import lightgbm

    data, settings = lightgbm.Dataset(*table), {"objective": "binary", "verbose": -1, "num_threads": 1}
    with track() as run:
        for fold in np.arange(1, 3):
            callbacks = [run.lightgbm_callback(fold)]
            lightgbm.train(settings | {"eta": fold / 10}, data, 3 + fold, [data], callbacks=callbacks)
        run.log({np.str_("size"): 1}, 1)
        with pytest.raises(InputError, match="fold is a whole number"):
            run.log({"size": 1}, fold="first")
    summary = run.run.record.metrics["train/binary_logloss"]
    fourth = [run.run.series("train/binary_logloss", fold).values[3] for fold in (1, 2)]
    assert (summary.best_step, summary.best) == (4, pytest.approx(np.mean(fourth)))
