"""One group against all other posts: its figures, and a verdict on each question."""

from dataclasses import dataclass
from functools import cached_property

from fopu._audit import estimates, rule, words
from fopu._audit.inference import Inference, Side
from fopu._audit.outlook import Doubt, Outlook
from fopu._audit.results import Answer, Estimate, GroupAudit, Question, Verdict
from fopu._base.arrays import Floats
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
    inference: Inference
    group: Side
    others: Side

    @property
    def tolerance(self) -> float:
        return self.inference.terms.tolerance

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
            return Answer(verdict, *figures, "There is too little evidence for a figure.", reason)
        finding = _FINDINGS[question].format(words.share(own), words.share(elsewhere))
        here = self._judged_here(gap) if verdict == "cannot tell" else verdict
        if self._is_exact or (here and verdict == "cannot tell"):
            limit = f"{'over' if here == 'gap' else 'within'} {words.limit(self.tolerance)}"
            reason = (
                f"In these posts the gap is {words.points(gap)}: {limit}. In new ones it could be "
                f"{words.interval(in_new_posts, signed=True)}."
            )
        return Answer(
            verdict, *figures, finding, reason, doubt_about(self.group), verdict_here=here
        )

    def outlooks(self) -> dict[Question, Outlook]:
        own, rest = (self.inference.under_review(it) for it in (self.group, self.others))
        sides = Doubt(own, self._lacking(self.group)), Doubt(rest, self._lacking(self.others))
        groups = len(self.inference.counts.groups)
        return {
            question: Outlook.of(sides, rate, _gaps(own, rest, rate), self.tolerance, groups)
            for question, rate in rule.RATES.items()
        }

    @property
    def _overruled(self) -> bool:
        return self.group.overruled and self.group.unreviewed

    @property
    def _is_exact(self) -> bool:
        return self.group.table.fully_labelled and self.others.table.fully_labelled

    def _lacking(self, side: Side) -> int:
        """How many more labels it takes to judge posts whose reports cannot be trusted."""
        distrusted = side.scant or side.excess or side.overruled or not self.inference.measurable
        return max(rule.ENOUGH_LABELS - side.table.labelled, 0) if distrusted else 0

    def _figures(
        self, question: Question, found: GroupAudit
    ) -> tuple[Estimate, Estimate, Estimate, Estimate]:
        """The group's rate, the others', and the gap: here, and then in new posts."""
        rate = rule.RATES[question]
        here = [found.rates[rate], found.other_rows[rate], found.gaps[rate]]
        # With hardly any reports, the share of abuse that is caught cannot be measured. But a group
        # with few flags must have few false ones, however little is known of its abuse.
        scant = [it.table for it in (self.group, self.others) if it.scant]
        bounded = question == "false_flags" and all(it.size >= _ENOUGH_POSTS for it in scant)
        if not here[2].values() or not (bounded or all(it.fully_labelled for it in scant)):
            return Estimate(), Estimate(), Estimate(), Estimate()
        own, elsewhere, gap = map(estimates.exact, here) if self._is_exact else here
        in_new_posts = found.verdict_ranges[rate]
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
        return "cannot tell", f"The gap is {words.points(gap)}: it may be over {limit}, or not."

    def _judged_here(self, gap: Estimate) -> Verdict | None:
        """The verdict without the luck of new posts. Once all have a label, there always is one."""
        if (self.obstacle or self._overruled) and not self._is_exact:
            return None
        if rule.is_gap(
            estimates.among_many(gap, len(self.inference.counts.groups)), self.tolerance
        ):
            return "gap"
        return "no gap" if rule.largest(gap) <= self.tolerance else None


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


def _gaps(group: Population, others: Population, rate: str) -> tuple[Floats, Floats]:
    return (
        group.here.rates()[rate] - others.here.rates()[rate],
        group.beyond.rates()[rate] - others.beyond.rates()[rate],
    )


def _subject(rates: list[str]) -> str:
    if len(rates) > 1:
        return "Both gaps"
    return {"tpr": "The gap in missed abuse", "fpr": "The gap in false flags"}[rates[0]]
