"""`fopu connect`: feed a running service from a platform."""

import os
import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fopu._base.errors import FopuError, require
from fopu._cli.grouping import with_groups
from fopu._cli.options import option, optional
from fopu._cli.printing import tell
from fopu._cli.reports import Skipped
from fopu._cli.serve import DEFAULT_DATA

if TYPE_CHECKING:
    from fopu._service.connectors.platform import Platform

app = typer.Typer(
    name="connect",
    help="Feed a running service from Discourse or Matrix, and act there if told to.",
    no_args_is_help=True,
)

Url = Annotated[str, typer.Argument(metavar="URL", help="Where the platform is.")]
RateLimit = Annotated[
    int, option("rate-limit", "N", "The most requests a minute to the platform.", min=1)
]


@dataclass(frozen=True)
class Shared:
    """A group of options, for `with_groups`."""

    service: str = optional(
        "URL", "Where 'fopu serve' is. Its key is FOPU_API_KEY.", "http://127.0.0.1:8080"
    )
    act: Literal["verdicts", "flag", "remove"] | None = optional(
        "verdicts|flag|remove",
        "Carry out the verdicts given in the console; also flag new posts for the moderators; "
        "or also remove those whose outcome is 'hide'. Without this, it only watches.",
    )
    history: str = optional("TIME", "How far back the first run reads, or 'forever'.", "365d")
    interval: str = optional("TIME", "How often to look for news.", "15s")
    skipped: Skipped = None
    data: Path = optional("DIR", "Where it keeps its place.", DEFAULT_DATA, file_okay=False)


@app.command()
@with_groups
def discourse(
    url: Url,
    shared: Shared,
    skip_category: list[int] | None = optional(
        "ID", "Leave out a category, such as Staff. Repeatable."
    ),
    rate_limit: RateLimit = 60,
) -> None:
    """Follow a Discourse forum.

    DISCOURSE_API_KEY and DISCOURSE_API_USERNAME name a moderator's account that nobody else uses.
    """
    _require_connectors()
    from fopu._service.connectors.discourse.client import Discourse

    _run(Discourse(url, os.environ, rate_limit, skip_category or ()), shared)


@app.command()
@with_groups
def matrix(
    url: Url,
    shared: Shared,
    room: list[str] | None = optional(
        "ALIAS|ID", "Follow this room, not all public ones. Repeatable."
    ),
    bot: list[str] | None = optional(
        "USER", "A bot, whose reports and redactions teach nothing. Repeatable."
    ),
    rate_limit: RateLimit = 1200,
) -> None:
    """Follow the rooms of a Synapse server.

    MATRIX_ACCESS_TOKEN is the token of a server admin's account that nobody else uses.
    """
    _require_connectors()
    from fopu._service.connectors.matrix.client import Matrix

    _run(Matrix(url, os.environ, rate_limit, room or (), bot or ()), shared)


def _require_connectors() -> None:
    for module in ("httpx", "pydantic"):
        require(module, "server")


def _run(platform: "Platform[Any]", shared: Shared) -> None:
    from fopu._models.reasons import reason_name
    from fopu._service.connectors.loop import Connector, Options
    from fopu._service.connectors.memory import Memory
    from fopu._service.connectors.platform import Mode
    from fopu._service.connectors.remote import site_of
    from fopu._service.connectors.service import Service
    from fopu._service.logs import start_logging
    from fopu._service.settings import DAY, parse_duration
    from fopu._service.web.keys import is_loopback

    options = Options(
        name=site_of(platform.remote.url),
        mode=Mode(shared.act or Mode.WATCH),
        history=parse_duration(shared.history),
        interval=parse_duration(shared.interval),
        skipped_reasons={reason_name(reason) for reason in shared.skipped or ()},
    )
    if not 0 < options.interval <= DAY:
        raise FopuError("--interval must be above zero, and at most a day.")
    service = Service(shared.service, os.environ)
    for url in (platform.remote.url, service.url):
        if url.scheme == "http" and not is_loopback(url.host):
            tell(f"Warning: {url} is not https, so keys and posts travel unencrypted.")
    start_logging()
    file = shared.data / re.sub(r"[^\w.-]", "_", f"{platform.kind}-{options.name}.sqlite")
    with closing(Memory(file)) as memory, closing(platform.remote), closing(service):
        Connector(platform, service, memory, options).run()
