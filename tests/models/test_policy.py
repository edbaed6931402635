"""Thresholds, terms and precedents, in Python and in `fopu score`."""

import copy
import csv
import io
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FlagBudget, FopuError, Moderator, PrecisionTarget, ReviewBudget
from fopu._cli.demo.stream import synthetic_stream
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
    model.set_thresholds(hide=PrecisionTarget(0.95))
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
    outcome, _, detail, found = model.decide(TEXTS)
    assert ((outcome == "hide") == (found.reasons["rude"].score > 0.2)).all()
    assert set(detail[found.flagged]) == {"rude"}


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


@pytest.mark.parametrize(
    ("text", "outcome", "cause"),
    [
        (RUDE.upper(), "allow", "verdict"),
        (f"<p>{RUDE} Thanks.</p>", "allow", "verdict"),
        (f"{RUDE} You are a moron.", "review", "score"),
        ("Shut up, you witless buffoon.", "review", "score"),
        (KIND.replace("Tuesday", "Friday"), "review", "verdict"),
        (f"> {KIND}\n\nPlease do not post this.", "allow", "score"),
    ],
)
def test_a_verdict_decides_near_copies_and_carries_nothing_past(trained, text, outcome, cause):
    decided = judged(trained, rude=(RUDE, False), kind=(KIND, True)).decide([text])
    assert (decided.outcome[0], decided.cause[0]) == (outcome, cause)


@given(st.lists(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([True, False, None])))))
def test_precedents_are_the_last_word_on_each_post(trained, batches):
    texts = [f"word{n} and{n} more{n}" for n in "abcdef"]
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


def test_score_writes_outcomes_when_asked_or_when_the_model_has_rules(trained, run_cli, tmp_path):
    posts, path = tmp_path / "posts.csv", tmp_path / "model.fopu"
    posts.write_text(f'text\n"{RUDE}"\n"{KIND}"\n')

    def outcomes(*flags):
        rows = csv.DictReader(io.StringIO(run_cli("score", path, posts, *flags).out))
        return [row.get("outcome") for row in rows]

    trained.save(path)
    assert outcomes() == [None, None]
    assert outcomes("--outcome") == ["review", "allow"]
    assert outcomes("--review-at", "0.000001", "--hide-at", "0.3") == ["hide", "review"]
    assert "/4000" in run_cli("score", path, posts, "--review-at", "reviews=5", expect=2).err
    ruled = judged(trained, a=(RUDE, False), b=(KIND, True)).forget_precedents(["b"])
    assert ruled.precedents == {"a": False}
    ruled.save(path)
    assert outcomes() == ["allow", "allow"]
    assert "1 verdict" in run_cli("inspect", path).out
