"""`fopu teach`: verdicts from a moderator at a terminal, on the posts that teach most."""

from pathlib import Path
from typing import Annotated

from fopu._cli import options
from fopu._cli.grouping import with_groups
from fopu._cli.options import option, optional
from fopu._cli.train import check_output


@with_groups
def teach(
    model: options.Model,
    files: options.Files,
    *,
    output: Annotated[
        Path | None, option("output", "MODEL", "Where to save it. Default: in its place.", "-o")
    ] = None,
    text: options.TextColumn = "text",
    among: int | None = optional("N", "Pick among N posts: 50,000, or with a base 2,000.", min=1),
    file_format: options.FileFormat,
) -> None:
    """Teach a model by judging the posts that it is least sure of, with one key each.

    A hundred verdicts take about ten minutes. Stop at any time: every answer is kept.
    For example: fopu teach model.fopu comments.csv
    """
    from fopu._cli.lesson import Lesson, sample_of
    from fopu._files.tables import Source
    from fopu._models.loading import load_moderator

    check_output(output or model, files)
    moderator = load_moderator(model)
    with Source(files, file_format.options, [text]) as source:
        posts = sample_of(source, source.find(text, "--text"), moderator, among)
    Lesson(moderator, posts, output or model).run()
