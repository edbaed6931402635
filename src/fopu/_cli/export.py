"""`fopu export`."""

from pathlib import Path
from typing import Annotated

from fopu._base.errors import FopuError
from fopu._cli.options import Model, option
from fopu._cli.printing import tell


def export(
    model: Model, output: Annotated[Path, option("output", "FILE", "The copy.", "-o")]
) -> None:
    """Copy a model for scoring only, with no record of any post."""
    from fopu._models.loading import load_moderator

    moderator = load_moderator(model)
    if output.exists() and output.samefile(model):
        raise FopuError(f"The copy cannot learn, so it must not replace {model}. Change -o.")
    moderator.save(output, scoring_only=True)
    tell(f"Wrote {output}, of {output.stat().st_size / 1e6:.1f} MB. It scores, and cannot learn.")
