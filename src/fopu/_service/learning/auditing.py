"""Audit the recent posts, and draw the sample whose verdicts would narrow that audit most."""

import secrets
import time
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np

from fopu._audit.rows import Rows, Scored
from fopu._audit.study import Candidate, Study
from fopu._audit.words import WHAT_A_GAP_IS
from fopu._core.window.records import Records
from fopu._service.figures import AuditPoint
from fopu._service.storage import Database, Row, Transaction, among, incidents, queues
from fopu._service.storage.schema import audits, cases, outcomes, versions

POSTS, SAMPLE_SIZE = 20_000, 100
_LARGEST_GROUPS = 24
# These advise on the options of an audit of a file, which nobody here chose.
_IRRELEVANT = ("threshold", "coarse scores", "not measurable")


class Window:
    """The posts that have had their wait, each with the model's score and flag when it came."""

    def __init__(self, tx: Transaction) -> None:
        due = outcomes.select().where(outcomes.c.post <= tx.progress.post_cursor)
        found = tx.rows(due.order_by(outcomes.c.post.desc()).limit(POSTS))
        crowds = incidents.recent(tx, floods=False)
        made = tx.mapping(versions.c.number, versions.c.created)
        misled = {number for it in crowds for number, at in made.items() if it.misled(number, at)}
        self.posts = [row for row in found if row.version not in misled]
        self.misled = len(found) - len(self.posts)  # scored by a version that had learned a brigade
        self._crowded = [key for it in crowds for key in it.posts]

    def rows(self, posts: Sequence[Row], mentioned: Collection[str] = ()) -> Rows:
        held = dict(zip(posts[0]._fields, zip(*posts, strict=True), strict=True))
        verdicts, chances = np.array(held["verdict"], float), np.array(held["chance"], float)
        # A dismissed crowd says nothing of how the community's readers report.
        reported = held["reported"] & ~((verdicts == 0) & np.isin(held["post"], self._crowded))
        # An unreported post that a moderator came across is no random sample of anything.
        labels = np.where(reported | held["hidden"] | ~np.isnan(chances), verdicts, np.nan)
        records = Records.of(
            len(posts), reported, hidden=held["hidden"], verdicts=labels, review_chances=chances
        )
        largest = Counter(chain(*held["groups"])).most_common(_LARGEST_GROUPS)
        groups = {name: np.array([name in each for each in held["groups"]]) for name, _ in largest}
        scored = Scored(np.array(held["score"]), np.array(held["flagged"]))
        rounds = np.array([each or 1 for each in held["round"]], float)
        return Rows([scored], records, groups, mentioned, rounds=rounds)


def refresh(database: Database, mentioned: Collection[str] = ()) -> None:
    """The last audit under each version stays. `mentioned` names the groups found in the text."""
    with database.read() as tx:
        recent = Window(tx)
    if not recent.posts:
        return
    rows = recent.rows(recent.posts, mentioned)
    scorers = {post.version for post in recent.posts} - {None}
    found = vars(Study(Candidate()).add(rows).audit())
    facts = found | {
        "created": time.time(),
        "hidden": int(rows.records.unseen.sum()),
        "versions": [min(scorers), max(scorers)] if scorers else None,
        "overruled": Counter(post.overruled for post in recent.posts if post.overruled),
        "misled": recent.misled,
        "notices": [notice for notice in found["notices"] if notice.kind not in _IRRELEVANT],
        "words": found | {"gap": WHAT_A_GAP_IS},
    }
    report = AuditPoint.model_validate(facts, from_attributes=True).model_dump(exclude={"created"})
    with database.write() as tx:
        head = tx.last(versions.c.number)
        tx.delete(audits, audits.c.version == head)
        tx.insert(audits, {"version": head, "created": facts["created"], "report": report})


def fill_sample(database: Database) -> None:
    """The whole team shares one. Its open posts stay, unless they are too old for the audit."""
    with database.read() as tx:
        recent, waiting = Window(tx), set(tx.find(cases.c.post, cases.c.queue == "sample"))
    chances: dict[int, float | None] = dict.fromkeys(waiting - {it.post for it in recent.posts})
    missing = SAMPLE_SIZE - len(waiting) + len(chances)
    rest = [it for it in recent.posts if it.post not in waiting]
    # A verdict that the audit cannot use takes its post out of the draw.
    usable = recent.rows(rest).records.judged if rest else ()
    rest = [it for it, counts in zip(rest, usable, strict=True) if counts or it.verdict is None]
    if missing > 0 and rest:
        rows = recent.rows(rest)
        drawn = Study(Candidate()).add(rows).draw([rows], missing, secrets.randbits(32))
        chances |= {rest[each.row].post: each.chance for each in drawn}
    round_ = max((it.round or 1 for it in recent.posts), default=0) + 1
    changes = {key: {"chance": chance, "round": round_} for key, chance in chances.items()}
    with database.write() as tx:
        if tx.progress.sample_wanted:
            tx.set_progress(sample_wanted=False)
            tx.update_each(outcomes.c.post, changes, outcomes.c.verdict.is_(None))
            queues.update(tx, among(outcomes.c.post, changes))
