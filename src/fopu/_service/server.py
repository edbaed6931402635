"""Start the service, and stop it gracefully."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from urllib.parse import quote

import sqlalchemy as sa
import uvicorn

from fopu._base.errors import FopuError
from fopu._models.moderator import Moderator
from fopu._models.policy import Policy, Thresholds
from fopu._models.starting import NOT_READY
from fopu._models.views import origins, parts_of, policy_of, under
from fopu._service.learning.supervisor import learner_process
from fopu._service.logs import start_logging
from fopu._service.settings import Settings, uncached
from fopu._service.storage import actions, guidelines, rules, versions
from fopu._service.storage.connecting import connect
from fopu._service.storage.database import Database
from fopu._service.storage.schema import progress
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
    on_start: Callable[[Replica], None] | None = None,
    blank: Moderator | None = None,
    thresholds: Mapping[str | None, Thresholds] | None = None,
) -> None:
    """Serve until SIGINT or SIGTERM."""
    keys.check_fit_for(host)
    webhook = Webhook(settings.webhook, os.environ) if settings.webhook else None
    start_logging()
    with _listen(host, port) as listener, closing(connect(settings)) as database, uncached():
        prepare(database, model, blank, thresholds)
        made_key = "" if keys.are_set else keys.make(settings.data)
        replica = Replica(settings, database)
        server = web_server(replica, keys)
        delivering = webhook.delivering(database) if webhook else nullcontext()
        with (
            _stopped_by_signals(server),
            learner_process(settings),
            replica.following(),
            delivering,
        ):
            _favour_short_requests()
            address = _address(host, listener)
            logger.info("Serving version %d at %s", replica.scorer.version, address)
            if not replica.scorer.ready:
                logger.warning(NOT_READY)
            if not keys.are_set:
                # Not logged, since logs are passed around. Browsers send no fragment to a server.
                print(f"Open the console: {address}/#key={quote(made_key)}", flush=True)
            if on_start:
                on_start(replica)
            server.run([listener])
    logger.info("Stopped.")


def web_server(replica: Replica, keys: Keys) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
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
    )


def prepare(
    database: Database,
    model: Moderator | None,
    blank: Moderator | None = None,
    thresholds: Mapping[str | None, Thresholds] | None = None,
) -> None:
    """Make sure that there are tables, and a version to serve.

    `model` replaces what was learned, once. `blank` only starts a service that has no model yet.
    """
    if model is not None and isinstance(parts_of(model)[0].base, BaseScores):
        raise FopuError(
            "This model starts from a column of scores, which the service's posts do not have. "
            "Train it with --base instead."
        )
    if model is not None:
        parts_of(model)[1].require_records("learn, as a service does")
    database.migrate()
    imported = versions.Packed.of(under(model, Policy())) if model is not None else None
    with database.write() as connection:
        if model and imported and versions.adopt(connection, imported):
            actions.note(
                connection, actions.COMMAND_LINE, "import", versions.head_number(connection)
            )
            rules.adopt(connection, policy_of(model))
        elif imported:
            logger.info("That model was imported before; going on from what was learned since.")
        if not (head := versions.head_number(connection)):
            versions.add(connection, versions.Packed.of(blank or Moderator()), "blank")
        elif blank:
            _start_again(connection, versions.unpack(versions.content(connection, head)), blank)
        if blank and blank.guidelines:
            guidelines.follow_flags(connection, blank)
        if thresholds:
            rules.follow_flags(connection, thresholds)


def _start_again(connection: sa.Connection, learned: Moderator, blank: Moderator) -> None:
    """A model that knows nothing has nothing to lose, so the new one learns its posts again."""
    reasons_lost = parts_of(blank)[1].by_reason and not parts_of(learned)[1].by_reason
    if origins(learned) == origins(blank) and not reasons_lost:
        return
    if learned.ready:
        raise FopuError(
            "This service's model did not start from that --base, --fine-tune and --by-reason. To "
            "go on with it, leave them out. To start over, give a model file or another --data "
            "folder."
        )
    versions.add(connection, versions.Packed.of(blank), "blank")
    connection.execute(progress.update().values(rebuild_wanted=True))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise FopuError(f"Cannot listen on {host}, port {port}: {reason}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, listener: socket.socket) -> str:
    name = f"[{host}]" if ":" in host else host
    return f"http://{name}:{listener.getsockname()[1]}"


def _favour_short_requests() -> None:
    # A score waits one switch interval for the interpreter lock each time a thread holds it,
    # and tens of milliseconds whenever the collector walks all that was imported.
    sys.setswitchinterval(0.0005)
    gc.collect()
    gc.freeze()


@contextmanager
def _stopped_by_signals(server: uvicorn.Server) -> Iterator[None]:
    """Uvicorn raises a signal again after it has drained. Make that, too, an orderly stop."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = {number: signal.signal(number, server.handle_exit) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
