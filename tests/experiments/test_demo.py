from sapwood.experiments import control
from sapwood.experiments.cores import Cores
from sapwood.experiments.environment import usable_cores
from sapwood.experiments.examples import launch_demo
from sapwood.experiments.kinds import TRAINABLE


def test_the_demo_starts_a_run_of_each_kind_though_no_core_is_free(workspace, wait_for):
    held = Cores(workspace.create("tracked", "busy", status="finished"))
    assert held.try_take(usable_cores(), 1, now=True)
    runs = launch_demo(workspace)
    wait_for(lambda: all(run.record.threads for run in runs))
    for run in runs:
        control.stop(run, force=True)
    held.release()
    assert sorted(run.record.kind for run in runs) == sorted(TRAINABLE)
    assert {control.wait(run).status for run in runs} <= {"stopped", "finished"}
