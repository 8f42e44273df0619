"""The settings that every launched run has."""

from dataclasses import dataclass
from typing import Annotated

from ..engines.settings import about


@dataclass(kw_only=True, eq=False, repr=False)
class RunSettings:
    name: Annotated[
        str | None,
        about(
            "Name",
            "Shown in the run list. Left empty, it is made up.",
            section="Run",
            common=True,
            change="live",
        ),
    ] = None
    tags: Annotated[
        tuple[str, ...], about("Tags", "Words to filter and group runs by.", section="Run", change="live")
    ] = ()
    cluster: Annotated[
        str | None,
        about(
            "Cluster",
            "Train on Dask workers: local, or a scheduler's tcp:// or tls:// address.",
            section="Run",
            change="resume",
        ),
    ] = None
    until: Annotated[
        tuple[str, ...],
        about(
            "Earlier values",
            "What a steered setting was up to a step, as 120:learning_rate=0.1, so that the run can be repeated.",
            section="Run",
        ),
    ] = ()
