"""What a run that names a cluster is checked for before it is launched."""

from ...engines.errors import SettingsError
from ..config import RunConfig
from .connection import describe_cluster


def check_cluster(address: str, config: RunConfig) -> None:
    if config.kind.name == "boosting":
        from ...engines.boosting.settings import BoostingSettings
        from ...engines.boosting.shard import check_shardable

        settings = config.section(BoostingSettings)
        check_shardable(settings)
        if settings.callbacks:
            raise SettingsError(
                {"callbacks": "cannot run on a cluster, where no one process has all the rows."}
            )
    describe_cluster(address, [file for file in config.files if file == config.resolved.get("data")])
