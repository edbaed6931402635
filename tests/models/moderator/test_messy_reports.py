import numpy as np
import pandas as pd
import pytest

from fopu import FopuWarning, Moderator


def drawn(rows, if_positive, if_clean=0.0):
    return np.random.default_rng(0).random(len(rows)) < np.where(rows.label, if_positive, if_clean)


def notices(model):
    return {(notice.kind, notice.group) for notice in model.summary().notices}


@pytest.mark.parametrize(
    ("rates", "least_f1", "seen"),
    [
        ((0.1, 0.0), 0.65, set()),
        ((1.0, 0.0), 0.78, set()),
        ((0.5, 0.02), 0.72, {("false_reports", None)}),
    ],
)
def test_it_copes_and_says_what_it_saw(past, f1, rates, least_f1, seen):
    model = Moderator().learn(past.text, drawn(past, *rates))
    assert f1(model) > least_f1
    assert set(notices(model)) == seen


def test_an_under_reported_group_gets_a_report_rate_of_its_own(posts):
    model = Moderator().learn(posts.text, drawn(posts, np.where(posts.group, 0.2, 0.5)))
    summary = model.summary()
    (group,) = (each for each in summary.groups if each.name == "sexuality")
    assert group.report_rate == pytest.approx(0.2, abs=0.08)
    assert summary.report_rate > 0.4


def test_a_brigade_is_named_and_not_learned(past, future):
    with pytest.warns(FopuWarning, match="'sexuality' look like a brigade"):
        model = Moderator().learn(past.text, drawn(past, 0.5, 0.3 * past.group))
    assert model.flag(future.text[future.group & ~future.label]).mean() < 0.15


def test_verdicts_improve_the_model_without_biasing_it(past, future, f1):
    reported = drawn(past, 0.1)
    chances = np.full(len(past), 1000 / len(past))
    reviewed = np.random.default_rng(1).random(len(past)) < chances
    verdicts = np.where(reviewed, past.label, np.nan)
    helped = Moderator().learn(past.text, reported, verdicts=verdicts, review_chances=chances)
    assert f1(helped) > f1(Moderator().learn(past.text, reported))
    assert helped.score(future.text).mean() == pytest.approx(future.label.mean(), abs=0.02)


def test_upheld_reports_do_not_erase_the_positives_they_stand_for(past, model):
    verdicts = np.where(past.reported, 1.0, np.nan)
    judged = Moderator().learn(past.text, past.reported, verdicts=verdicts)
    assert judged.summary().prevalence == pytest.approx(model.summary().prevalence, abs=0.01)


def test_a_new_topic_is_reported_and_learned(shared_data, f1):
    old, new = (pd.read_parquet(shared_data / f"{name}.parquet") for name in ("wiki", "edos"))
    new, unseen = new[:15_000], new[15_000:]
    model = Moderator().learn(old.text, drawn(old, 0.5))
    assert notices(model) == set()
    with pytest.warns(FopuWarning, match="What gets reported changed"):
        model.learn(new.text, drawn(new, 0.5))
    assert f1(model, unseen) > f1(Moderator().learn(new.text, drawn(new, 0.5)), unseen) - 0.03


def test_friendly_sentences_do_not_hide_an_insult_even_beside_an_identity(model, future):
    caught = future.text[future.label & (model.score(future.text) > 0.9) & ~future.group]
    padding = " ".join(future.text[model.score(future.text) < 0.01][:6]) + ". "
    padded = padding + caught + ". " + padding
    unguarded = (
        model._categories.log_odds(model._reader.read(padded))[None] > model._engine.threshold
    )
    assert model.flag(padded).mean() > unguarded.mean() + 0.3
    named = "I am Christian. " + padded
    assert model.flag(named).mean() > model.flag(padded).mean() - 0.1
