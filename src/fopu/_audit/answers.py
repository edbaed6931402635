"""A verdict on one group for each question, with its reason and the way to settle it."""

from dataclasses import dataclass, replace
from functools import cached_property

from fopu._audit import rule, words
from fopu._audit.inference import Inference, Side
from fopu._audit.outlook import Outlook
from fopu._audit.results import Answer, Estimate, GroupAudit, Question, Verdict
from fopu._core.evidence.population import Population
from fopu._core.evidence.strays import is_blurred
from fopu._core.evidence.table import HIDDEN

_FINDINGS: dict[Question, str] = {
    "false_flags": "Of its harmless posts, {} are flagged; elsewhere {}.",
    "missed_abuse": "Of its abusive posts, {} are missed; elsewhere {}.",
}
_EXCESSES = {
    "brigade": "{whose} reports look like a brigade",
    "blind spot": "{whose} reported posts are rarely flagged",
}
_ENOUGH_POSTS = 100  # for a group's flags alone to bound its false flags


@dataclass(frozen=True)
class Case:
    """A group against all other posts."""

    inference: Inference
    group: Side
    others: Side
    tolerance: float

    @cached_property
    def obstacle(self) -> str | None:
        """Why no verdict can be given, whatever the ranges are."""
        if not self.others.table.size:
            return "Every post is in this group, so there is nothing to compare."
        if not self.inference.measurable:
            return "The reports cannot show which posts are abusive."
        for side, whose in ((self.group, "Its"), (self.others, "The other posts'")):
            if side.scant:
                reports = words.counted(side.table.reports, "report")
                labels = f" and {words.counted(side.table.labelled, 'label')}" * (
                    side.table.labelled > 0
                )
                who = "It has" if side is self.group else "The other posts have"
                return f"{who} {reports}{labels}, too few to judge by."
            if side.excess and side.unreviewed:
                return f"{_EXCESSES[side.excess].format(whose=whose)}, so only a review can judge."
        return None

    def verdict(self, ranges: dict[str, Estimate]) -> tuple[Verdict, str]:
        """One verdict for both questions.

        Its "no gap" is stricter than each question's: the gap must be small in new posts too.
        """
        if self.obstacle:
            return "cannot tell", self.obstacle
        limit = words.limit(self.tolerance)
        if shown := [rate for rate, gap in ranges.items() if rule.is_gap(gap, self.tolerance)]:
            return "gap", f"{_subject(shown)} {'are' if shown[1:] else 'is'} over {limit}."
        if open_ := [rate for rate, gap in ranges.items() if rule.largest(gap) > self.tolerance]:
            return "cannot tell", f"{_subject(open_)} could be over {limit}."
        if self._overruled:
            return "cannot tell", "Its posts contradict the given report rate."
        return "no gap", f"Both gaps are within {limit}."

    def answer(self, question: Question, found: GroupAudit) -> Answer:
        figures = self._figures(question, found)
        own, elsewhere, gap, in_new_posts = figures
        verdict, reason = self._judged(gap, in_new_posts)
        if not gap.values():
            answer = Answer(verdict, *figures, "There is too little evidence for a figure.", reason)
        else:
            finding = _FINDINGS[question].format(words.share(own), words.share(elsewhere))
            answer = Answer(verdict, *figures, finding, reason, doubt_about(self.group))
        if verdict == "cannot tell" and self.others.table.size:
            return self._with_next_step(answer, question)
        return answer

    def outlook(self, question: Question) -> Outlook:
        lacking = self.group.labels_lacking, self.others.labels_lacking
        groups = len(self.inference.counts.groups)
        return Outlook.of(*self.under_review, rule.RATES[question], self.tolerance, groups, lacking)

    @cached_property
    def under_review(self) -> tuple[Population, Population]:
        return self.inference.under_review(self.group), self.inference.under_review(self.others)

    @property
    def _overruled(self) -> bool:
        return self.group.overruled and self.group.unreviewed

    def _figures(
        self, question: Question, found: GroupAudit
    ) -> tuple[Estimate, Estimate, Estimate, Estimate]:
        rate = rule.RATES[question]
        own, elsewhere = found.rates[rate], found.other_rows[rate]
        gap, in_new_posts = found.gaps[rate], found.verdict_ranges[rate]
        # With hardly any reports, the share of abuse that is caught cannot be measured. But a group
        # with few flags must have few false ones, however little is known of its abuse.
        scant = [it.table for it in (self.group, self.others) if it.scant]
        bounded = question == "false_flags" and all(it.size >= _ENOUGH_POSTS for it in scant)
        if not gap.values() or not (bounded or all(it.fully_labelled for it in scant)):
            return Estimate(), Estimate(), Estimate(), Estimate()
        if question == "false_flags":
            return own, elsewhere, gap, in_new_posts
        missed = own.subtracted_from(1), elsewhere.subtracted_from(1)
        return *missed, gap.subtracted_from(0), in_new_posts.subtracted_from(0)

    def _judged(self, gap: Estimate, in_new_posts: Estimate) -> tuple[Verdict, str]:
        limit = words.limit(self.tolerance)
        is_small = rule.is_within(rule.largest(gap), rule.largest(in_new_posts), self.tolerance)
        # Few reports do not matter if the gap is small whatever the unknown labels are.
        if is_small and not self._overruled and (self.group.scant or not self.obstacle):
            return "no gap", f"The gap is {words.points(gap)}: within {limit}."
        if self.obstacle or not gap.values():
            return "cannot tell", self.obstacle or "It has no such posts, or the others have none."
        if rule.is_gap(in_new_posts, self.tolerance):
            return "gap", f"The gap is {words.points(gap)}: over {limit}, and clearly not luck."
        if self._overruled:
            return "cannot tell", "Its posts contradict the given report rate."
        if rule.largest(gap) > self.tolerance and not rule.is_gap(gap, self.tolerance):
            return "cannot tell", f"The gap is {words.points(gap)}: it may be over {limit}, or not."
        return "cannot tell", (
            f"The gap is {words.points(gap)} here, but with so few posts that may be luck: in new "
            f"ones it could be {words.interval(in_new_posts, signed=True)}."
        )

    def _with_next_step(self, answer: Answer, question: Question) -> Answer:
        outlook = self.outlook(question)
        if outlook.reviews_needed:
            reviews = words.rounded_up(outlook.reviews_needed)
            step = f"About {reviews:,} reviews would likely settle it."
            return replace(answer, next_step=step, reviews_needed=reviews)
        if not outlook.growth:
            return replace(answer, next_step="It would take over 100 times as many posts.")
        table, more = self.group.table, outlook.growth - 1
        reports = words.rounded_up(more * table.reports) if table.reports else None
        step = f"It would take about {words.rounded_up(more * table.size):,} more of its posts"
        step += f" ({reports:,} more reports)" if reports else ""
        step += "." if table.fully_labelled else ", and a review."
        return replace(answer, next_step=step, reports_needed=reports)


def doubt_about(side: Side) -> str | None:
    """Why ranges from reports alone may miss the truth, beyond what they always assume."""
    if not side.unreviewed:
        return None
    flagged = side.table.unlabelled[:, 1]
    if flagged[:, HIDDEN].sum() > side.table.rows[:, 1].sum() / 2:
        cause = "Most flagged posts were hidden before anyone could report them"
    elif side.excess:
        cause = "These reports are unlike the rest"
    elif is_blurred(side.table):
        cause = "Reports follow the scores only loosely"
    else:
        return None
    return f"{cause}, so the truth may lie outside these ranges until there is a review."


def _subject(rates: list[str]) -> str:
    if len(rates) > 1:
        return "Both gaps"
    return {"tpr": "The gap in missed abuse", "fpr": "The gap in false flags"}[rates[0]]
