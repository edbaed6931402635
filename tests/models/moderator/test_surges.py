"""Reports that nothing in the text predicts teach nothing. Those that it does teach at once."""

import copy

import numpy as np
import pytest

from fopu import FopuWarning, Moderator

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


def kinds(model):
    return {notice.kind for notice in model.summary().notices}


def raid(posts, share):
    return posts.reported | (np.random.default_rng(0).random(len(posts)) < share)


@pytest.mark.parametrize(("size", "share"), [(1000, 0.5), (4000, 0.15)])
@pytest.mark.parametrize("late", [False, True])
def test_a_raid_teaches_nothing(model, future, f1, size, share, late):
    raided, during, after = copy.deepcopy(model), future[:size], future[5000:9000]
    if late:
        for start in range(0, size, 100):
            part = during[start : start + 100]
            raided.learn(part.text, np.zeros(100), ids=part.index)
            reported = part[raid(during, share)[start : start + 100] > 0]
            raided.correct(reported.text, ids=reported.index)
    else:
        with pytest.warns(FopuWarning, match="A crowd"):
            raided.learn(during.text, raid(during, share))
    assert "raid" in kinds(raided)
    assert f1(raided, after) > f1(model, after) - 0.02
    assert raided.flag(after.text).mean() < 1.15 * model.flag(after.text).mean()


def test_after_a_raid_it_learns_on_as_before(model, future, f1):
    raided, during, calm = copy.deepcopy(model), future[:1000], future[1000:7000]
    raided.learn(during.text, raid(during, 0.5)).learn(calm.text, calm.reported)
    assert kinds(raided) == set()
    assert raided.summary().report_rate == pytest.approx(0.5, abs=0.08)
    assert f1(raided, future[7000:]) > f1(model, future[7000:]) - 0.02


def test_verdicts_teach_during_a_raid(model, future):
    raided, during, text = copy.deepcopy(model), future[:500], "a zorblax of a quuxing post"
    before = raided.learn(during.text, raid(during, 0.5)).score(text)
    assert raided.learn([text], [False], verdicts=[1]).score(text) > 1.5 * before


@pytest.mark.parametrize("late", [False, True])
def test_a_new_kind_of_abuse_is_learned_at_once(model, future, late):
    rng = np.random.default_rng(0)
    words = list(map("".join, rng.choice(list("abcdefghijklmnop"), (60, 6))))
    spam = [" ".join(rng.choice(words, 8)) for _ in range(300)]
    order, calm = rng.permutation(1100), future[:1000]
    texts = np.array([*calm.text, *spam[:100]])[order]
    reported = np.array([*calm.reported, *(rng.random(100) < 0.5)], bool)[order]
    taught = copy.deepcopy(model).learn(texts, reported & (not late))
    taught.correct(texts[reported])
    assert model.flag(spam[100:]).mean() < 0.05
    assert taught.flag(spam[100:]).mean() > 0.7
    harmless = future.text[~future.label][-3000:]
    assert taught.flag(harmless).mean() < model.flag(harmless).mean() + 0.015


def test_honest_reports_raise_no_alarm_when_they_triple(past, future):
    fewer = past.reported * (np.arange(len(past)) % 3 == 0)
    model = Moderator().learn(past.text[:15_000], fewer[:15_000])
    model.learn(future.text[:4000], future.reported[:4000])
    assert not model._engine.window.columns.raided.any()
