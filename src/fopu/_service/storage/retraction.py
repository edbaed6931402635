"""Taking back what the model may have learned already: a verdict, or an account's reports."""

import time
from collections.abc import Collection

from fopu._service.storage import Transaction, actions, among, queues
from fopu._service.storage.schema import events, muted, posts


def ask_to_relearn(tx: Transaction, since: float, within: float = 0) -> None:
    """Have the learner go back to a version from before `since`, within so many seconds."""
    state, due = tx.progress, time.time() + within
    if state.relearn_since is not None:
        # Move the time a second back, so that a learner at work on the last request sees a new one.
        since, due = min(since, state.relearn_since), min(due, state.relearn_by - 1)
    tx.set_progress(relearn_since=since, relearn_by=due)


def set_muted(tx: Transaction, accounts: Collection[str], mute: bool) -> list[str]:
    """A muted account's reports, past and future, count for nothing. Gives those that changed."""
    known = tx.find(muted.c.account, among(muted.c.account, accounts))
    changed = sorted(set(accounts).difference(known) if mute else known)
    for account in changed:
        change = muted.insert().values if mute else muted.delete().filter_by
        tx.execute(change(account=account))
        actions.note(tx, "mute" if mute else "unmute", account)
    if reports := tx.rows(events.select().where(among(events.c.token, changed))):
        queues.update(tx, among(posts.c.id, {report.post_id for report in reports}))
        ask_to_relearn(tx, min(report.received for report in reports))
    return changed
