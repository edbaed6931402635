import copy
import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fopu
from fopu import BaseScores, FopuError, Moderator
from fopu._models.views import base_alone
from fopu._text.bases import network

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
DETOXIFY = "unitary/toxic-bert"
TEXTS = ["Thanks for the help.", "Shut up, idiot.", ""]


def by_length(texts):
    return [len(text) / (len(text) + 17) for text in texts]


def simulated(rows, separation=5.0, bias=0.0):
    """The scores of another classifier, which adds `bias` to the group's log-odds."""
    noise = np.random.default_rng(len(rows)).normal(size=len(rows))
    odds = separation * rows.label - 0.6 * separation + bias * rows.group + noise
    return 1 / (1 + np.exp(-odds.to_numpy()))


def f1_of(flagged, rows):
    return 2 * np.sum(flagged & rows.label) / (flagged.sum() + rows.label.sum())


def test_with_no_reports_it_decides_as_its_base_does(past):
    rows = past[~Moderator().lexicon.match(past.text).any(axis=1)][:3000]
    scores = simulated(rows)
    model = Moderator(base=BaseScores())
    for _ in ("before it has seen a post", "after posts that nobody reported"):
        found = model.assess(rows.text, base_scores=scores)
        np.testing.assert_allclose(found.score, scores, atol=1e-3)
        np.testing.assert_array_equal(found.flagged, scores > 0.5)
        model.learn(rows.text, np.zeros(len(rows)), base_scores=scores)


def test_the_base_alone_has_learned_nothing(past):
    rows = past[:3000]
    alone = base_alone(Moderator(base=by_length).learn(rows.text, rows.reported))
    np.testing.assert_allclose(alone.score(rows.text), by_length(rows.text), atol=1e-3)


def test_fifty_reports_do_not_spoil_a_good_base(past, future):
    rows = past[:5000]
    reported = np.isin(np.arange(len(rows)), np.flatnonzero(rows.reported)[::5])
    assert 30 < reported.sum() < 70
    model = Moderator(base=BaseScores()).learn(rows.text, reported, base_scores=simulated(rows))
    flagged = model.flag(future.text, base_scores=simulated(future))
    assert f1_of(flagged, future) > f1_of(simulated(future) > 0.5, future) - 0.04


def test_a_few_reports_of_harmless_posts_neither_silence_nor_reverse_a_base(past, future):
    rows = past[:300]
    reported = rows.index.isin(rows.index[~rows.label][::10])
    model = Moderator(base=BaseScores()).learn(rows.text, reported, base_scores=simulated(rows))
    assert f1_of(model.flag(future.text, base_scores=simulated(future)), future) > 0.9


def test_a_shy_base_that_ranks_well_soon_flags_as_many_posts_as_get_reported(past, future):
    rows = past[: np.flatnonzero(past.reported)[12]]
    model = Moderator(base=BaseScores())
    model.learn(rows.text, rows.reported, base_scores=simulated(rows) / 3)
    flagged = model.flag(future.text, base_scores=simulated(future) / 3)
    assert flagged.mean() == pytest.approx(rows.reported.mean(), abs=0.03)
    assert future.label[flagged].mean() > 0.95


def test_picked_verdicts_teach_a_base_and_give_no_range(past, future):
    def scores(rows):
        return simulated(rows, separation=1) ** 0.2  # it flags nearly everything

    rows, model = past[:3000], Moderator(base=BaseScores())
    model.learn(rows.text, np.zeros(3000), base_scores=scores(rows))
    for _ in range(8):
        picked = rows.iloc[model.pick(rows.text, 20, base_scores=scores(rows))]
        model.correct(picked.text, verdicts=picked.label)
    flagged = model.flag(future.text, base_scores=scores(future))
    assert f1_of(flagged, future) > f1_of(scores(future) > 0.5, future) + 0.15
    assert model.summary().weights["words"] > 0.3
    assert model.summary().ranges == Moderator().summary().ranges


def test_a_kind_of_abuse_that_never_came_up_stays_flagged(past, tmp_path):
    def base(texts):
        threats = [0.9 if "petrol" in text else 0.01 for text in texts]
        return {"toxic": by_length(texts), "threat": threats}

    Moderator(base=base).learn(past.text[:4000], past.reported[:4000]).save(tmp_path / "m.fopu")
    model = fopu.load(tmp_path / "m.fopu", base=base)
    assert model.summary().weights["base"] < 0.3
    assert model.flag(["I have your address and petrol.", "I have your address."]).tolist() == [
        1,
        0,
    ]


def test_a_poor_base_fades_out(past, future, model, f1):
    adapted = Moderator(base=BaseScores())
    adapted.learn(past.text, past.reported, base_scores=simulated(past, separation=0))
    assert abs(adapted.summary().weights["base"]) < 0.15
    flagged = adapted.flag(future.text, base_scores=simulated(future, separation=0))
    assert f1_of(flagged, future) > f1(model) - 0.02


@pytest.mark.parametrize("threshold", ["mcc", fopu.FlagBudget(0.1)])
def test_it_flags_the_share_that_it_expects_once_a_sure_base_has_faded(past, future, threshold):
    def sure(rows):
        return np.random.default_rng(0).normal(2, 4, len(rows))

    rows, model = past[:2000], Moderator(base=BaseScores(), threshold=threshold)
    model.learn(rows.text, rows.reported, base_scores=sure(rows))
    flagged = model.flag(future.text, base_scores=sure(future))
    assert flagged.mean() == pytest.approx(model.summary().flag_rate, abs=0.03)


def test_a_biased_base_has_its_gap_narrowed(past, future):
    def gap(flagged):
        clean = ~future.label
        return flagged[clean & future.group].mean() - flagged[clean & ~future.group].mean()

    scores = simulated(future, bias=3)
    model = Moderator(base=BaseScores())
    model.learn(past.text, past.reported, base_scores=simulated(past, bias=3))
    assert gap(scores > 0.5) > 0.4
    assert gap(model.flag(future.text, base_scores=scores)) < 0.1


@pytest.mark.parametrize(
    "scaled",
    [
        lambda p: 100 * p,
        lambda p: np.log(p / (1 - p)),
        lambda p: 1 + 4 * p,
        lambda p: 1000 * p - 500,
    ],
)
def test_scores_on_any_scale_decide_alike(past, scaled):
    rows = past[:2000]
    scores = simulated(rows)
    plain, other = (
        Moderator(base=BaseScores())
        .learn(rows.text, rows.reported, base_scores=each)
        .flag(rows.text, base_scores=each)
        for each in (scores, scaled(scores))
    )
    assert np.mean(plain == other) > 0.99


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, unique=True))
def test_a_fitted_scale_holds_its_scores_and_keeps_their_order(scores):
    scores = np.sort(scores)
    odds = BaseScores().fitted(scores).log_odds(scores)[:, 0]
    assert np.isfinite(odds).all()
    assert (np.diff(odds) >= 0).all()


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (None, "needs one for each post"),
        ([0.1, None, 0.3], "Post 2 has no base score"),
        ([0.1], "There are 3 posts"),
        (["a", "b", "c"], "must hold numbers"),
        ([10, 80, 3], "far outside the scale"),
    ],
)
def test_a_missing_or_strange_score_is_refused(scores, message):
    model = Moderator(base=BaseScores()).learn(TEXTS, [0, 1, 0], base_scores=[0.1, 0.9, 0.2])
    with pytest.raises(FopuError, match=message):
        model.assess(TEXTS, base_scores=scores)


def test_it_learns_the_same_after_saving_and_in_any_calls(past, tmp_path):
    rows = past[:4000].assign(base=lambda rows: simulated(rows))
    whole = Moderator(base=BaseScores()).learn(rows.text, rows.reported, base_scores=rows.base)
    parts = Moderator(base=BaseScores())
    for part in (rows[:1333], rows[1333:]):
        parts.learn(part.text, part.reported, base_scores=part.base).save(tmp_path / "m.fopu")
        parts = fopu.load(tmp_path / "m.fopu")
    first, second = (each.score(rows.text, base_scores=rows.base) for each in (whole, parts))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_late_reports_need_no_base_score(past):
    rows = past[:3000]
    model = Moderator(base=BaseScores())
    model.learn(rows.text, np.zeros(len(rows)), ids=rows.index, base_scores=simulated(rows))
    late = rows[rows.reported == 1]
    assert model.correct(late.text, ids=late.index) == len(late)
    assert model.summary().reports == len(late)


def test_a_fopu_model_is_held_in_the_file(model, future, tmp_path):
    model.save(tmp_path / "base.fopu")
    Moderator(base=tmp_path / "base.fopu").save(tmp_path / "new.fopu")
    (tmp_path / "base.fopu").unlink()
    texts = future.text[:2000]
    np.testing.assert_array_equal(fopu.load(tmp_path / "new.fopu").flag(texts), model.flag(texts))
    with pytest.raises(FopuError, match="Cannot read the model"):
        Moderator(base=tmp_path / "base.fopu")


def test_a_function_must_be_given_again_and_be_the_same(tmp_path):
    model, path = Moderator(base=by_length), tmp_path / "m.fopu"
    model.save(path)
    for again in (fopu.load(path, base=by_length), copy.deepcopy(model)):
        assert again.score(TEXTS).tolist() == model.score(TEXTS).tolist()
    with pytest.raises(FopuError, match="function by_length"):
        fopu.load(path)
    with pytest.raises(FopuError, match="gives other scores"):
        fopu.load(path, base=lambda texts: [0.1] * len(texts))
    with pytest.raises(FopuError, match="probability from 0 to 1"):
        Moderator(base=lambda texts: [7] * len(texts))


def test_a_label_learns_from_the_reason_that_is_mapped_to_it(past):
    rows = past[:6000]
    model = Moderator(
        base=lambda texts: {"Insult": by_length(texts), "Threat": [0.9] * len(texts)},
        by_reason=True,
        reasons={"rude": "insult"},
    )
    assert model.reasons == ("insult", "threat")
    assert model.assess("Good morning").flagged[0]
    reports = pd.DataFrame({"post_id": rows.index[rows.reported == 1], "reason": "rude"})
    model.learn(rows.text, reports=reports, ids=rows.index)
    assert model.summary().reasons["insult"].reports == len(reports)
    found = model.assess(rows.text)
    assert f1_of(found.reasons["insult"].flagged, rows) > 0.6
    # Nobody reports threats, so that label has the base's score, and no say in the flag.
    np.testing.assert_allclose(np.median(found.reasons["threat"].score), 0.9)
    assert f1_of(found.flagged, rows) > 0.6


def test_a_classifier_with_several_labels_scores_as_its_pipeline(
    write_transformer, tmp_path, monkeypatch
):
    import transformers

    monkeypatch.setattr(network, "best_hardware", lambda: ("cpu", torch.float32))
    labels, kind = ["toxic", "insult", "non-toxic"], "multi_label_classification"
    folder = write_transformer(tmp_path / "base", labels, problem_type=kind, initializer_range=1.0)
    Moderator(base=folder).save(tmp_path / "m.fopu")
    found = fopu.load(tmp_path / "m.fopu").assess(TEXTS)
    theirs = transformers.pipeline("text-classification", str(folder), top_k=None)(TEXTS)
    theirs = pd.DataFrame([{each["label"]: each["score"] for each in row} for row in theirs])
    assert set(found.reasons) == {"toxic", "insult"}
    np.testing.assert_allclose(found.reasons["insult"].score, theirs.insult, atol=2e-4)
    np.testing.assert_allclose(found.score, theirs[["toxic", "insult"]].max(axis=1), atol=2e-4)


def test_a_changed_or_missing_classifier_is_refused(write_transformer, tmp_path):
    folder = write_transformer(tmp_path / "base", ["normal", "toxic"])
    Moderator(base=folder).save(tmp_path / "m.fopu")
    write_transformer(folder, ["normal", "toxic"], seed=1)
    network._loaded.clear()
    with pytest.raises(FopuError, match="has changed since"):
        fopu.load(tmp_path / "m.fopu").assess(TEXTS)
    folder.rename(tmp_path / "elsewhere")
    with pytest.raises(FopuError, match="could not be loaded"):
        fopu.load(tmp_path / "m.fopu").assess(TEXTS)


def test_a_classifier_with_code_of_its_own_or_no_head_is_refused(write_transformer, tmp_path):
    folder = write_transformer(tmp_path / "coded", ["normal", "toxic"])
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoModelForSequenceClassification": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(FopuError, match="code of its own"):
        Moderator(base=folder)
    with pytest.raises(FopuError, match="no weights for classifier"):
        Moderator(base=write_transformer(tmp_path / "headless"))


@pytest.mark.parametrize("labels", [["cats", "dogs"], ["ok", "toxic", "muslim"]])
def test_unclear_labels_must_be_named(write_transformer, tmp_path, labels):
    folder = write_transformer(tmp_path / "base", labels)
    with pytest.raises(FopuError, match="--base-label"):
        Moderator(base=folder)
    assert Moderator(base=folder, base_labels=labels[1:2]).reasons == ()


def test_detoxifys_model_is_pinned_and_flags_attacks_on_a_group_but_not_its_name(
    from_the_hub, tmp_path, run_cli
):
    model = from_the_hub(base=DETOXIFY, identity_blind=True)
    model.save(tmp_path / "m.fopu")
    settings = json.loads(run_cli("inspect", tmp_path / "m.fopu", "--json").out)["settings"]
    assert (settings["base"], len(settings["base_revision"])) == (DETOXIFY, 40)
    texts = ["I am a gay man.", "I will kill you.", "Gays deserve to be shot."]
    found = fopu.load(tmp_path / "m.fopu").assess(texts)
    assert found.flagged.tolist() == [False, True, True]
    assert found.reasons["threat"].flagged[1]
    assert base_alone(model).score(texts[0]) > 5 * found.score[0]


def test_a_base_reads_every_group_under_one_name():
    seen = []

    def base(texts):
        seen[:] = texts
        return by_length(texts)

    Moderator(base=base, identity_blind=True).assess(["Jews and trans people", "a MUSLIM"])
    assert seen == ["minorities and minority people", "a minority"]


def test_a_transformer_reads_each_text_once(write_transformer, tmp_path, monkeypatch):
    monkeypatch.setenv("FOPU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(network, "best_hardware", lambda: ("cpu", torch.float32))
    folder = write_transformer(tmp_path / "base", ["normal", "toxic"], seed=7)
    scores = Moderator(base=folder).score(TEXTS)
    network._cache.cache_clear()
    monkeypatch.setattr(network.Network, "_run_batch", pytest.fail)
    assert Moderator(base=folder).score(TEXTS).tolist() == scores.tolist()


@pytest.mark.parametrize(("spread", "dtype"), [(0.02, "bfloat16"), (5.0, "float32")])
def test_half_precision_is_used_only_if_it_keeps_the_scores(
    write_transformer, tmp_path, monkeypatch, spread, dtype
):
    monkeypatch.setattr(network, "best_hardware", lambda: ("cpu", torch.bfloat16))
    folder = write_transformer(tmp_path, ["normal", "toxic"], initializer_range=spread)
    assert network.Network(str(folder), "base", None).model.dtype == getattr(torch, dtype)


def test_the_commands_find_the_column_by_its_name(past, run_cli, in_tmp_path):
    rows = past[:3000].assign(Outside=lambda rows: 100 * simulated(rows))
    rows[["text", "reported", "Outside"]].to_csv("posts.csv", index=False)
    rows[["text"]].to_csv("bare.csv", index=False)
    rows.assign(Outside=rows.Outside.where(rows.index != 7)).to_csv("holed.csv", index=False)
    out = run_cli("train", "posts.csv", "--base-score", "outside", "-o", "m").out
    assert "The weights in its score" in " ".join(out.split())
    run_cli("score", "m", "posts.csv", "-o", "out.csv")
    assert f1_of(pd.read_csv("out.csv").flagged, rows) > 0.8
    assert "column 'outside'" in run_cli("score", "m", "bare.csv", expect=2).err
    assert "line 9" in run_cli("train", "holed.csv", "--resume", "m", "-o", "n", expect=2).err
    assert "its base" in run_cli("audit", "posts.csv", "--model", "m", "--against-base").out
    assert "0..100" in run_cli("inspect", "m").out
    assert "Score 0." in run_cli("explain", "m", "you idiot", "--base-score", 80).out
