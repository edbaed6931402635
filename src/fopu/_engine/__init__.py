"""Online learning over rows of numbers, shared by the estimator and the moderator."""

from fopu._engine.engine import Engine
from fopu._engine.settings import Settings, fairness_settings

__all__ = ["Engine", "Settings", "fairness_settings"]
