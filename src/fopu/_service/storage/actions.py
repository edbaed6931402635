"""Who did what, and when."""

import time
from typing import Any, Literal

import sqlalchemy as sa

from fopu._service.storage import Transaction
from fopu._service.storage.schema import actions

Kind = Literal[
    "verdict",
    "withdrawal",
    "sample",
    "thresholds",
    "guidelines",
    "term_added",
    "term_removed",
    "precedent_removed",
    "mute",
    "unmute",
    "incident",
    "pin",
    "unpin",
    "rollback",
    "rebuild",
    "import",
    "key_issued",
    "key_revoked",
    "author_deleted",
]

ON_POSTS = ("verdict", "withdrawal")
ABOUT_POSTS = (*ON_POSTS, "precedent_removed")

# No moderator's name has brackets.
PLATFORM, COMMAND_LINE = "(platform)", "(command line)"


def entry(actor: str | None, kind: Kind, subject: object, /, **detail: Any) -> dict[str, Any]:
    about = None if subject is None else str(subject)
    return {"at": time.time(), "actor": actor, "kind": kind, "subject": about, "detail": detail}


def note(tx: Transaction, kind: Kind, subject: object = None, /, **detail: Any) -> None:
    tx.insert(actions, entry(tx.actor, kind, subject, **detail))


def last_judge(tx: Transaction, post_id: str) -> str | None:
    judge: str | None = tx.scalar(_latest("actor", kind="verdict", subject=post_id))
    return judge


def last_flags(tx: Transaction, kind: Kind) -> dict[str, Any]:
    """The detail of the last such change that the command line made."""
    return tx.scalar(_latest("detail", kind=kind, actor=COMMAND_LINE)) or {}


def _latest(column: str, **equal: str) -> sa.Select[Any]:
    return sa.select(actions.c[column]).filter_by(**equal).order_by(actions.c.key.desc()).limit(1)
