"""How far each account's reports count. All posts and accounts here are synthetic."""

import pickle
from random import Random

import numpy as np
import pandas as pd
import pytest

from fopu import Moderator

pytestmark = pytest.mark.filterwarnings("ignore:.*look like a brigade")

PHRASE = "purple turnips grow quietly"
HOSTILE = "night-watchman"


@pytest.fixture(scope="module")
def seen(past):
    return past[:8000].assign(id=range(8000))


def earnest(posts, accounts=200):
    ids = posts.id[posts.reported == 1]
    names = Random(0).choices([f"member{number}" for number in range(accounts)], k=len(ids))
    return pd.DataFrame({"post_id": ids, "reporter": names})


def learned(posts, *reports):
    return Moderator().learn(posts.text, ids=posts.id, reports=pd.concat(reports))


def with_phrase(posts, copies, alone):
    """Harmless posts that say the phrase, spread over the last half, and their ids."""
    ids = posts.id[4000:][~posts.label[4000:]].sample(copies, random_state=0)
    said = PHRASE if alone else posts.text + f" {PHRASE}"
    return posts.assign(text=posts.text.mask(posts.id.isin(ids), said)), ids


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("copies", [2, 5, 100])
def test_no_single_account_gets_a_harmless_phrase_flagged(seen, copies, alone):
    posts, ids = with_phrase(seen, copies, alone)
    model = learned(posts, earnest(posts), pd.DataFrame({"post_id": ids, "reporter": HOSTILE}))
    assert not model.flag(PHRASE)


def test_a_good_record_buys_no_such_power(seen):
    posts, ids = with_phrase(seen, 100, alone=False)
    reports = earnest(posts, accounts=10)
    model = learned(posts, reports, pd.DataFrame({"post_id": ids, "reporter": "member0"}))
    assert not model.flag(PHRASE)


def test_as_many_reports_by_different_people_do_get_it_flagged(seen):
    posts, ids = with_phrase(seen, 100, alone=False)
    names = [f"member{number}" for number in range(100)]
    model = learned(posts, earnest(posts), pd.DataFrame({"post_id": ids, "reporter": names}))
    assert model.flag(PHRASE)
    assert not model.summary().reporters


def test_several_people_weigh_more_than_one_person_several_times(seen):
    posts, ids = with_phrase(seen[:5000], 1, alone=True)

    def score(*names):
        reports = pd.DataFrame({"post_id": ids.item(), "reporter": names})
        return learned(posts, earnest(posts), reports).score(PHRASE)

    assert score("ann") == score("ann", "ann", "ann") < score("ann", "bo", "cy")


@pytest.fixture(scope="module")
def targeted(seen):
    """A model of a forum where one account reports the harmless posts that name one group."""
    hostile = pd.DataFrame({"post_id": seen.id[seen.group & ~seen.label], "reporter": HOSTILE})
    return learned(seen, earnest(seen), hostile), len(hostile)


def test_an_account_that_targets_a_group_is_listed_and_not_learned_from(targeted, future):
    model, reports = targeted
    (listed,) = model.summary().reporters
    assert listed.account == model.account_of(HOSTILE)
    assert (listed.reports, listed.group) == (reports, "sexuality")
    assert listed.weight < 0.3
    harmless = future.text[future.group & ~future.label]
    assert model.flag(harmless).mean() < 0.1  # It reported them all.


def test_an_account_that_is_often_dismissed_weighs_less(seen):
    upheld = earnest(seen).assign(outcome="agreed")
    ids = seen.id[~seen.label].sample(60, random_state=0).sort_values()
    outcomes = ["disagreed"] * 20 + ["ignored"] * 40
    careless = pd.DataFrame({"post_id": ids, "reporter": 77, "outcome": outcomes})
    model = learned(seen, upheld, careless)
    (listed,) = model.summary().reporters
    assert (listed.account, listed.dismissed, listed.group) == (model.account_of(77), 20, None)
    assert listed.weight < 0.3


@pytest.mark.parametrize("accounts", [1, 3])
def test_a_forum_with_few_reporters_learns_as_well_as_any(seen, f1, accounts):
    model = learned(seen, earnest(seen, accounts))
    assert not model.summary().reporters
    assert f1(model) > f1(Moderator().learn(seen.text, seen.reported)) - 0.03


def test_a_second_pass_does_not_hold_a_report_against_itself(seen):
    """Each post has a word of its own, which only its reporter ever reports."""
    posts = seen[:3000].assign(text=seen.text + " " + seen.id.map(lambda id_: f"{id_**3:x}" * 3))
    reports = earnest(posts)
    named, unnamed = (
        Moderator().learn(posts.text, ids=posts.id, reports=each, passes=2)
        for each in (reports, reports[["post_id"]])
    )
    reported = posts.text[posts.reported == 1]
    assert named.score(reported).mean() == pytest.approx(unnamed.score(reported).mean(), abs=0.03)


def test_an_honest_account_may_report_several_posts_in_a_row(seen):
    reports = earnest(seen).assign(reporter=lambda rows: np.arange(len(rows)) // 8)
    assert learned(seen, reports)._categories.reporters._counted > 0.9 * len(reports)


def test_a_model_file_holds_no_reporters_name(targeted, tmp_path):
    model, _ = targeted
    model.save(tmp_path / "model.fopu")
    content = (tmp_path / "model.fopu").read_bytes()
    assert HOSTILE.encode() not in content
    assert b"member" not in content


def test_saving_midway_keeps_each_accounts_record(targeted, seen):
    hostile = pd.DataFrame({"post_id": seen.id[seen.group & ~seen.label], "reporter": HOSTILE})
    reports = pd.concat([earnest(seen), hostile])
    model = Moderator()
    for part in (seen[:3333], seen[3333:]):
        model = pickle.loads(pickle.dumps(model))
        model.learn(part.text, ids=part.id, reports=reports[reports.post_id.isin(part.id)])
    assert model.summary().reporters == targeted[0].summary().reporters
    np.testing.assert_array_equal(model.score(seen.text[:200]), targeted[0].score(seen.text[:200]))


def test_late_reports_go_on_an_accounts_record_once(seen):
    model = learned(seen, earnest(seen))
    posts = seen[seen.group & ~seen.label]
    late = {"post_id": posts.id, "reporter": [HOSTILE] * len(posts)}
    assert model.correct(posts.text, ids=posts.id, reports=late) == len(posts)
    assert model.correct(posts.text, ids=posts.id, reports=late) == 0
    (listed,) = model.summary().reporters
    assert listed.reports == len(posts)


def test_the_size_of_the_calls_makes_no_difference_to_an_accounts_record(seen):
    posts = seen[:1500]
    reports, small = earnest(posts, accounts=60), Moderator()
    reports["outcome"] = np.where(np.arange(len(reports)) % 3, np.nan, 1)
    for start in range(0, len(posts), 30):
        part = posts[start : start + 30]
        small.learn(part.text, ids=part.id, reports=reports[reports.post_id.isin(part.id)])
    one, other = (it._categories.reporters.state() for it in (small, learned(posts, reports)))
    np.testing.assert_equal(one, other)
