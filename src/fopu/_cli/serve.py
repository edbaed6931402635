"""`fopu serve`: the moderation service."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fopu._base.errors import FopuError, require
from fopu._cli import choices
from fopu._cli.clients import Clients
from fopu._cli.grouping import with_groups
from fopu._cli.thresholds import HideAt, ReviewAt, asked_thresholds

if TYPE_CHECKING:
    from fopu._models.moderator import Moderator

DEFAULT_DATA = Path("fopu-data")

Data = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder for the SQLite database.", file_okay=False)
]
Database = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="FOPU_DATABASE",
        help="Use PostgreSQL instead, as several replicas must: postgresql://user@host/name",
    ),
]


@dataclass(frozen=True)
class Start:
    """A group of options, for `with_groups`: what a service with no model yet starts from."""

    base: choices.Base = None
    base_label: choices.BaseLabels = None
    guidelines: choices.Guidelines = None
    entailment_model: choices.EntailmentModel = None
    fine_tune: choices.FineTune = None
    by_reason: Annotated[
        bool, typer.Option("--by-reason", help="With no model: keep a category for each reason.")
    ] = False

    def blank_model(self, *, beside_a_model: bool) -> "Moderator | None":
        from fopu._models.moderator import Moderator

        if self == Start():
            return None
        if beside_a_model:
            raise FopuError(
                "A model file has its own base and reasons. Give it, or --base, --guidelines, "
                "--fine-tune and --by-reason. Guidelines can be added to it in the console."
            )
        return Moderator(
            base=self.base,
            base_labels=self.base_label or (),
            guidelines=self.guidelines,
            entailment_model=self.entailment_model,
            fine_tune=self.fine_tune,
            by_reason=self.by_reason,
        )


def require_server() -> None:
    web = "fastapi", "fastapi_offline", "uvicorn", "pyjson5", "httpx"
    for module in ("sqlalchemy", *web, "prometheus_client", "filelock"):
        require(module, "server")


@with_groups
def serve(
    model: Annotated[
        Path | None,
        typer.Argument(help="A model from 'fopu train' to start from. Without one, start blank."),
    ] = None,
    data: Data = DEFAULT_DATA,
    database: Database = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8080,
    wait: Annotated[
        str,
        typer.Option(
            metavar="TIME", help="How long a post waits for reports before it is learned."
        ),
    ] = "1h",
    checkpoint_every: Annotated[
        str, typer.Option(metavar="TIME", help="How often what was learned becomes a version.")
    ] = "5m",
    retention: Annotated[
        str, typer.Option(metavar="TIME", help="How long posts are kept, or 'forever'.")
    ] = "90d",
    reporter_cap: Annotated[
        int, typer.Option(min=1, help="The most reports a day that count from one reporter.")
    ] = 20,
    rate_limit: Annotated[
        int, typer.Option(min=1, help="The most requests a second from one key.")
    ] = 2000,
    webhook: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Send the console's verdicts here, signed with FOPU_WEBHOOK_SECRET."
        ),
    ] = None,
    review_at: ReviewAt = None,
    hide_at: HideAt = None,
    *,
    start: Start,
    clients: Clients,
) -> None:
    """Score posts over HTTP, and keep learning from reports as they arrive.

    The console is at / and the API reference at /docs. A TIME is like 90s, 15m, 2h or 30d.

    FOPU_API_KEY sets a key for everything. FOPU_SCORE_KEY, FOPU_EVENTS_KEY and FOPU_ADMIN_KEY
    set one for each kind of work. With none set, a key is made, and a link signs you in.
    """
    require_server()
    from fopu._models.loading import load_moderator
    from fopu._service import server
    from fopu._service.settings import Settings, parse_duration
    from fopu._service.web.keys import Keys

    settings = Settings(
        data=data,
        database=database,
        wait=parse_duration(wait),
        checkpoint_every=parse_duration(checkpoint_every),
        retention=parse_duration(retention),
        reporter_cap=reporter_cap,
        rate_limit=rate_limit,
        webhook=webhook,
        **clients.settings,
    )
    thresholds = asked_thresholds(review_at, hide_at, counts_posts=True)
    keys, blank = Keys(os.environ), start.blank_model(beside_a_model=model is not None)
    imported = load_moderator(model) if model else None
    server.serve(settings, keys, imported, host, port, blank=blank, thresholds=thresholds)
