"""`fopu serve`: the moderation service."""

import os
from pathlib import Path
from typing import Annotated

import typer

from fopu._base.errors import FopuError, require
from fopu._cli.choices import Start
from fopu._cli.clients import Clients
from fopu._cli.grouping import with_groups
from fopu._cli.options import option, optional
from fopu._cli.thresholds import HideAt, ReviewAt, asked_thresholds

DEFAULT_DATA = Path("fopu-data")

Data = Annotated[Path, option("data", "DIR", "The SQLite database's folder.", file_okay=False)]
_DATABASE = "Use PostgreSQL instead, as several replicas must: postgresql://user@host/name"
Database = Annotated[str | None, option("database", "URL", _DATABASE, envvar="FOPU_DATABASE")]


def require_server() -> None:
    web = "fastapi", "fastapi_offline", "uvicorn", "pyjson5", "httpx"
    for module in ("sqlalchemy", *web, "prometheus_client", "filelock"):
        require(module, "server")


@with_groups
def serve(
    model: Annotated[Path | None, typer.Argument(help="A model to start from, if any.")] = None,
    data: Data = DEFAULT_DATA,
    database: Database = None,
    host: str = optional("ADDRESS", "Where to listen. Any but loopback needs a key.", "127.0.0.1"),
    port: int = optional("N", "0 picks a free one.", 8080, min=0, max=65535),
    wait: str = optional("TIME", "How long a post waits for reports before it is learned.", "1h"),
    checkpoint_every: str = optional("TIME", "How often what was learned becomes a version.", "5m"),
    retention: str = optional("TIME", "How long posts are kept, or 'forever'.", "90d"),
    reporter_cap: int = optional("N", "The most reports a day from one reporter.", 20, min=1),
    rate_limit: int = optional("N", "The most requests a second from one key.", 2000, min=1),
    webhook: str | None = optional("URL", "Send verdicts here, signed with FOPU_WEBHOOK_SECRET."),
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
    from fopu._cli.settings import new_model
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
    if model and start.given():
        raise FopuError(
            "A model file has its own base and reasons. Give it, or --base, --guidelines, "
            "--fine-tune and --by-reason. Guidelines can be added to it in the console."
        )
    keys, blank = Keys(os.environ), new_model(start.given()) if start.given() else None
    imported = load_moderator(model) if model else None
    server.serve(settings, keys, imported, host, port, blank=blank, thresholds=thresholds)
