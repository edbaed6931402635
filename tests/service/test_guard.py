import copy

import numpy as np
import pytest

from fopu._service.learning.guard import examine, objection
from fopu._service.learning.items import Item
from fopu._service.storage.standing import Standing

rng = np.random.default_rng(0)
ROWS = 5_000
GROUP = rng.random(ROWS) < 0.1
ABUSE = rng.random(ROWS) < np.where(GROUP, 0.35, 0.1)
REPORTED = ABUSE & (rng.random(ROWS) < 0.5)
NOTHING = np.zeros(ROWS, bool)


def flags(recall, false_alarms=0.01):
    return rng.random(ROWS) < np.where(ABUSE, recall, false_alarms)


GOOD = flags(0.75)
BIASED = flags(0.75, np.where(GROUP, 0.5, 0.01))
CAMPAIGN = REPORTED | (BIASED & GROUP)


@pytest.mark.parametrize(
    ("candidate", "served", "reported"),
    [
        pytest.param(flags(0.75), GOOD, REPORTED, id="an equal"),
        pytest.param(flags(0.9), flags(0.5), REPORTED, id="a better one"),
        pytest.param(GOOD, NOTHING, REPORTED, id="the first that flags"),
        pytest.param(GOOD, flags(0.1), REPORTED, id="after a young one"),
        pytest.param(GOOD, flags(0.9, 0.6), REPORTED, id="after a flood"),
        pytest.param(GOOD, BIASED, REPORTED, id="a fairer one"),
    ],
)
def test_passes(candidate, served, reported):
    assert objection(candidate, served, reported, {"religion": GROUP}) is None


@pytest.mark.parametrize(
    ("candidate", "served", "reported", "reason"),
    [
        pytest.param(~NOTHING, NOTHING, REPORTED, "flags 100.0%", id="everything"),
        pytest.param(flags(0.9, 0.4), GOOD, REPORTED, "It flags 4", id="a flood"),
        pytest.param(NOTHING, GOOD, REPORTED, "catches 0%", id="nothing"),
        pytest.param(flags(0.1, 0.1), GOOD, REPORTED, "catches", id="at random"),
        pytest.param(NOTHING, GOOD, NOTHING, "hardly any reports", id="reports dried up"),
        pytest.param(BIASED, GOOD, REPORTED, "unreported posts, the gap", id="false alarms"),
        pytest.param(GOOD & ~GROUP, GOOD, REPORTED, "religion", id="blind to a group"),
        pytest.param(flags(0.75, 0.6 * GROUP), GOOD, CAMPAIGN, "religion", id="a campaign learned"),
    ],
)
def test_holds(candidate, served, reported, reason):
    assert reason in objection(candidate, served, reported, {"religion": GROUP})


def test_groups_that_events_name_are_guarded_too(trained, stream):
    """The candidate has been taught to flag a harmless greeting that one team uses."""
    texts, reported = stream.texts[:1000], stream.reported[:1000].tolist()
    greetings = [f"zorblat quenk {n}" for n in range(60)]
    candidate = copy.deepcopy(trained).learn(greetings * 2, [True] * 120)
    posts = [
        Item(0, "", text, None, Standing({"ann": "other"} if said else {}))
        for text, said in zip(texts, reported, strict=True)
    ]
    posts += [Item(0, "", text, "the team", Standing()) for text in greetings]
    assert examine(trained, trained, posts).objection is None
    assert "the team" in examine(candidate, trained, posts).objection
