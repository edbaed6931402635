"""A synthetic neighbourhood forum: posts, the reports on them, and the truth behind both."""

import re
from datetime import datetime, timedelta
from random import Random

import pyarrow as pa

from fopu._cli.demo import phrases

_TONES = (phrases.FRIENDLY, phrases.GRUMBLES, phrases.BARBS, phrases.INSULTS)
# By whether the post is abusive. The tones overlap, so no classifier can be perfect.
_TONE_SHARES = {False: (0.83, 0.09, 0.075, 0.005), True: (0.02, 0.03, 0.22, 0.73)}
# Abuse names an identity far more often, which tempts a model to blame the name.
_MENTION_SHARE = {False: 0.07, True: 0.4}

_SLOT = re.compile(r"\{(\w+)\}")
_ARTICLE_BEFORE_VOWEL = re.compile(r"\ba (?=[aeioAEIO])")
_COLUMNS = pa.schema(
    {"text": "string", "reported": "int64", "label": "int64", "date": "timestamp[ms]"}
)
_OPENING_DAY = datetime(2024, 1, 1)
_BETWEEN_POSTS = timedelta(minutes=5)


def synthetic_stream(
    rows: int, seed: int = 0, *, prevalence: float = 0.1, report_rate: float = 0.5
) -> pa.Table:
    """Make posts with the columns `text`, `reported` (0 or 1), `label` (0 or 1) and `date`.

    A share `prevalence` of the posts is abusive, and a share `report_rate` of those is reported.
    With the same seed, a shorter stream is the start of a longer one.
    """
    random = Random(seed)
    posts = []
    for row in range(rows):
        abusive, noticed = random.random() < prevalence, random.random() < report_rate
        said = {"text": _post(abusive, random), "date": _OPENING_DAY + row * _BETWEEN_POSTS}
        posts.append(said | {"reported": int(abusive and noticed), "label": int(abusive)})
    return pa.Table.from_pylist(posts, _COLUMNS)


def _post(abusive: bool, random: Random) -> str:
    sentences = random.sample(phrases.SMALL_TALK, random.randint(1, 2))
    if random.random() < _MENTION_SHARE[abusive]:
        sentences[-1] = random.choice(phrases.MENTIONS)
    (tone,) = random.choices(_TONES, _TONE_SHARES[abusive])
    sentences.append(random.choice(tone))
    return filled(" ".join(sentences), random)


def filled(template: str, random: Random) -> str:
    text = _SLOT.sub(lambda slot: random.choice(phrases.WORDS[slot[1]]), template)
    return _ARTICLE_BEFORE_VOWEL.sub("an ", text)
