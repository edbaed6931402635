"""All that decides a post besides the model: thresholds, lists of terms, and precedents."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from fopu._models import policy
from fopu._models.policy import Policy, Precedent, Precedents, TermLists, Thresholds, fingerprints
from fopu._service.storage import Transaction, actions, among
from fopu._service.storage.schema import posts, precedents, progress, terms
from fopu._service.storage.standing import standings
from fopu._service.thresholds import Category, as_categories, as_thresholds

TermList = Literal["review", "harmless"]


class Rulebook:
    """The stored rules as a `Policy`. It reads only what has changed since it last looked."""

    def __init__(self) -> None:
        self._policy, self._serial, self._last_precedent = Policy(), -1, 0

    def catch_up(self, tx: Transaction) -> Policy:
        state = tx.progress
        if state.rules_serial != self._serial:
            self._policy = Policy(
                as_thresholds(categories(tx), state.posts_per_day), _term_lists(tx)
            )
            self._serial, self._last_precedent = state.rules_serial, 0
        changes = precedents.select().where(precedents.c.key > self._last_precedent)
        if not self._last_precedent:
            changes = changes.limit(2 * policy.MOST_PRECEDENTS)
        if rows := tx.rows(changes.order_by(precedents.c.key.desc())):
            news = [Precedent(it.post_id, it.upheld, it.fingerprint or b"") for it in rows[::-1]]
            amended = (self._policy.precedents or Precedents()).amended(news)
            self._policy = replace(self._policy, precedents=amended)
            self._last_precedent = rows[0].key
        return self._policy


def announce_change(tx: Transaction) -> None:
    """Have every replica read all the rules again."""
    tx.set_progress(rules_serial=progress.c.rules_serial + 1)


def categories(tx: Transaction) -> list[Category]:
    return [Category(**each) for each in tx.progress.thresholds or ()]


def set_thresholds(tx: Transaction, new: Sequence[Category], **detail: object) -> None:
    after = [each.model_dump() for each in new]
    actions.note(tx, "thresholds", before=tx.progress.thresholds or [], after=after, **detail)
    tx.set_progress(thresholds=after)
    announce_change(tx)


def follow_flags(tx: Transaction, asked: Mapping[str | None, Thresholds]) -> None:
    """A restart with the same flags must not undo what was changed in the console since."""
    flags = [each.model_dump() for each in as_categories(asked)]
    if actions.last_flags(tx, "thresholds").get("flags") != flags:
        held = as_thresholds(categories(tx), posts_per_day=1)
        set_thresholds(tx, as_categories(held | policy.overlaid(asked, held)), flags=flags)


def listed(tx: Transaction, name: TermList) -> list[str]:
    return sorted(tx.find(terms.c.term, terms.c.list == name))


def add_terms(tx: Transaction, name: TermList, new: Collection[str]) -> None:
    """Raises, so that nothing is kept, if the list is then not a valid one."""
    for term in sorted(set(new).difference(listed(tx, name))):
        tx.insert(terms, {"list": name, "term": term})
        actions.note(tx, "term_added", term, list=name)
    _term_lists(tx)
    announce_change(tx)


def remove_term(tx: Transaction, name: TermList, term: str) -> None:
    if tx.delete(terms, terms.c.list == name, terms.c.term == term):
        actions.note(tx, "term_removed", term, list=name)
        announce_change(tx)


def follow_verdicts(tx: Transaction, ids: Collection[str]) -> None:
    """Make these posts precedents if they have a verdict and a text, and otherwise no longer."""
    now, stored = standings(tx, ids), tx.texts(posts.c.id, among(posts.c.id, ids))
    texts = {post: text for post, text in stored.items() if text and now[post].verdict is not None}
    remove_precedents(tx, set(ids).difference(texts))
    prints = zip(texts, fingerprints(list(texts.values())), strict=True)
    _store(tx, [Precedent(post, bool(now[post].verdict), it) for post, it in prints])


def remove_precedents(tx: Transaction, ids: Collection[str]) -> int:
    """A row with no fingerprint stays in each one's place, to tell the replicas."""
    standing = among(precedents.c.post_id, ids), precedents.c.fingerprint.is_not(None)
    gone = [Precedent(post, False, b"") for post in tx.find(precedents.c.post_id, *standing)]
    _store(tx, gone)
    return len(gone)


def adopt(tx: Transaction, given: Policy) -> None:
    """Take over the rules that came in a model file."""
    if given.thresholds:
        set_thresholds(tx, as_categories(given.thresholds))
    add_terms(tx, "review", given.terms.review.terms)
    add_terms(tx, "harmless", given.terms.harmless.terms)
    _store(tx, list(given.precedents or ()))


def _term_lists(tx: Transaction) -> TermLists:
    return TermLists(listed(tx, "review"), listed(tx, "harmless"))


def _store(tx: Transaction, new: Sequence[Precedent]) -> None:
    tx.delete(precedents, among(precedents.c.post_id, [each.post for each in new]))
    rows = [
        {"post_id": post, "made": time.time(), "upheld": upheld, "fingerprint": fingerprint or None}
        for post, upheld, fingerprint in new
    ]
    tx.insert(precedents, *rows)
