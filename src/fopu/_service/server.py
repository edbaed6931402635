"""Start the service, and stop it gracefully."""

import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from urllib.parse import quote

import uvicorn

from fopu._base.errors import FopuError
from fopu._models.moderator import Moderator
from fopu._models.policy import Policy, Thresholds
from fopu._models.starting import NOT_READY
from fopu._models.views import origins, parts_of, policy_of, under
from fopu._service.background import Job, in_background
from fopu._service.learning.supervisor import supervise
from fopu._service.logs import start_logging
from fopu._service.settings import HOUR, Settings, uncached
from fopu._service.storage import Database, actions, connect, guidelines, rules, versions
from fopu._service.storage.migration import migrate
from fopu._service.web.app import create_app
from fopu._service.web.keys import Keys
from fopu._service.web.protocol import Limited
from fopu._service.web.replica import Replica
from fopu._service.webhook import Webhook
from fopu._text.bases import BaseScores

logger = logging.getLogger("fopu")


def serve(
    settings: Settings,
    keys: Keys,
    model: Moderator | None,
    host: str,
    port: int,
    feed: Callable[[Replica], Job] | None = None,
    blank: Moderator | None = None,
    thresholds: Mapping[str | None, Thresholds] | None = None,
) -> None:
    """Serve until SIGINT or SIGTERM."""
    keys.check_fit_for(host)
    webhook = Webhook(settings.webhook, os.environ) if settings.webhook else None
    start_logging()
    with _listen(host, port) as listener, uncached(), ExitStack() as running:
        with closing(connect(settings, patience=HOUR)) as database:  # an upgrade may take long
            prepare(database, model, blank, thresholds)
        made_key = "" if keys.are_set else keys.make(settings.data)
        replica = Replica(settings, running.enter_context(closing(connect(settings))))
        server = web_server(replica, keys)
        # Uvicorn raises a signal again after it has drained. Make that, too, an orderly stop.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        _favour_short_requests()
        name = f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}"
        logger.info("Serving version %d at %s", replica.scorer.version, address)
        if not replica.scorer.ready:
            logger.warning(NOT_READY)
        if made_key:
            # Not logged, since logs are passed around. Browsers send no fragment to a server.
            print(f"Open the console: {address}/#key={quote(made_key)}", flush=True)
        running.enter_context(in_background(supervise(settings)))
        running.enter_context(in_background(replica.follow()))
        if webhook:
            running.enter_context(in_background(webhook.deliver(replica.database)))
        if feed:
            running.enter_context(in_background(feed(replica)))
        server.run([listener])
    logger.info("Stopped.")


def web_server(replica: Replica, keys: Keys) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(replica, keys),
        http=Limited,
        log_config=None,
        access_log=False,  # Perspective's clients put their key in the URL
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=20,
    )
    return uvicorn.Server(config)


def prepare(
    database: Database,
    model: Moderator | None,
    blank: Moderator | None = None,
    thresholds: Mapping[str | None, Thresholds] | None = None,
) -> None:
    """Make sure that there are tables, and a version to serve.

    `model` replaces what was learned, once. `blank` only starts a service that has no model yet.
    """
    imported = None if model is None else _to_import(model)
    migrate(database)
    with database.write(actions.COMMAND_LINE) as tx:
        if model and imported and versions.adopt(tx, imported):
            actions.note(tx, "import", versions.head_number(tx))
            rules.adopt(tx, policy_of(model))
        elif imported:
            logger.info("That model was imported before; going on from what was learned since.")
        if not (head := versions.head_number(tx)):
            versions.add(tx, versions.Packed.of(blank or Moderator()), "blank")
        elif blank and _starts_again(versions.unpack(versions.content(tx, head)), blank):
            versions.add(tx, versions.Packed.of(blank), "blank")
            tx.set_progress(rebuild_wanted=True)
        if thresholds:
            rules.follow_flags(tx, thresholds)
    if blank and blank.guidelines:
        guidelines.follow_flags(database, blank)


def _to_import(model: Moderator) -> versions.Packed:
    reader, categories = parts_of(model)
    if isinstance(reader.base, BaseScores):
        raise FopuError(
            "This model starts from a column of scores, which the service's posts do not have. "
            "Train it with --base instead."
        )
    categories.require_records("learn, as a service does")
    return versions.Packed.of(under(model, Policy()))


def _starts_again(learned: Moderator, blank: Moderator) -> bool:
    """A model that knows nothing has nothing to lose, so the new one learns its posts again."""
    reasons_lost = parts_of(blank)[1].by_reason and not parts_of(learned)[1].by_reason
    if origins(learned) == origins(blank) and not reasons_lost:
        return False
    if learned.ready:
        raise FopuError(
            "This service's model did not start from that --base, --fine-tune and --by-reason. To "
            "go on with it, leave them out. To start over, give a model file or another --data "
            "folder."
        )
    return True


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise FopuError(f"Cannot listen on {host}, port {port}: {reason}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _favour_short_requests() -> None:
    # A score waits one switch interval for the interpreter lock each time a thread holds it,
    # and tens of milliseconds whenever the collector walks all that was imported.
    sys.setswitchinterval(0.0005)
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)  # or each batch of events would set it off several times
