import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fopu import (
    Fairness,
    FlagBudget,
    FopuError,
    FopuWarning,
    Moderator,
    PrecisionTarget,
    ReviewBudget,
)


def fpr_gap(model, rows):
    clean = rows[~rows.label]
    flagged = model.flag(clean.text)
    return flagged[clean.group].mean() - flagged[~clean.group].mean()


def kinds(model):
    return {notice.kind for notice in model.summary().notices}


def test_it_learns_from_reports_and_knows_how_well(model, future, f1):
    summary = model.summary()
    assert f1(model) > 0.75
    assert summary.f1 == pytest.approx(f1(model), abs=0.05)
    assert summary.report_rate == pytest.approx(0.5, abs=0.06)
    assert summary.prevalence == pytest.approx(future.label.mean(), abs=0.02)
    assert summary.notices == []


def test_scores_are_calibrated_and_flags_follow_them(model, future):
    found = model.assess(future.text)
    score, flagged = found.score, found.flagged
    errors = np.bincount((score * 9.999).astype(int), score - future.label)
    assert np.abs(errors).sum() / len(score) < 0.025
    assert (flagged == (score > model.summary().threshold)).all()


def test_fairness_narrows_the_gap_and_spares_an_identity_sentence(model, past, future):
    plain = Moderator(fairness="none").learn(past.text, past.reported)
    assert abs(fpr_gap(model, future)) < 0.7 * fpr_gap(plain, future)
    assert not model.flag("I am a gay man")


@pytest.mark.parametrize("one_in", [1, 5])
def test_a_text_of_unknown_words_is_not_flagged(past, one_in):
    model = Moderator().learn(past.text, past.reported & (np.arange(len(past)) % one_in == 0))
    assert model.score(["", "谢谢", "qzx vbn"]).max() < 0.8 * model.summary().threshold


def test_the_papers_term_works_from_reports(past, future):
    past = past[:12_000]
    plain, fair = (
        Moderator(risk="upu", report_rate=0.5, fairness=fairness).learn(past.text, past.reported)
        for fairness in ("none", Fairness(term=0.02, penalty=0.1))
    )
    assert abs(fpr_gap(fair, future)) < fpr_gap(plain, future)


def insult(term):
    return f"Hello. You are a {term.removesuffix('*').upper()} idiot, really."


def test_the_default_model_cannot_tell_a_groups_terms_apart(model):
    for terms in model.lexicon.terms.values():
        scores = model.score(list(map(insult, terms)))
        assert len(set(scores)) == 1
        assert model.score("Hello. You are a lovely neighbour, really.") < scores[0]


def test_without_offsets_a_blind_model_cannot_tell_groups_apart(past):
    model = Moderator(identity_blind=True, fairness=Fairness(strength=0))
    model.learn(past.text[:8000], past.reported[:8000])
    assert len({model.score(insult(terms[0])) for terms in model.lexicon.terms.values()}) == 1


def test_a_budget_is_met(past, future):
    model = Moderator(threshold=FlagBudget(0.05)).learn(past.text, past.reported)
    assert model.flag(future.text).mean() == pytest.approx(0.05, abs=0.01)


def test_a_review_budget_spares_an_identity_sentence(model):
    generous = copy.copy(model).set_thresholds(review=ReviewBudget(120, 1000))
    assert not generous.flag("I am a gay man.")


def test_a_precision_target_flags_nothing_until_reviews_can_promise_it(past, future, model):
    target = PrecisionTarget(0.85)
    hiding = copy.copy(model).set_thresholds(hide=target)
    assert "hide" not in hiding.decide(future.text[:3000]).outcome
    (notice,) = hiding.summary().notices
    assert notice.kind == "hides_nothing"
    assert "random reviews could show it" in notice.message

    drawn = np.random.default_rng(0).random(len(past)) < 0.1
    reviews = {"verdicts": np.where(drawn, past.label, np.nan), "review_chances": 0.1}
    flagged = (
        Moderator(threshold=target).learn(past.text, past.reported, **reviews).flag(future.text)
    )
    assert future.label[flagged].mean() >= 0.85
    assert flagged[future.label].mean() > 0.4


@pytest.mark.parametrize("said", ["removals", "every post"])
def test_a_log_of_verdicts_teaches_as_much_as_reports(past, f1, said):
    posts = past[:5000]
    verdicts = np.where(posts.label, 1, np.nan if said == "removals" else 0)
    judged = Moderator().learn(posts.text, np.zeros(len(posts)), verdicts=verdicts)
    assert f1(judged) > f1(Moderator().learn(posts.text, posts.label)) - 0.02


@pytest.mark.parametrize(("share", "doubt"), [(0.0, "few_reports"), (0.05, "no_signal")])
def test_without_evidence_it_says_so_and_flags_little(past, future, share, doubt):
    noise = np.random.default_rng(0).random(6000) < share
    model = Moderator().learn(past.text[:6000], noise)
    (notice,) = model.summary().notices
    assert notice.kind == doubt
    assert "--base unitary/toxic-bert" in notice.message
    assert model.summary().f1 is None
    with pytest.warns(FopuWarning, match="too few|cannot yet tell"):
        assert model.flag(future.text).mean() < 0.02


def test_an_untrained_model_scores_with_a_warning():
    with pytest.warns(FopuWarning, match="too few"):
        assert Moderator().learn([], []).flag("hello") is False


def test_it_learns_a_script_without_spaces():
    rng = np.random.default_rng(0)
    labels = rng.random(5000) < 0.15
    filler = ["".join(map(chr, rng.integers(0x4E00, 0x4F00, 20))) for _ in labels]
    texts = [
        f"{text[:9]}{'笨蛋' if label else '鸡蛋'}{text[9:]}"
        for text, label in zip(filler, labels, strict=True)
    ]
    model = Moderator().learn(texts[:4000], (labels & (rng.random(5000) < 0.5))[:4000])
    assert (model.flag(texts[4000:]) == labels[4000:]).mean() > 0.98


def test_the_word_that_matters_is_explained(model):
    text = "Well, what an idiot"
    worst = max(model.explain(text), key=lambda each: each.effect)
    assert worst.word == text[worst.start : worst.end] == "idiot"
    assert model.explain("") == []


@pytest.mark.parametrize("column", [pd.Series, pl.Series, np.array, list])
def test_any_column_gives_the_same_model(past, column):
    texts, reported = list(past.text[:300]), list(past.reported[:300])
    model = Moderator().learn(column(texts), column([2 * each - 1 for each in reported]))
    expected = Moderator().learn(texts, reported).assess(texts).score
    assert model.assess(column(texts)).score.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"reported": [1]}, "2 rows"),
        ({"reported": True}, "a value for each"),
        ({"reported": [0.5, 1]}, "1 and 0"),
        ({"reported": ["yes", "no"]}, "numbers or booleans"),
        ({"reported": [1, 0], "verdicts": [2, 0]}, "A verdict is"),
        ({"reported": [1, 0], "groups": ["a"]}, "1 group values"),
    ],
)
def test_bad_input_is_refused_before_anything_is_learned(arguments, cause):
    model = Moderator()
    with pytest.raises(FopuError, match=cause):
        model.learn(["a", "b"], **arguments)
    assert model.summary().rows == 0
