"""Taking back what the model may have learned already: a verdict, or an account's reports."""

import time
from collections.abc import Collection

import sqlalchemy as sa

from fopu._service.storage import actions, queues
from fopu._service.storage.bulk import among
from fopu._service.storage.schema import events, muted, progress


def ask_to_relearn(connection: sa.Connection, since: float, within: float = 0) -> None:
    """Have the learner go back to a version from before `since`, within so many seconds."""
    state, due = connection.execute(sa.select(progress)).one(), time.time() + within
    if state.relearn_since is not None:
        # Move the time a second back, so that a learner at work on the last request sees a new one.
        since, due = min(since, state.relearn_since), min(due, state.relearn_by - 1)
    connection.execute(progress.update().values(relearn_since=since, relearn_by=due))


def set_muted(connection: sa.Connection, accounts: Collection[str], mute: bool, actor: str) -> None:
    """A muted account's reports, past and future, are stored and count for nothing."""
    known = set(connection.scalars(sa.select(muted).where(among(muted.c.account, accounts))))
    changed = sorted(set(accounts) - known if mute else known)
    for account in changed:
        change = muted.insert().values if mute else muted.delete().filter_by
        connection.execute(change(account=account))
        actions.note(connection, actor, "mute" if mute else "unmute", account)
    theirs = sa.select(events.c.post_id, events.c.received).where(among(events.c.token, changed))
    if reports := connection.execute(theirs).all():
        queues.update(connection, {report.post_id for report in reports})
        ask_to_relearn(connection, min(report.received for report in reports))
