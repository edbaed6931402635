"""Thresholds, terms and precedents, in Python and in `fopu score`."""

import copy
import csv
import io
import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FlagBudget, FopuError, Moderator, ReviewBudget
from fopu._cli.demo.stream import synthetic_stream
from fopu._files.tables import write_table
from fopu._models.older.precedents import upgraded_policy
from fopu._models.policy import Policy, Precedent, Precedents, fingerprints
from fopu._models.views import under

STREAM = synthetic_stream(8000, seed=2)
TEXTS, TRUTH = STREAM["text"].to_pylist()[6000:], STREAM["label"].to_numpy()[6000:]
RUDE = "Shut up about the bike lane, you witless buffoon, and go back to the old mill."
KIND = "The seed swap moves to the orchard on Tuesday, so bring your spare pots and labels."


@pytest.fixture(scope="module")
def trained():
    return Moderator().learn(STREAM["text"][:6000], STREAM["reported"].to_numpy()[:6000])


@pytest.fixture
def model(trained):
    return under(trained, Policy())


def judged(model, **verdicts):
    prints = fingerprints([text for text, _ in verdicts.values()])
    precedents = Precedents().amended(
        Precedent(post, verdicts[post][1], each)
        for post, each in zip(verdicts, prints, strict=True)
    )
    return under(model, Policy(precedents=precedents))


def test_nothing_is_hidden_until_someone_says_so(model):
    assert list(model.decide(TEXTS).outcome) == [
        ("allow", "review")[it] for it in model.flag(TEXTS).tolist()
    ]
    model.set_thresholds(hide=FlagBudget(0.03))
    outcomes = model.decide(TEXTS).outcome
    assert ((outcomes != "allow") == model.flag(TEXTS)).all()
    assert TRUTH[outcomes == "hide"].mean() > 0.88 > TRUTH[outcomes == "review"].mean()


def test_a_threshold_applies_at_once_and_is_saved(model):
    model.threshold = 0.9
    assert (model.flag(TEXTS) == (model.score(TEXTS) > 0.9)).all()
    assert model.set_thresholds(ReviewBudget(100, 2000)).flag(TEXTS).sum() == pytest.approx(
        100, rel=0.2
    )
    model.set_thresholds(ReviewBudget(per_day=200, posts_per_day=2000), FlagBudget(0.05))
    review, hide = pickle.loads(pickle.dumps(model)).thresholds[None]
    assert review == pytest.approx(model.set_thresholds(FlagBudget(0.15)).threshold)
    assert (model.score(TEXTS) > hide).sum() == pytest.approx(100, rel=0.2)
    with pytest.raises(FopuError, match="no category"):
        model.set_thresholds(0.5, reason="spam")


def test_each_reason_has_thresholds_of_its_own():
    rows = [n for n, said in enumerate(STREAM["reported"].to_pylist()[:3000]) if said]
    reports = {"post_id": rows, "reason": [("rude", "mean")[n % 2] for n in rows]}
    model = Moderator(by_reason=True).learn(STREAM["text"][:3000], reports=reports, ids=range(3000))
    model.set_thresholds(0.999999).set_thresholds(0.1, 0.2, reason="Rude")
    assert model.thresholds == {"mean": (0.999999, None), "rude": (0.1, 0.2)}
    found = model.decide(TEXTS)
    assert ((found.outcome == "hide") == (found.reasons["rude"].score > 0.2)).all()
    assert set(found.detail[found.flagged]) == {"rude"}


def test_a_harmless_term_excuses_only_itself(model):
    name = "Moron Idiot"
    texts = [f"What {name} wrote", f"{name}, you are a brainless moron. Get lost.", "a h3ist"]
    assert list(model.decide(texts).outcome) == ["review", "review", "allow"]
    model.set_terms(harmless=[name]).set_terms(review=["heist"])
    assert list(zip(*copy.deepcopy(model).decide(texts)[:3], strict=True)) == [
        ("allow", "harmless_term", name),
        ("review", "score", None),
        ("review", "review_term", "h3ist"),
    ]
    decided = model.decide(texts)
    assert list(decided.flagged) == list(decided.score > model.threshold) == [False, True, True]
    assert set(model.decide(["What m0ron 1diot wrote", "What moron idiot wrote"]).cause) == {
        "score"
    }
    assert model.set_terms(harmless=[name.lower()]).decide(texts[0].upper()).outcome == ["allow"]


BUG = "This stupid bug is killing me, I feel like an idiot for missing the typo in the template"
JUDGED = {
    "rude": (RUDE, False),
    "kind": (KIND, True),
    "bug": (BUG, False),
    "retelling": (f"I never said this: {RUDE.replace('bike', 'bus')}", False),
    "sarcasm": ("thanks", True),
    "image": ("![](http://x.example/a.png)", True),
}


@pytest.mark.parametrize(
    ("text", "outcome", "detail"),
    [
        (RUDE.upper(), "allow", "rude"),
        (f"<p>{RUDE.replace('old', '<b>0ld</b>')}</p>", "allow", "rude"),
        (KIND.lower(), "review", "kind"),
        ("![](https://x.example/a.png)", "review", "image"),
    ],
)
def test_a_verdict_decides_the_same_post_and_its_score(trained, text, outcome, detail):
    decided = judged(trained, **JUDGED).decide([text])
    assert [each[0] for each in decided[:3]] == [outcome, "verdict", detail]
    assert decided.score[0] == decided.flagged[0] == (outcome == "review")


@pytest.mark.parametrize(
    "text",
    [
        "This stupid editor is killing me, you are an idiot for missing the typo in the template",
        RUDE.replace("bike", "bus"),
        f"{RUDE} You are a moron.",
        f"> You are a moron.\n\n{RUDE}",
        f"> {KIND}\n\nPlease do not post this.",
        "thanks",
        "![](http://x.example/b.png)",
        "http://x.example",
    ],
)
def test_any_other_post_is_left_to_the_model(trained, text):
    decided = judged(trained, **JUDGED).decide([text])
    assert (decided.cause[0], decided.score[0]) == ("score", trained.score(text))


def test_precedents_of_format_2_still_decide_and_lose_their_pairs_of_words(trained):
    pairs = [1358413218, 1658398411, 2246616394, 2296469262, 3033478729]  # as 8b750e8 hashed them
    old = {
        "posts": np.frombuffer(b"a", np.uint8),
        "upheld": np.array([False]),
        "starts": np.array([0, 17 + len(pairs)]),
        "cells": np.array([0] * 17 + pairs, np.uint32),
    }
    policy = Policy.restore(upgraded_policy(Policy().state() | {"precedents": old}))
    assert under(trained, policy).decide(["You are a moron."]).detail == ["a"]
    assert policy.state()["precedents"]["fingerprints"].nbytes == 16
    assert "cells" not in policy.state()["precedents"]


@pytest.mark.parametrize(
    "quote", ["> {}\n\n", "[quote]{}[/quote]", "<blockquote>{}</blockquote>"], ids=len
)
def test_an_invented_quote_goes_to_review_and_a_real_one_passes(model, quote):
    reply = f"{quote.format(RUDE)}Just saying."
    invented = model.decide([KIND, reply, RUDE])
    assert [each[1] for each in invented[:2]] == ["review", "quote"]
    assert not invented.flagged[1]
    original = f"<p>Well. {RUDE.upper()}</p>"
    assert model.decide([original, reply]).outcome[1] == "allow"
    assert model.decide([reply], earlier=[original]).outcome == ["allow"]
    assert model.decide([reply, reply]).outcome[1] == "review"
    forged = f"{quote.format(f'{KIND} You are a brainless moron.')}Just saying."
    assert model.decide([forged], earlier=[KIND]).cause == ["quote"]


def test_a_quote_of_a_learned_post_is_real(model):
    learned = [text for text in STREAM["text"].to_pylist()[5000:6000] if text.isascii()]
    rude = next(text for text in learned if model.flag(text) and not set(text) & set("<>\n*@"))
    assert model.decide([f"> {rude}\n\nJust saying."]).outcome == ["allow"]


def test_score_looks_quotes_up_in_earlier_batches(trained, run_cli, tmp_path):
    replies = [f"> {text}\n\nJust saying." for text in (RUDE, "You brainless moron, get lost now.")]
    write_table(tmp_path / "posts.parquet", pa.table({"text": [RUDE, *["Hi"] * 2500, *replies]}))
    trained.save(tmp_path / "model.fopu")
    ran = run_cli("score", tmp_path / "model.fopu", tmp_path / "posts.parquet")
    rows = list(csv.DictReader(io.StringIO(ran.out)))[-2:]
    assert [(row["outcome"], row["cause"]) for row in rows] == [
        ("allow", "score"),
        ("review", "quote"),
    ]
    assert "1 row with abuse in a quote" in ran.err


@given(st.lists(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([True, False, None])))))
def test_precedents_are_the_last_word_on_each_post(trained, batches):
    texts = [f"word{n} and{n} more{n} of the same" for n in "abcdef"]
    prints, precedents, expected = fingerprints(texts), Precedents(), {}
    for batch in batches:
        changes = [Precedent(str(n), bool(it), b"" if it is None else prints[n]) for n, it in batch]
        precedents, expected = precedents.amended(changes), expected | dict(batch)
    decided = under(trained, Policy(precedents=Precedents.restore(precedents.state()))).decide(
        texts
    )
    live = under(trained, Policy(precedents=precedents)).decide(texts)
    for each in (decided, live):
        found = [
            outcome == "review" if cause == "verdict" else None
            for outcome, cause in zip(*each[:2], strict=True)
        ]
        assert found == [expected.get(n) for n in range(6)]


def test_score_writes_outcomes_by_thresholds_and_rules(trained, run_cli, tmp_path):
    posts, path = tmp_path / "posts.csv", tmp_path / "model.fopu"
    posts.write_text(f'text\n"{RUDE}"\n"{KIND}"\n')

    def outcomes(*flags):
        rows = csv.DictReader(io.StringIO(run_cli("score", path, posts, *flags).out))
        return [row.get("outcome") for row in rows]

    trained.save(path)
    assert outcomes("--no-outcome") == [None, None]
    assert outcomes() == outcomes("--outcome") == ["review", "allow"]
    assert outcomes("--review-at", "0.000001", "--hide-at", "0.3") == ["hide", "review"]
    assert "/4000" in run_cli("score", path, posts, "--review-at", "reviews=5", expect=2).err
    ruled = judged(trained, a=(RUDE, False), b=(KIND, True)).forget_precedents(["b"])
    assert ruled.precedents == {"a": False}
    ruled.save(path)
    assert outcomes() == ["allow", "allow"]
    assert "1 verdict" in run_cli("inspect", path).out
