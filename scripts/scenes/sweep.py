"""A sweep's trials, compared."""

from typing import Any


def shoot(studio: Any) -> None:
    studio.save(studio.window(studio.trained("breast-cancer-sweep"), "Sweep", theme="dark"), "sweep")
