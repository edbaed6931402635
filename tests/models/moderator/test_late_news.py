import copy

import numpy as np
import pandas as pd
import pytest

from fopu import FopuWarning, Moderator, load


def kinds(model):
    return {notice.kind for notice in model.summary().notices}


@pytest.mark.parametrize("lag", [500, 2000])
def test_late_reports_teach_nearly_as_much_as_prompt_ones(past, model, f1, lag):
    late = Moderator()
    for start in range(0, len(past) + lag, 500):
        fresh = past[start : start + 500]
        old = past[max(start - lag, 0) : max(start - lag + 500, 0)]
        late.learn(fresh.text, np.zeros(len(fresh)), ids=fresh.index)
        late.correct(old.text[old.reported == 1], ids=old.index[old.reported == 1])
        if start == 20_000:
            assert late.summary().report_rate == pytest.approx(0.5, abs=0.1)
    assert late.summary().reports == past.reported.sum()
    assert f1(late) > f1(model) - 0.04


def test_each_days_reports_may_come_after_all_its_posts(past, model, f1):
    late = Moderator()
    for start in range(0, len(past), 2000):
        day = past[start : start + 2000]
        late.learn(day.text, np.zeros(len(day))).correct(day.text[day.reported == 1])
    assert f1(late) > f1(model) - 0.05
    assert late.summary().report_rate == pytest.approx(0.5, abs=0.06)


def test_half_of_the_reports_may_come_in_one_bulk(past, future, model, f1):
    is_late = (past.reported == 1) & (np.random.default_rng(0).random(len(past)) < 0.5)
    late = Moderator().learn(past.text, past.reported * ~is_late, ids=past.index)
    assert late.correct(past.text[is_late], ids=past.index[is_late]) == is_late.sum()
    assert f1(late) > f1(model) - 0.03
    summary = late.summary()
    assert summary.report_rate == pytest.approx(0.5, abs=0.06)
    low, high = summary.ranges.precision
    assert low - 0.03 < future.label[late.flag(future.text)].mean() < high + 0.03


def test_with_every_report_in_one_bulk_it_flags_the_worst_and_asks_for_training(past, future):
    late = Moderator().learn(past.text[:10_000], np.zeros(10_000))
    late.correct(past.text[:10_000][past.reported[:10_000] == 1])
    assert "late_reports" in kinds(late)
    flagged, labels = late.assess(future.text[:4000]).flagged, future.label[:4000]
    assert labels[flagged].mean() > 0.6
    assert flagged[labels].mean() > 0.35


def test_the_size_of_the_calls_of_late_news_makes_no_difference(past, future):
    posts = past[:4000]
    is_late = (posts.reported == 1) & (posts.index % 4 > 0)
    model, news = Moderator().learn(posts.text, posts.reported * ~is_late), posts.text[is_late]
    whole, parts = model, copy.deepcopy(model)
    whole.correct(news)
    for start in range(0, len(news), 10):
        parts.correct(news[start : start + 10])
    assert parts.score(future.text[:500]).tolist() == whole.score(future.text[:500]).tolist()


def test_news_adds_a_post_to_a_new_group_and_leaves_it_in_its_own(past, tmp_path):
    posts = past[:2000]
    model = Moderator().learn(posts.text, posts.reported, ids=posts.index, groups=posts.index % 2)
    before = {it.name: (it.rows, it.reports) for it in model.summary().groups}
    news = posts[(posts.reported == 0) & (posts.index % 2 == 1)][:3]
    model.correct(news.text[:2], ids=news.index[:2])
    model.correct(news.text[2:], ids=news.index[2:], groups=["new"])
    model.save(tmp_path / "model.fopu")
    for each in (model, load(tmp_path / "model.fopu")):
        after = {it.name: (it.rows, it.reports) for it in each.summary().groups}
        assert (after["0"], after["new"]) == (before["0"], (1, 1))
        assert after["1"] == (1000, before["1"][1] + 3)
        assert 0 < each.learn(["more"], [False], groups=["new"]).score("hello") < 1


@pytest.mark.parametrize("news", [{"verdicts": [0]}, {"verdicts": [1]}, {"hidden": [True]}])
def test_a_verdict_or_a_hiding_is_no_report(news):
    model = Moderator().learn(["one"], [False])
    assert model.correct(["one"], **news) == 1
    assert model.summary().reports == 0


def test_dismissing_a_brigade_undoes_it(past, future, model, f1):
    targets = past[past.group & ~past.label][::2]
    attacked = Moderator()
    with pytest.warns(FopuWarning, match="look like a brigade"):
        attacked.learn(past.text, past.reported | past.index.isin(targets.index), ids=past.index)
    assert attacked.correct(targets.text, ids=targets.index, verdicts=0) == len(targets)
    assert "brigade" not in kinds(attacked)
    assert f1(attacked) > f1(model) - 0.02
    assert attacked.flag(future.text[future.group & ~future.label]).mean() < 0.05


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
def test_after_a_brigade_is_dismissed_about_as_much_is_flagged_as_without_it(shared_data):
    posts = pd.read_parquet(shared_data / "wiki.parquet").sample(frac=1, random_state=0)
    posts["reported"] = posts.label * (np.random.default_rng(0).random(len(posts)) < 0.5)
    past, unseen = posts[:20_000], posts.text[-5000:]
    calm = Moderator().learn(past.text, past.reported)
    targets = past[calm.assess(past.text).groups.any(axis=1) & (past.label == 0)][:400]
    rest = past.drop(index=targets.index)
    raid = pd.concat([rest[-3000:], targets.assign(reported=1)]).sample(frac=1, random_state=0)
    stream = pd.concat([rest[:-3000], raid])
    attacked = Moderator().learn(stream.text, stream.reported)
    attacked.correct(targets.text, verdicts=0)
    assert attacked.flag(unseen).mean() == pytest.approx(calm.flag(unseen).mean(), rel=0.25)


def test_news_corrects_once(model):
    model, text = copy.deepcopy(model), "a zorblax of a post"
    before = model.learn([text], [False]).score(text)
    assert model.correct([text, text, "never learned"]) == 1
    after = model.score(text)
    assert model.correct([text]) == 0
    assert model.score(text) == after > before
    assert [model.correct([text], verdicts=[0]) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(("ids", "first"), [(["a", "b"], ["a"]), (None, None)])
def test_a_report_and_its_verdict_fall_on_one_of_two_posts_with_the_same_text(ids, first):
    model = Moderator().learn(["same", "same"], [False, False], ids=ids)
    for _ in range(2):
        model.correct(["same"], ids=first)
        model.correct(["same"], ids=first, verdicts=[1])
    summary = model.summary()
    assert (summary.rows, summary.reports, summary.verdicts) == (2, 1, 1)


def test_an_id_tells_apart_posts_with_the_same_text():
    model = Moderator().learn(["same", "same"], [True, False], ids=[1, 2])
    assert [model.correct(["same"], ids=[each]) for each in (1, 3, 2, 2)] == [0, 0, 1, 0]
