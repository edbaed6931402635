"""Who did what, and when."""

import time
from typing import Any, Literal

import sqlalchemy as sa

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


def entry(actor: str, kind: Kind, subject: object = None, /, **detail: Any) -> dict[str, Any]:
    about = None if subject is None else str(subject)
    return {"at": time.time(), "actor": actor, "kind": kind, "subject": about, "detail": detail}


def note(
    connection: sa.Connection, actor: str, kind: Kind, subject: object = None, /, **detail: Any
) -> None:
    connection.execute(actions.insert(), entry(actor, kind, subject, **detail))


def last_judge(connection: sa.Connection, post_id: str) -> str | None:
    verdicts = sa.select(actions.c.actor).filter_by(subject=post_id, kind="verdict")
    judge: str | None = connection.scalar(verdicts.order_by(actions.c.key.desc()).limit(1))
    return judge
