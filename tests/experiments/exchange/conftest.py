import shutil

import numpy as np
import pandas as pd
import pytest

from sapwood.experiments import Workspace, control
from sapwood.experiments.config import make_config


@pytest.fixture(scope="session")
def _finished(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("trained"), np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": random.integers(18, 80, 300), "plan": random.choice(["basic", "plus", "pro"], 300)}
    )
    frame["left"] = np.where(
        frame["age"] / 30 + (frame["plan"] == "pro") + random.normal(size=300) > 2, "yes", "no"
    )
    frame.to_csv(folder / "churn.csv", index=False)
    settings = {
        "data": folder / "churn.csv",
        "target": "left",
        "learning_rate": 0.8,
        "early_stopping_rounds": 4,
    }
    run = control.launch(Workspace(folder / "workspace"), make_config("boosting", settings | {"n_jobs": 1}))
    assert control.wait(run).status == "finished", run.log_text()
    return run


@pytest.fixture
def trained(_finished, workspace):
    """A boosting run that stopped early, copied into the test's workspace."""
    shutil.copytree(_finished.folder, workspace.folder / "runs" / _finished.id)
    return workspace.run(_finished.id)


@pytest.fixture
def rows(trained):
    return pd.read_csv(trained.record.config["data"])
