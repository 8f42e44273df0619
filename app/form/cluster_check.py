"""The connection check beside the `cluster` setting."""

from .field import Field


def add_cluster_check(field: Field) -> None:
    pass
