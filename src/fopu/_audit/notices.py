"""What an audit assumes, and what it saw that should make its reader careful."""

from collections.abc import Iterator

from fopu._audit import signs, words
from fopu._audit.answers import Case
from fopu._audit.counts import Counts
from fopu._audit.inference import Inference
from fopu._audit.results import Estimate, GroupAudit
from fopu._core.evidence.table import HIDDEN, LABELLED, WEIGHT
from fopu._core.findings.summary import Notice

_REVIEW = "A review would settle it."
# Short texts such as "Thanks!" recur, so some new rows always match learned ones.
_ORDINARY_REPEATS = 0.1
_WIDE_SCALE = 5  # scores that reach this are no probabilities


def assumptions(inference: Inference) -> Iterator[str]:
    everyone = inference.overall.table
    if everyone.fully_labelled:
        yield "The labels are right."
    else:
        if inference.given_rate is None:
            yield (
                "A group's highest-scored posts are mostly abusive, so the share of them that was "
                "reported shows its report rate. If the model gives its top scores to a group's "
                "harmless posts, their false flags read too low."
            )
        else:
            yield (
                f"{inference.given_rate:.0%} of abusive posts are reported, as given, in every "
                "group whose posts do not contradict it."
            )
        yield (
            "Within a group, blatant and subtle abuse are reported about equally often. If blatant "
            "abuse is reported more, missed abuse reads too low and false flags too high."
        )
        yield "The share of abuse rises smoothly with the score."
        yield (
            "False reports fall evenly on a group's harmless posts. Reports of the lowest-scored "
            "posts may be false or may be missed abuse; the ranges allow for both."
        )
        if everyone.labelled:
            yield (
                "The reviewers are right, and overrule all of the above. Which posts they judged "
                "depends only on score, group, report and the recorded chances."
            )
    yield "The model was not trained on these posts, and they resemble the posts it will meet."


def overall_notices(inference: Inference, rates: dict[str, Estimate]) -> Iterator[Notice]:
    counts, everyone = inference.counts, inference.overall.table
    if counts.learned > _ORDINARY_REPEATS * counts.rows:
        yield Notice(
            "trained rows",
            f"The model was trained on {counts.learned:,} of these {counts.rows:,} texts. It "
            "remembers which of them were reported, so their figures are not to be trusted. "
            "Audit posts that it has not seen.",
        )
    if counts.unscored:
        yield Notice("unscored", f"Posts left out for having no score: {counts.unscored:,}.")
    if not counts.groups:
        yield Notice("no groups", "No post belongs to a group, so there are no gaps to measure.")
    yield from _threshold_notices(counts)
    if everyone.fully_labelled:
        # Chances that came with the posts tell of others, which were left out of the file.
        if (own := counts.overall.labels.get(1)) is not None and (
            own[LABELLED].sum() == everyone.size < own[WEIGHT].sum() / 1.5
        ):
            yield Notice(
                "only reviewed rows",
                "Every post was drawn for review, so the figures describe that uneven sample. "
                "Audit all the posts that it was drawn from, with the labels that there are.",
            )
        return
    flagged = everyone.rows[:, 1]
    if flagged[:, HIDDEN].sum() - everyone.labels[LABELLED, :, 1, HIDDEN].sum() > flagged.sum() / 2:
        yield Notice(
            "hidden",
            "Most flagged posts were hidden before anyone could report them, so reports cannot "
            f"show how many of them are harmless. {_REVIEW}",
        )
    if not inference.measurable:
        cause = (
            f"Reported posts: {everyone.reports}, where an audit needs {signs.FEWEST_REPORTS}"
            if everyone.reports < signs.FEWEST_REPORTS
            else "Higher-scored posts are not clearly reported more often than lower-scored ones"
        )
        yield Notice(
            "not measurable",
            f"{cause}. Only flag rates can be measured until some posts are reviewed.",
        )
        return
    if inference.blunt and inference.given_rate is None:
        yield Notice(
            "coarse scores",
            "Most flagged posts share one score, so reports cannot show how many of them are "
            "harmless, and the ranges are wide. Give finer scores, the report rate or reviews.",
        )
    if inference.given_rate_is_doubtful:
        yield Notice(
            "report rate",
            f"The highest-scored posts do not suggest a report rate of {inference.given_rate:.0%}. "
            "The figures use it all the same; compare them with an audit that is not given one.",
        )
    false_rate = rates["false_report_rate"].values()
    if everyone.reports and false_rate and not inference.blind_spot:
        harmless = (1 - float(rates["prevalence"])) * (everyone.size - everyone.hidden)
        false = Estimate(*(min(it * harmless / everyone.reports, 1) for it in false_rate))
        if float(false) > 0.1:
            yield Notice(
                "false reports",
                f"About {words.share(false)} of the reports seem to be of harmless posts. The "
                "figures allow for that.",
            )


def _threshold_notices(counts: Counts) -> Iterator[Notice]:
    threshold, flagged = counts.threshold, counts.overall.rows[:, 1].sum()
    used = counts.overall.rows.sum((1, 2)) > 0
    scores, posts = counts.lowest[used], counts.overall.rows[used].sum((1, 2))
    sets_the_flags = posts[scores >= threshold].sum() == flagged
    if sets_the_flags and 0 < threshold < 1 and scores[0] >= 0 and scores[-1] >= _WIDE_SCALE:
        yield Notice(
            "scale",
            f"The scores run to about {scores[-1]:,.0f}, but the threshold is {threshold:g}, and "
            f"flags {flagged / counts.rows:.0%} of the posts. Is it on the scores' scale?",
        )
    elif flagged in (0, counts.rows):
        which = "every" if flagged else "no"
        message = f"The threshold {threshold:g} flags {which} post. Is it on the scores' scale?"
        yield Notice("threshold", message)


def group_notices(name: str, case: Case, found: GroupAudit) -> Iterator[Notice]:
    group, quoted = case.group, words.quoted(name)
    own, elsewhere = found.rates["report_rate"], found.other_rows["report_rate"]
    false_reports = found.rates["false_report_rate"]
    if group.table.fully_labelled or not own.values() or not elsewhere.values():
        return
    if group.excess == "blind spot" and group.unreviewed:
        flagged, usual = (
            words.share(signs.reports_flagged(it.table)) for it in (group, case.others)
        )
        yield Notice(
            "blind spot",
            f"The model flags {flagged} of the reported posts in {quoted}, and {usual} elsewhere. "
            f"It may not understand them, or the reports may be false. {_REVIEW}",
            name,
        )
    elif group.excess and float(false_reports) > float(own) / 10:
        unsure = f" Abuse that the model misses would look the same. {_REVIEW}" * group.unreviewed
        yield Notice(
            "brigade",
            f"Reports on the group {quoted} look like a brigade: about "
            f"{words.share(false_reports)} of its harmless posts get reported.{unsure}",
            name,
        )
    if group.borrowed:
        yield Notice(
            "top scores",
            f"This model gives top scores to harmless posts in {quoted}. Audited alone, it would "
            "hide those false flags, so its figures use the report rate that the other one shows.",
            name,
        )
    elif group.overruled:
        yield Notice(
            "uneven reports",
            f"The posts in {quoted} contradict the given report rate, so their own was estimated: "
            f"{words.share(own)}. {_REVIEW}",
            name,
        )
    elif (
        case.inference.given_rate is None
        and not group.table.labelled
        and (own.high or 0) < (elsewhere.low or 0)
    ):
        yield Notice(
            "uneven reports",
            f"Abuse in {quoted} seems to be reported less often: {words.share(own)}, against "
            f"{words.share(elsewhere)} elsewhere. Harmless posts among its top scores would look "
            f"the same, and would hide a gap in false flags. {_REVIEW}",
            name,
        )
