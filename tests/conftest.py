import os
import time

import pytest
from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace that `Workspace()` and the command line use too. Its workers end with the test."""
    import psutil

    from sapwood.experiments import Workspace

    folder = tmp_path / "workspace"
    monkeypatch.setenv("SAPWOOD_WORKSPACE", str(folder))
    yield Workspace()
    for process in psutil.process_iter(["cmdline"]):
        if any(word.startswith(str(folder)) for word in process.info["cmdline"] or ()):
            try:
                for member in [*process.children(recursive=True), process]:
                    member.kill()
            except psutil.NoSuchProcess:
                pass


@pytest.fixture
def wait_for():
    """Poll until a condition is truthy, and return its value. The long limit allows for compiling."""

    def wait(condition, seconds=400):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.02)
        return value

    return wait
