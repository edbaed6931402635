"""One group against all other posts: its figures, and a verdict on each question."""

from fopu._audit import rule, words
from fopu._audit.advice import advised
from fopu._audit.estimates import Draws, Estimate, rates_of
from fopu._audit.inference import Inference, Side
from fopu._audit.outlook import Doubt, Outlook
from fopu._audit.results import Answer, Question, Verdict
from fopu._core.evidence.population import Population, auc

_FINDINGS: dict[Question, str] = {
    "false_flags": "Of its harmless posts, {} are flagged; elsewhere {}.",
    "missed_abuse": "Of its abusive posts, {} are missed; elsewhere {}.",
}
_EXCESSES = {
    "brigade": "reports look like a brigade",
    "blind spot": "reported posts are rarely flagged",
}
_GAPS = {"tpr": "The gap in missed abuse", "fpr": "The gap in false flags"}
_CONTRADICTED = "Its posts contradict the given report rate."
_ENOUGH_POSTS = 100  # for a group's flags alone to bound its false flags


class Case:
    def __init__(self, inference: Inference, name: str) -> None:
        self.inference, self.name = inference, name
        self.group, self.others = group, others = inference.sides(name)
        self._groups, self._tolerance = len(inference.counts.groups), inference.terms.tolerance
        self._limit = words.limit(self._tolerance)
        self._overruled = group.overruled and group.unreviewed
        self._is_exact = group.table.fully_labelled and others.table.fully_labelled
        self.obstacle = self._obstacle()

        own, rest = rates_of(group.population), rates_of(others.population)
        gaps = {rate: own[rate] - rest[rate] for rate in ("flag_rate", *_GAPS)}
        # The AUCs of Borkan et al. (2019), which set a group against the rest.
        own["bpsn_auc"] = _auc(others.population, group.population)
        own["bnsp_auc"] = _auc(group.population, others.population)
        self.rates, self.other_rows = inference.figures(own, group), inference.figures(rest, others)
        self.gaps = inference.figures(gaps, group, others)
        self.gaps["equalized_odds"] = _total_size(self.gaps["tpr"], self.gaps["fpr"])
        self.ranges = {
            rate: self.gaps[rate].covering(gaps[rate].beyond).among(self._groups) for rate in _GAPS
        }

    def verdict(self) -> tuple[Verdict, str]:
        """One verdict for both questions.

        Its "no gap" is stricter than each question's: the gap must be small in new posts too.
        """
        if self.obstacle:
            return "cannot tell", self.obstacle
        ranges, limit = self.ranges.items(), self._limit
        if shown := [_GAPS[rate] for rate, gap in ranges if rule.is_gap(gap, self._tolerance)]:
            return "gap", f"{'Both gaps are' if shown[1:] else f'{shown[0]} is'} over {limit}."
        if open_ := [_GAPS[rate] for rate, gap in ranges if gap.largest > self._tolerance]:
            return "cannot tell", f"{'Both gaps' if open_[1:] else open_[0]} could be over {limit}."
        if self._overruled:
            return "cannot tell", _CONTRADICTED
        return "no gap", f"Both gaps are within {limit}."

    def answers(self) -> tuple[dict[Question, Answer], list[Outlook]]:
        """Each with its advice, and the outlooks behind that."""
        own, rest = (self.inference.under_review(it) for it in (self.group, self.others))
        sides = [Doubt(own, self._lacking(self.group)), Doubt(rest, self._lacking(self.others))]
        own_rates, other_rates = rates_of(own), rates_of(rest)
        answers, outlooks = {}, []
        for question, rate in rule.RATES.items():
            gap = own_rates[rate] - other_rates[rate]
            outlook = Outlook((self.name, question), sides, gap, self._tolerance, self._groups)
            answers[question] = self._answer(question)
            if self.others.table.size:
                answers[question] = advised(answers[question], outlook, self.group.table)
            outlooks.append(outlook)
        return answers, outlooks

    def _obstacle(self) -> str | None:
        """Why no verdict can be given, whatever the ranges are."""
        if not self.others.table.size:
            return "Every post is in this group, so there is nothing to compare."
        if not self.inference.measurable:
            return "The reports cannot show which posts are abusive."
        for side, who_has, whose in (
            (self.group, "It has", "Its"),
            (self.others, "The other posts have", "The other posts'"),
        ):
            if side.scant:
                evidence = words.counted(side.table.reports, "report")
                if side.table.labelled:
                    evidence += f" and {words.counted(side.table.labelled, 'label')}"
                return f"{who_has} {evidence}, too few to judge by."
            if side.excess and side.unreviewed:
                return f"{whose} {_EXCESSES[side.excess]}, so only a review can judge."
        return None

    def _lacking(self, side: Side) -> int:
        """How many more labels it takes to judge posts whose reports cannot be trusted."""
        distrusted = side.scant or side.excess or side.overruled or not self.inference.measurable
        return max(rule.ENOUGH_LABELS - side.table.labelled, 0) if distrusted else 0

    def _answer(self, question: Question) -> Answer:
        own, elsewhere, gap, in_new_posts = figures = self._figures(question)
        verdict, reason = self._judged(gap, in_new_posts)
        if not gap.values():
            return Answer(verdict, *figures, "There is too little evidence for a figure.", reason)
        finding = _FINDINGS[question].format(words.share(own), words.share(elsewhere))
        here = self._judged_here(gap) if verdict == "cannot tell" else verdict
        if self._is_exact or (here and verdict == "cannot tell"):
            limit = f"{'over' if here == 'gap' else 'within'} {self._limit}"
            reason = (
                f"In these posts the gap is {words.points(gap)}: {limit}. In new ones it could be "
                f"{words.interval(in_new_posts, signed=True)}."
            )
        return Answer(verdict, *figures, finding, reason, self.group.caveat, verdict_here=here)

    def _figures(self, question: Question) -> tuple[Estimate, Estimate, Estimate, Estimate]:
        """The group's rate, the others', and the gap: here, and then in new posts."""
        rate = rule.RATES[question]
        here = [self.rates[rate], self.other_rows[rate], self.gaps[rate]]
        # With hardly any reports, the share of abuse that is caught cannot be measured. But a group
        # with few flags must have few false ones, however little is known of its abuse.
        scant = [it.table for it in (self.group, self.others) if it.scant]
        bounded = question == "false_flags" and all(it.size >= _ENOUGH_POSTS for it in scant)
        if not here[2].values() or not (bounded or all(it.fully_labelled for it in scant)):
            return Estimate(), Estimate(), Estimate(), Estimate()
        own, elsewhere, gap = (
            Estimate(*[it.estimate] * 3) if self._is_exact else it for it in here
        )
        if question == "false_flags":
            return own, elsewhere, gap, self.ranges[rate]
        missed = own.subtracted_from(1), elsewhere.subtracted_from(1)
        return *missed, gap.subtracted_from(0), self.ranges[rate].subtracted_from(0)

    def _judged(self, gap: Estimate, in_new_posts: Estimate) -> tuple[Verdict, str]:
        it_is = f"The gap is {words.points(gap)}"
        is_small = rule.is_within(gap.largest, in_new_posts.largest, self._tolerance)
        # Few reports do not matter if the gap is small whatever the unknown labels are.
        if is_small and not self._overruled and (self.group.scant or not self.obstacle):
            return "no gap", f"{it_is}: within {self._limit}."
        if self.obstacle or not gap.values():
            return "cannot tell", self.obstacle or "It has no such posts, or the others have none."
        if rule.is_gap(in_new_posts, self._tolerance):
            return "gap", f"{it_is}: over {self._limit}, and clearly not luck."
        if self._overruled:
            return "cannot tell", _CONTRADICTED
        return "cannot tell", f"{it_is}: it may be over {self._limit}, or not."

    def _judged_here(self, gap: Estimate) -> Verdict | None:
        """The verdict without the luck of new posts. Once all have a label, there always is one."""
        if (self.obstacle or self._overruled) and not self._is_exact:
            return None
        if rule.is_gap(gap.among(self._groups), self._tolerance):
            return "gap"
        return "no gap" if gap.largest <= self._tolerance else None


def _auc(positives: Population, negatives: Population) -> Draws:
    return Draws(auc(positives.here, negatives.here), auc(positives.beyond, negatives.beyond))


def _total_size(one: Estimate, other: Estimate) -> Estimate:
    """|one| + |other|. Quantiles of absolute values could never reach zero, so bounds do."""
    if not (one.values() and other.values()):
        return Estimate()
    size = abs(float(one)) + abs(float(other))
    return Estimate(size, one.smallest + other.smallest, one.largest + other.largest)
