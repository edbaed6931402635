"""Online learning over rows of numbers, shared by the estimator and the moderator."""

from fopu._engine.engine import Engine
from fopu._engine.feedback import Feedback
from fopu._engine.passages import Passages
from fopu._engine.settings import Settings, fairness_settings

__all__ = ["Engine", "Feedback", "Passages", "Settings", "fairness_settings"]
