"""XGBoost's classic config files, with the tasks train, pred and dump."""

from .tasks import run_conf
from .training import form_notices, read_conf

__all__ = ["form_notices", "read_conf", "run_conf"]
