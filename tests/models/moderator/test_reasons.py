"""Two frames in Python, and a category for each reason. All posts here are synthetic."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fopu import FopuError, FopuWarning, Moderator
from fopu._models.views import of_reason
from fopu._text.reader import Reader

INSULT, SPAM = "Shut up, you worthless idiot.", "Buy cheap pills at https://pills.example/now"


@pytest.fixture(scope="module")
def seen(past):
    """One harmless post in 30 becomes spam."""
    posts = past[:6000].assign(id=range(6000))
    spam = ~posts.label & (posts.id % 30 == 0)
    return posts.assign(text=posts.text.mask(spam, posts.text + f" {SPAM}"), spam=spam)


@pytest.fixture(scope="module")
def flags(seen):
    ids = {
        "Abuse": seen.id[seen.reported == 1],
        "spam": seen.id[seen.spam].sample(frac=0.8, random_state=0),
        "Off-Topic": seen.id[[7, 1500, 4000]],
    }
    return pd.concat(pd.DataFrame({"post_id": on, "reason": why}) for why, on in ids.items())


def learned(posts, flags, **settings):
    return Moderator(**settings).learn(posts.text, ids=posts.id, reports=flags)


@pytest.fixture(scope="module")
def by_reason(seen, flags):
    return learned(seen, flags, by_reason=True)


def test_each_reason_flags_its_own_and_any_of_them_flags_the_post(by_reason):
    assert by_reason.reasons == ("abuse", "off_topic", "spam")
    found = by_reason.assess([INSULT, SPAM, "Thanks for the help."])
    assert found.reasons["abuse"].flagged.tolist() == [True, False, False]
    assert found.reasons["spam"].flagged.tolist() == [False, True, False]
    assert found.flagged.tolist() == [True, True, False]


def test_a_reason_is_the_model_that_its_reports_alone_would_give(by_reason, seen, flags, future):
    alone = Moderator().learn(seen.text, seen.id.isin(flags.post_id[flags.reason == "spam"]))
    texts = [SPAM, *future.text[~alone.lexicon.match(future.text).any(axis=1)][:2500]]
    np.testing.assert_array_equal(by_reason.assess(texts).reasons["spam"].score, alone.score(texts))
    own, expected = by_reason.summary().reasons["spam"], alone.summary()
    for figure in ("reports", "report_rate", "threshold", "ranges", "groups"):
        assert getattr(own, figure) == getattr(expected, figure)


def test_a_reason_that_only_groups_draw_does_not_flag_their_harmless_posts(past, future):
    named = Moderator().lexicon.match(past.text).any(axis=1)
    flags = pd.DataFrame({"post_id": past.index, "reason": np.where(named, "hate", "abuse")})
    posts, flags = past.assign(id=past.index), flags[past.reported.to_numpy() == 1]
    models = learned(posts, flags, by_reason=True), learned(posts, flags)
    texts = future[models[0].lexicon.match(future.text).any(axis=1)]
    by_reason, as_one = (model.flag(texts.text) for model in models)
    assert by_reason[~texts.label].mean() <= as_one[~texts.label].mean() < 0.1
    assert by_reason[texts.label].mean() > as_one[texts.label].mean() - 0.05
    hate = models[0].assess(texts.text).reasons["hate"].flagged
    np.testing.assert_array_equal(of_reason(models[0], "hate").flag(texts.text), hate)


def test_a_reason_with_too_few_reports_says_so(by_reason):
    (notice,) = (each for each in by_reason.summary().notices if each.kind == "few_reports")
    assert "'off_topic'" in notice.message


def test_a_text_is_read_once_for_all_reasons(seen, flags, monkeypatch):
    rows, read = [], Reader._read
    monkeypatch.setattr(
        Reader, "_read", lambda *given, **more: rows.append(len(given[1])) or read(*given, **more)
    )
    learned(seen[:500], flags[flags.post_id < 500], by_reason=True).assess([INSULT])
    assert rows == [500, 1]


def test_reasons_can_be_merged_or_left_out(seen, flags):
    model = learned(seen, flags, by_reason=True, reasons={"SPAM": "abuse", "off topic": None})
    assert model.reasons == ("abuse",)
    assert model.summary().reports == flags.post_id[flags.reason != "Off-Topic"].nunique()
    assert model.assess([INSULT, SPAM]).reasons["abuse"].flagged.all()


def test_words_are_explained_for_one_reason(by_reason):
    def strongest(reason):
        return max(by_reason.explain(f"idiot {SPAM}", reason), key=lambda each: each.effect).word

    assert strongest("abuse") == "idiot"
    assert strongest("spam") in SPAM
    with pytest.raises(FopuError, match="It has abuse, off_topic, spam"):
        strongest("threat")


def test_a_saved_model_keeps_its_reasons_and_takes_late_reports(by_reason, seen):
    model = pickle.loads(pickle.dumps(by_reason))
    assert model.summary() == by_reason.summary()
    post = seen[(seen.reported == 0) & ~seen.spam][-1:]
    late = {"post_id": post.id, "reason": ["spam"]}
    assert [model.correct(post.text, ids=post.id, reports=late) for _ in range(2)] == [1, 0]
    before, after = (each.assess(post.text).reasons for each in (by_reason, model))
    assert after["spam"].score > before["spam"].score
    assert after["abuse"].score == before["abuse"].score


def test_a_quote_is_scored_beside_the_post(by_reason):
    found = by_reason.assess([f"> {INSULT}\n\nThanks for the help.", f"> {INSULT}", "Hello"])
    assert found.flagged.tolist() == [False, True, False]
    assert found.quote_score[0] == by_reason.assess([INSULT]).score[0]
    assert np.isnan(found.quote_score[2])


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("spelled", [int, str])
def test_any_frame_will_do_and_long_ids_match_as_numbers_or_text(frame, spelled):
    ids = [2**62 + 1, 2**62 + 2, 2**62 + 3]
    reports = {
        "Post ID": [spelled(ids[1])] * 2,
        "flagger": ["a", None],
        "outcome": [None, "agreed"],
    }
    model = Moderator().learn(["a", "b", "c"], ids=np.array(ids), reports=frame(reports))
    assert (model.summary().reports, model.summary().verdicts) == (1, 1)
    assert [model.correct([text], ids=[ids[at]]) for at, text in enumerate("abc")] == [1, 0, 1]


def test_reports_on_unknown_posts_are_counted():
    with pytest.warns(FopuWarning, match="2 of 3 reports are on unknown posts"):
        model = Moderator().learn(["a", "b"], ids=[1, 2], reports={"post_id": [2, 3, None]})
    assert model.summary().reports == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"ids": None}, "needs `ids`"),
        ({"ids": [1, 1.0]}, "repeat an earlier one"),
        ({"ids": [1, 2.0**60]}, "lost digits"),
        ({"reported": [1, 0]}, "not both"),
        ({"reported": [1, 0], "reports": None}, "needs a table of reports"),
        ({"reports": {"id": [1]}}, "a column 'post_id'"),
        ({"reports": {"post_id": [1], "reason": ["a", "b"]}}, "differ in length"),
        ({"reports": {"post_id": [1], "outcome": ["approved"]}}, "'approved' is unclear"),
        ({"reports": {"post_id": [1] * 17, "reason": range(17)}}, "over 16 reasons"),
    ],
)
def test_bad_frames_are_refused_before_anything_is_learned(arguments, cause):
    model = Moderator(by_reason=True)
    with pytest.raises(FopuError, match=cause):
        model.learn(["a", "b"], **{"ids": [1, 2], "reports": {"post_id": [1]}} | arguments)
    assert (model.summary().rows, model.reasons) == (0, ())
