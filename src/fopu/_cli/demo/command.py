"""`fopu demo`."""

from pathlib import Path

from fopu._base.errors import FopuError
from fopu._cli.grouping import with_groups
from fopu._cli.options import Seed, optional, switch
from fopu._cli.printing import progress_bar, say
from fopu._cli.serve import require_server

SEEN_ROWS = 30_000
UNSEEN_ROWS = 20_000


@with_groups
def demo(
    html: Path = optional("OUT", "Where to write the audit.", Path("fopu-demo.html")),
    posts: Path | None = optional("OUT", "Also write the posts, to try the other commands on."),
    reports: Path | None = optional(
        "OUT", "With --posts: write a forum's export, the posts in HTML and their flags here."
    ),
    serve: bool = switch("Instead, replay the posts into a live service and console."),
    port: int = optional("N", "The port for --serve.", 8080, min=0, max=65535),
    seed: Seed = 0,
) -> None:
    """See what fopu does, on a synthetic forum.

    Trains three models on the same reports: one that takes unreported posts for clean, plain
    positive-unlabeled (PU) learning, and fair PU learning. It needs no data and no network.
    """
    from fopu._cli.demo.export import as_export
    from fopu._cli.demo.stream import synthetic_stream
    from fopu._files.tables import write_table

    if reports and (posts is None or posts.resolve() == reports.resolve()):
        raise FopuError("--reports goes with --posts, and each needs a file of its own.")
    if serve:
        require_server()
    stream = synthetic_stream(SEEN_ROWS + UNSEEN_ROWS, seed)
    if posts and reports:
        for path, table in zip((posts, reports), as_export(stream, seed), strict=True):
            write_table(str(path), table)
    elif posts:
        write_table(str(posts), stream)
    if serve:
        from fopu._service.replay import serve_replay

        serve_replay(stream, port=port)
        return

    from fopu._audit.rendering.output import write_report
    from fopu._cli.demo import story
    from fopu._cli.demo.auditing import audited
    from fopu._cli.demo.comparison import APPROACHES, contender, split

    seen, unseen = split(stream, SEEN_ROWS)
    say(story.opening(seen) + "\n")
    contenders = []
    with progress_bar("Training", SEEN_ROWS * len(APPROACHES)) as advance:
        for name in APPROACHES:
            contenders.append(contender(name, seen, unseen, seed))
            advance(SEEN_ROWS)
    say(story.findings(contenders, seen, unseen) + "\n")
    audit = audited(contenders[-2:], unseen, seed)
    write_report(audit, html, title="Fairness audit of a synthetic forum", source="fopu demo")
    say(story.verdict(audit) + "\n")
    say(f"Open {html} for the whole audit.")
    tables = f"{posts} --reports {reports} --by-reason" if reports else posts or "comments.csv"
    say(f"Next, train a model of your own: fopu train {tables} -o model.fopu")
