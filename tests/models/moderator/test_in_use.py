"""What a model meets once it is deployed: its own flags, reviews, floods and change."""

import copy

import numpy as np
import pytest

from fopu import FopuWarning, Moderator
from fopu._cli.demo.stream import synthetic_stream


def kinds(model):
    return {notice.kind for notice in model.summary().notices}


def width(bounds):
    return bounds[1] - bounds[0]


def holds(bounds, truth):
    return bounds[0] - 0.03 <= truth <= bounds[1] + 0.03


def precision(model, rows):
    return rows.label[model.flag(rows.text)].mean()


def hiding_its_flags(posts, *, judged):
    model = Moderator().learn(posts.text[:5000], posts.reported[:5000])
    for start in range(5000, len(posts), 4000):
        new = posts[start : start + 4000]
        hidden = model.flag(new.text)
        verdicts = np.where(hidden & judged, new.label, np.nan)
        model.learn(new.text, new.reported * ~hidden, hidden=hidden, verdicts=verdicts)
    return model


@pytest.mark.parametrize("judged", [False, True])
def test_hiding_flagged_posts_leaves_the_model_and_its_claims_sound(
    past, future, model, f1, judged
):
    hiding = hiding_its_flags(past, judged=judged)
    summary = hiding.summary()
    assert f1(hiding) > f1(model) - 0.03
    assert summary.hidden > 1000
    assert holds(summary.ranges.precision, precision(hiding, future))
    assert holds(summary.ranges.prevalence, future.label.mean())
    assert ("hidden" in kinds(hiding)) != judged


def test_reviews_narrow_the_ranges_only_with_their_chances(past, future):
    rng, posts = np.random.default_rng(0), past[:10_000]
    reported = rng.random(len(posts)) < np.where(posts.label, 0.3, 0.05)
    verdicts = np.where(rng.random(len(posts)) < 0.2, posts.label, np.nan)
    before, chosen, drawn = (
        Moderator().learn(posts.text, reported, **reviews)
        for reviews in ({}, {"verdicts": verdicts}, {"verdicts": verdicts, "review_chances": 0.2})
    )
    assert holds(drawn.summary().ranges.precision, precision(drawn, future))
    before, chosen, drawn = (each.summary() for each in (before, chosen, drawn))
    assert width(drawn.ranges.precision) < 0.6 * width(before.ranges.precision)
    assert width(drawn.ranges.prevalence) < 0.6 * width(chosen.ranges.prevalence)
    assert drawn.reviews_needed < before.reviews_needed
    assert drawn.report_rate == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("start", [0, 5000, 10_000])
def test_with_fifty_reports_it_claims_no_precision_that_it_lacks(posts, future, start):
    few = posts[start : start + 5000]
    reported = few.label & (np.random.default_rng(start).random(5000) < 0.1)
    model = Moderator().learn(few.text, reported)
    assert holds(model.summary().ranges.precision, precision(model, future[:5000]))


def test_a_flood_gets_a_notice_and_teaches_little(past, future, model, f1):
    flooded, text = copy.deepcopy(model), "Does anyone know who runs the pub quiz? Count me in."
    with pytest.warns(FopuWarning, match="one text came 300 times"):
        flooded.learn([text] * 300, [True] * 300)
    assert not flooded.flag(text)
    assert f1(flooded) > f1(model) - 0.01
    assert flooded.summary().prevalence == pytest.approx(model.summary().prevalence, abs=0.005)


def test_fewer_reports_are_not_taken_for_less_abuse(model, future, f1):
    quiet = copy.deepcopy(model)
    new = synthetic_stream(15_000, seed=3, report_rate=0.05)
    summary = quiet.learn(new["text"], new["reported"]).summary()
    assert summary.report_rate == pytest.approx(0.05, abs=0.02)
    assert summary.prevalence == pytest.approx(0.1, abs=0.02)
    assert np.exp(quiet._engine.assumed.lift) == pytest.approx(0.1, abs=0.02)
    assert f1(quiet) > f1(model) - 0.02


def test_once_it_notices_a_new_topic_it_is_no_worse_than_a_model_started_then(model, f1):
    """Now fifty new words get a post reported, and insults no longer do."""
    rng = np.random.default_rng(0)
    new = synthetic_stream(8000, seed=3).to_pandas().assign(label=rng.random(8000) < 0.1)
    words = np.array(list(map("".join, rng.choice(list("abcdefghijklmnop"), (100, 6)))))
    new["text"] += " " + words[rng.integers(0, 50, 8000) + 50 * new.label]
    new["reported"] = new.label & (rng.random(8000) < 0.5)
    veteran = copy.deepcopy(model)
    with pytest.warns(FopuWarning, match="What gets reported changed"):
        veteran.learn(new.text[:1500], new.reported[:1500])
    seen, unseen = new[1500:5000], new[5000:]
    veteran, fresh = (each.learn(seen.text, seen.reported) for each in (veteran, Moderator()))
    assert f1(veteran, unseen) >= f1(fresh, unseen)


@pytest.mark.parametrize("size", [333, 7])
def test_the_size_of_the_calls_makes_no_difference(past, future, size):
    posts = past[:2500].assign(side=lambda it: np.where(it.index % 3, "a", "b"))
    posts = posts.assign(hidden=posts.index % 50 == 0)

    def learned(size):
        model = Moderator()
        for start in range(0, len(posts), size):
            part = posts[start : start + size]
            model.learn(part.text, part.reported, groups=part.side, hidden=part.hidden)
        return model.assess(future.text[:500])

    parts, whole = learned(size), learned(len(posts))
    assert parts.score.tolist() == whole.score.tolist()
    assert parts.flagged.tolist() == whole.flagged.tolist()
