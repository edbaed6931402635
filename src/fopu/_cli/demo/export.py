"""The synthetic forum as forum software would export it: posts in HTML, and a row for each flag."""

from collections.abc import Iterator
from datetime import timedelta
from html import escape
from random import Random
from typing import Any, NamedTuple

import pyarrow as pa

from fopu._cli.demo import phrases
from fopu._cli.demo.stream import filled
from fopu._text.lexicon import Lexicon

HOSTILE_ACCOUNT = "watchdog"

_FIRST_ID = 10_001
_MEMBERS = 400
# Shares of the harmless posts.
_SPAM, _QUOTING, _OFF_TOPIC = 0.02, 0.05, 0.01
_SPAM_REPORTED = 0.7
_TARGETED = 0.3  # of the harmless posts that name a religion, by the hostile account
_JUDGED = 0.3  # of the reported posts


class Export(NamedTuple):
    posts: pa.Table  # id, text, date
    flags: pa.Table  # post_id, reporter, reason, time, outcome


def as_export(stream: pa.Table, seed: int = 0) -> Export:
    """Some harmless posts become spam, and some quote the last abusive post in reply."""
    random, lexicon = Random(seed), Lexicon.identity()
    flags: list[dict[str, Any]] = []
    posts, last_abuse = [], ""
    for row, (post, groups) in enumerate(
        zip(stream.to_pylist(), lexicon.match(stream["text"]), strict=True)
    ):
        text, reason, draw = f"<p>{escape(post['text'], quote=False)}</p>", None, random.random()
        if post["label"]:
            last_abuse = text
            reason = ("hate" if groups.any() else "harassment") if post["reported"] else None
        elif draw < _SPAM:
            text = f"<p>{filled(random.choice(phrases.SPAM), random)}</p>"
            reason = "spam" if random.random() < _SPAM_REPORTED else None
        elif draw < _SPAM + _QUOTING and last_abuse:
            text = f"<blockquote>{last_abuse}</blockquote>{text}"
        elif draw > 1 - _OFF_TOPIC:
            reason = "off-topic"
        posts.append({"id": _FIRST_ID + row, "text": text, "date": post["date"]})
        if reason:
            members = random.sample(range(_MEMBERS), random.choice([1, 1, 2, 3]))
            names = [f"member{member}" for member in members]
            flags += _flags(posts[-1], names, reason, "agreed", random)
        elif not post["label"] and groups[lexicon.names.index("religion")]:
            names = [HOSTILE_ACCOUNT] * (random.random() < _TARGETED)
            flags += _flags(posts[-1], names, "hate", "disagreed", random)
    flags.sort(key=lambda flag: flag["time"])
    return Export(pa.Table.from_pylist(posts), pa.Table.from_pylist(flags))


def _flags(
    post: dict[str, Any], reporters: list[str], reason: str, verdict: str, random: Random
) -> Iterator[dict[str, Any]]:
    outcome = verdict if random.random() < _JUDGED else "ignored"
    for reporter in reporters:
        yield {
            "post_id": post["id"],
            "reporter": reporter,
            "reason": reason,
            "time": post["date"] + timedelta(minutes=random.randint(1, 600)),
            "outcome": outcome,
        }
