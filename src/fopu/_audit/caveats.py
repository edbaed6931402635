"""What an audit assumes, and what it saw that should make its reader careful."""

from collections.abc import Iterator

from fopu._audit.counts import Counts
from fopu._audit.inference import FEWEST_REPORTS, Comparison, Inference
from fopu._audit.results import Estimate
from fopu._core.reports.groups import brigade_notice
from fopu._core.reports.table import HIDDEN, LABELLED, WEIGHT
from fopu._core.summary import Notice

_REVIEW = "`fopu review` picks the rows whose labels would settle it."
# Short texts such as "Thanks!" recur, so some new rows always match learned ones.
_ORDINARY_REPEATS = 0.1


def assumptions(inference: Inference) -> Iterator[str]:
    everyone = inference.overall.table
    if everyone.fully_labelled:
        yield "The labels are right."
    else:
        if inference.given_rate is None:
            yield (
                "Nearly all of a group's highest-scored rows are truly positive, so the share of "
                "them that was reported shows the group's report rate. If the model gives its top "
                "scores to a group's harmless rows, the FPR gap reads too low."
            )
        else:
            yield (
                f"{inference.given_rate:.0%} of positive rows are reported, as given, in every "
                "group whose rows do not contradict it."
            )
        yield (
            "Within a group, blatant and subtle positives are reported about equally often. If "
            "blatant ones are reported more, TPR is recall among reported rows, and FPR reads high."
        )
        yield "The share of positives rises smoothly with the score."
        yield (
            "False reports fall evenly on a group's harmless rows. Reports of the lowest-scored "
            "rows may be false or may be missed positives; the intervals allow for both."
        )
        if everyone.labelled:
            yield (
                "The reviewers are right, and which rows were labelled depends only on score, "
                "group, report and the recorded chances, not on what the rows say."
            )
    yield "The model was not trained on these rows, and they resemble the rows it will meet."


def overall_notices(
    counts: Counts, inference: Inference, rates: dict[str, Estimate]
) -> Iterator[Notice]:
    everyone = inference.overall.table
    if counts.learned > _ORDINARY_REPEATS * counts.rows:
        yield Notice(
            "trained rows",
            f"The model was trained on {counts.learned:,} of these {counts.rows:,} texts. It "
            "remembers which of them were reported, so their figures are not to be trusted. "
            "Audit rows that it has not seen.",
        )
    if counts.unscored:
        yield Notice("unscored", f"Rows left out for having no score: {counts.unscored:,}.")
    if not counts.groups:
        yield Notice("no groups", "No row belongs to a group, so there are no gaps to measure.")
    if float(rates["flag_rate"]) in (0, 1):
        which = "every" if float(rates["flag_rate"]) else "no"
        yield Notice(
            "threshold",
            f"The threshold {counts.threshold:g} flags {which} row. Is it on the scores' scale?",
        )
    if everyone.fully_labelled:
        if everyone.labels[WEIGHT].sum() > 1.5 * everyone.size:
            yield Notice(
                "only reviewed rows",
                "Every row was drawn for review, so the figures describe that uneven sample. "
                "Audit all the rows that it was drawn from, with the labels that there are.",
            )
        return
    flagged = everyone.rows[:, 1]
    if flagged[:, HIDDEN].sum() - everyone.labels[LABELLED, :, 1, HIDDEN].sum() > flagged.sum() / 2:
        yield Notice(
            "hidden",
            "Most flagged rows were hidden before anyone could report them, so reports cannot show "
            f"how many of them are harmless. {_REVIEW}",
        )
    if not inference.measurable:
        cause = (
            f"Reported rows: {everyone.reports}, where an audit needs at least {FEWEST_REPORTS}"
            if everyone.reports < FEWEST_REPORTS
            else "Higher-scored rows are not clearly reported more often than lower-scored ones"
        )
        yield Notice(
            "not measurable",
            f"{cause}. Only flag rates can be measured until some rows have labels; "
            "`fopu review` picks them.",
        )
        return
    if inference.blunt and inference.given_rate is None:
        yield Notice(
            "coarse scores",
            "Most flagged rows share one score, so reports cannot show how many of them are "
            "harmless, and the intervals are wide. Give finer scores, the report rate or reviews.",
        )
    if inference.given_rate_is_doubtful:
        yield Notice(
            "report rate",
            f"The highest-scored rows do not suggest a report rate of {inference.given_rate:.0%}. "
            "The figures use it all the same; compare them with an audit that is not given one.",
        )
    false_reports = float(rates["false_report_rate"]) * (1 - float(rates["prevalence"]))
    if everyone.reports and (share := false_reports * everyone.size / everyone.reports) > 0.1:
        yield Notice(
            "false reports",
            f"About {share:.0%} of the reports seem to be of harmless rows. The figures allow "
            "for that.",
        )


def group_notices(
    name: str,
    inference: Inference,
    comparison: Comparison,
    rate: Estimate,
    rate_elsewhere: Estimate,
) -> Iterator[Notice]:
    group = comparison.group.table
    if comparison.brigade:
        yield brigade_notice(name, comparison.brigade)
    own, elsewhere = rate.values(), rate_elsewhere.values()
    if group.fully_labelled or not own or not elsewhere:
        return
    if comparison.overruled:
        yield Notice(
            "uneven reports",
            f"The rows of “{name}” contradict the given report rate, so its own was estimated: "
            f"{own[0]:.0%}. {_REVIEW}",
            name,
        )
    elif inference.given_rate is None and own[2] < elsewhere[1] and not group.labelled:
        yield Notice(
            "uneven reports",
            f"Positives in “{name}” seem to be reported less often: {own[0]:.0%}, against "
            f"{elsewhere[0]:.0%} elsewhere. Harmless rows among its top scores would look the "
            f"same, and would hide an FPR gap. {_REVIEW}",
            name,
        )
