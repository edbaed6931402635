"""`fopu serve`: the moderation service."""

import os
from pathlib import Path
from typing import Annotated

import typer

from fopu._base.errors import require
from fopu._cli.clients import Clients
from fopu._cli.grouping import with_groups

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


def require_server() -> None:
    for module in ("sqlalchemy", "fastapi", "uvicorn", "prometheus_client", "filelock", "pyjson5"):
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
    *,
    clients: Clients,
) -> None:
    """Score posts over HTTP, and keep learning from reports as they arrive.

    The console is at / and the API reference at /docs. A TIME is like 90s, 15m, 2h or 30d.

    FOPU_API_KEY sets a key for everything. FOPU_SCORE_KEY, FOPU_EVENTS_KEY and FOPU_ADMIN_KEY
    set one for each kind of work.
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
        **clients.settings,
    )
    server.serve(settings, Keys(os.environ), load_moderator(model) if model else None, host, port)
