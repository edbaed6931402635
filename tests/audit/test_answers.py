"""The verdict on each question, and the sentences that tell it."""

import re

import numpy as np
import pytest

import fopu

RANGE = r"\([-+\d.]+ to [-+\d.]+\)"


def kinds(audit):
    return [notice.kind for notice in audit.notices]


def test_the_headline_names_the_group_that_fares_worse_and_not_its_mirror(world):
    found = world(shift=1.5).audit()
    assert found.worst_first == ["in", "out"]
    assert re.fullmatch(rf"Posts in “in” clearly fare worse: harmless .* {RANGE}\.", found.headline)
    assert found.summary[0] == (
        "False flags: clearly more frequent for “in”; clearly less frequent for “out”."
    )


def test_false_flags_and_missed_abuse_get_a_verdict_each(world):
    rows = world(8000)
    rows.scores[rows.member & rows.label] *= 0.6
    answers = rows.audit(labels=rows.label).groups["in"].answers
    assert (answers["false_flags"].verdict, answers["missed_abuse"].verdict) == ("no gap", "gap")
    assert float(answers["missed_abuse"].gap) == pytest.approx(-rows.true_gap("tpr"))


def test_a_pass_is_given_only_when_every_question_is_settled(world):
    rows = world(40_000)
    assert rows.audit(labels=rows.label).headline.startswith("No group differs")
    found = world(4000).audit()
    assert found.headline.startswith("Cannot tell")
    assert "no gap" not in " ".join([found.headline, *found.summary]).lower()
    assert found.next_step
    assert all(answer.next_step for answer in found.groups["in"].answers.values())


def test_the_reviews_that_it_asks_for_settle_what_it_promised(world):
    kept = []
    for seed in range(3):
        rows = world(20_000, seed, group_rate=0.35)
        before = rows.audit()
        assert ("in", "false_flags") in before.promised
        assert 10 <= before.groups["in"].answers["false_flags"].reviews_needed <= 500
        after = rows.reviewed(before.reviews_needed)
        answers = (after.groups[name].answers[question] for name, question in before.promised)
        kept += [answer.verdict != "cannot tell" for answer in answers]
    assert np.mean(kept) >= 0.8
    assert "can be wider than it was before the review" in after.basis


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
@pytest.mark.parametrize("unlabelled", [1, 7, 45, 600])
def test_it_never_asks_for_more_reviews_than_there_are_posts(world, unlabelled):
    rows = world(1200, shift=1)
    labels = np.where(np.arange(1200) < unlabelled, np.nan, rows.label)
    found = rows.audit(labels=labels, review_chances=np.ones(1200), tolerance=0.1)
    asked = [it.reviews_needed for group in found.groups.values() for it in group.answers.values()]
    assert max(it or 0 for it in [*asked, found.reviews_needed]) <= unlabelled


def test_with_every_post_reviewed_the_answer_is_exact_and_apart_from_new_posts():
    member, row = np.arange(1000) < 50, np.arange(1000)
    label = row % 5 == 0
    flagged = label | np.isin(row, [1, 2, 3, 4]) | (row % 50 == 49) & ~member
    found = fopu.audit(scores=flagged, labels=label, groups=np.where(member, "in", None))
    answer = found.groups["in"].answers["false_flags"]
    assert answer.gap.values() == (4 / 40 - 19 / 760,) * 3
    assert (answer.verdict, answer.verdict_here) == ("cannot tell", "gap")
    assert answer.verdict_range.low < 0
    assert found.headline == (
        "Among those audited, posts in “in” fare worse: harmless ones are flagged more often "
        "than elsewhere, by 7.5 points (exact). They are too few to say that of new ones."
    )
    assert (found.reviews_needed, found.next_step[:16]) == (None, "Audit more posts")


def test_reviewing_the_last_post_takes_no_verdict_away(world):
    rows = world(8000)
    for labels in (np.r_[np.nan, rows.label[1:]], rows.label):
        found = rows.audit(labels=labels, review_chances=np.ones(8000), tolerance=0.03)
        assert found.groups["in"].answers["false_flags"].verdict == "no gap"


@pytest.mark.parametrize("labelled", [False, True])
def test_a_group_of_one_post_comes_last(world, labelled):
    rows = world(40_000)
    groups = rows.side.astype(object)
    groups[np.argmax(~rows.label & (rows.scores > 0.5))] = "alone"
    found = rows.audit(groups=groups, labels=rows.label if labelled else None)
    assert found.worst_first[-1] == "alone"
    assert "alone" not in found.headline


def test_where_no_review_can_help_it_asks_for_more_reports(world):
    rows = world(1500)
    answer = rows.audit(labels=rows.label).groups["in"].answers["missed_abuse"]
    assert (answer.verdict, answer.reviews_needed) == ("cannot tell", None)
    assert f"({answer.reports_needed:,} more reports)" in answer.next_step


def test_a_model_that_is_blind_to_a_group_is_headed_so(world):
    rows, rng = world(15_000), np.random.default_rng(1)
    rows.scores[rows.member] = rng.choice(rows.scores[~rows.label], rows.member.sum())
    with pytest.warns(fopu.FopuWarning, match="may not understand"):
        found = rows.audit()
    assert re.match(rf"Posts in “in” look worst: only \d\.\d% {RANGE} of the", found.headline)
    assert kinds(found) == ["blind spot"]
    gap = found.groups["in"].gaps["tpr"]
    assert gap.low <= rows.true_gap("tpr") <= gap.high
    after = rows.reviewed(100)
    assert after.headline.startswith("Posts in “in” clearly fare worse: abusive ones are missed")


def test_two_halves_get_one_verdict_and_more_abuse_is_no_brigade():
    rng = np.random.default_rng(0)
    right = rng.random(10_000) < 0.5
    label = rng.random(10_000) < np.where(right, 0.7, 0.35)
    found = fopu.audit(
        scores=rng.normal(1.3 * label + 0.6 * right),
        threshold=1,
        reported=label & (rng.random(10_000) < 0.5),
        groups=np.where(right, "right", "left"),
    )
    assert not {"brigade", "blind spot"} & set(kinds(found))
    one, other = found.groups.values()
    assert one.verdict == other.verdict
    for question, answer in one.answers.items():
        assert answer.verdict == other.answers[question].verdict
        assert float(answer.gap) == pytest.approx(-float(other.answers[question].gap))
        assert "only loosely" in answer.caveat


@pytest.mark.parametrize("reports", [0, 4])
def test_a_group_with_hardly_a_report_gets_no_figure_for_its_missed_abuse(world, reports):
    rows = world(8000)
    members = [*np.flatnonzero(rows.reported)[:reports], *np.flatnonzero(rows.scores < 0.3)[:600]]
    members = [row for at, row in enumerate(members) if at < reports or not rows.reported[row]]
    found = rows.audit(groups=np.where(np.isin(np.arange(8000), members), "quiet", None))
    false_flags, missed = found.groups["quiet"].answers.values()
    assert (missed.verdict, missed.rate.estimate, missed.gap.estimate) == (
        "cannot tell",
        None,
        None,
    )
    assert missed.reason == f"It has {reports} reports, too few to judge by."
    assert false_flags.verdict == "no gap"
    assert re.match(r"False flags: within \d points", found.summary[0])
