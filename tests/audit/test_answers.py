"""The verdict on each question, and the sentences that tell it."""

import re

import numpy as np
import pytest

import fopu
from fopu._audit.reviewing.plan import choose_reviews
from fopu._core.window.records import Records

RANGE = r"\([-+\d.]+ to [-+\d.]+\)"


def kinds(audit):
    return [notice.kind for notice in audit.notices]


def after_review(rows, size):
    records = Records.of(len(rows.label), rows.reported)
    drawn, chances = choose_reviews(rows.scores, records, {"in": rows.member}, size)
    records.verdicts[drawn], records.chances[drawn] = rows.label[drawn], chances
    return rows.audit(labels=records.verdicts, review_chances=records.chances)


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


def test_the_reviews_that_it_asks_for_settle_the_question(world):
    settled = []
    for seed in range(3):
        rows = world(20_000, seed, group_rate=0.35)
        answer = rows.audit().groups["in"].answers["false_flags"]
        assert answer.verdict == "cannot tell"
        assert 10 <= answer.reviews_needed <= 200
        after = after_review(rows, answer.reviews_needed)
        settled.append(after.groups["in"].answers["false_flags"].verdict == "no gap")
    assert sum(settled) >= 2
    assert "can be wider than it was before the review" in after.basis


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
    after = after_review(rows, 100)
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
