"""A Transformer that learns from reports. Importing this needs the `transformers` extra."""

from fopu._base.errors import require

require("torch", "transformers")
require("transformers", "transformers")

from fopu._models.fine_tuning.tuner import Tuner  # noqa: E402

__all__ = ["Tuner"]
