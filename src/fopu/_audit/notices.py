"""What an audit assumes, and what it saw that should make its reader careful."""

from collections.abc import Iterator

from fopu._audit import signs, words
from fopu._audit.answers import Case
from fopu._audit.counts import Counts
from fopu._audit.inference import Inference
from fopu._core.evidence.table import LABELLED, WEIGHT
from fopu._core.findings.summary import Notice

_REVIEW = "Have a moderator review some of them."
# Short texts such as "Thanks!" recur, so some new rows always match learned ones.
_ORDINARY_REPEATS = 0.1
_WIDE_SCALE = 5  # scores that reach this are no probabilities


def assumptions(inference: Inference) -> Iterator[str]:
    everyone = inference.everyone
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


def overall_notices(inference: Inference) -> Iterator[Notice]:
    counts, everyone = inference.counts, inference.everyone
    if counts.learned > _ORDINARY_REPEATS * counts.rows:
        yield Notice(
            "trained rows",
            f"The model was trained on {counts.learned:,} of these {counts.rows:,} texts, and "
            "remembers which of them were reported. Audit posts that it has not seen.",
        )
    if counts.unscored:
        message = f"Posts left out for having no score: {counts.unscored:,}. Score them too."
        yield Notice("unscored", message)
    yield from _threshold_notices(counts)
    if everyone.fully_labelled:
        # Chances that came with the posts tell of others, which were left out of the file.
        own = counts.overall.labels.get(1)
        if own is not None and own[LABELLED].sum() == everyone.size < own[WEIGHT].sum() / 1.5:
            yield Notice(
                "only reviewed rows",
                "Every post was drawn for review, so the figures describe that uneven sample. "
                "Audit all the posts that it was drawn from, with the labels that there are.",
            )
        return
    if inference.overall.mostly_hidden:
        yield Notice(
            "hidden",
            "Most flagged posts were hidden before anyone could report them, so reports cannot "
            f"show how many of them are harmless. {_REVIEW}",
        )
    if not inference.measurable:
        cause = "Posts with higher scores are not clearly reported more often"
        if everyone.reports < signs.FEWEST_REPORTS:
            cause = (
                f"Reported posts: {everyone.reports}, where an audit needs {signs.FEWEST_REPORTS}"
            )
        message = f"{cause}. Only flag rates can be measured until a moderator reviews some posts."
        yield Notice("not measurable", message)
    elif inference.blunt and inference.given_rate is None:
        yield Notice(
            "coarse scores",
            "Most flagged posts share one score, so reports cannot show how many of them are "
            "harmless. Give finer scores or the report rate, or have some of them reviewed.",
        )
    elif inference.given_rate_is_doubtful:
        yield Notice(
            "report rate",
            f"The reports do not bear out the given report rate of {inference.given_rate:.0%}, but "
            "the figures use it. Audit again without it, and compare.",
        )


def _threshold_notices(counts: Counts) -> Iterator[Notice]:
    threshold, flagged = counts.threshold, counts.overall.rows[:, 1].sum()
    sizes = counts.overall.rows.sum((1, 2))
    scores, posts = counts.lowest[sizes > 0], sizes[sizes > 0]
    sets_the_flags = posts[scores >= threshold].sum() == flagged
    flags = f"flags {flagged / counts.rows:.0%} of the posts. Choose one on the scores' scale."
    if sets_the_flags and 0 < threshold < 1 and scores[0] >= 0 and scores[-1] >= _WIDE_SCALE:
        cause = f"The scores run to about {scores[-1]:,.0f}, but the threshold is {threshold:g}"
        yield Notice("scale", f"{cause}, and {flags}")
    elif flagged in (0, counts.rows):
        yield Notice("threshold", f"The threshold {threshold:g} {flags}")


def group_notices(case: Case) -> Iterator[Notice]:
    group, name = case.group, words.quoted(case.name)
    own, elsewhere = case.rates["report_rate"], case.other_rows["report_rate"]
    false_reports = case.rates["false_report_rate"]
    if group.table.fully_labelled or not own.values() or not elsewhere.values():
        return
    if group.excess == "blind spot" and group.unreviewed:
        caught, usual = (
            words.share(signs.reports_flagged(it.table)) for it in (group, case.others)
        )
        message = (
            f"The model flags {caught} of the reported posts in {name}, and {usual} elsewhere. "
            f"It may not understand them, or the reports may be false. {_REVIEW}"
        )
        yield Notice("blind spot", message, case.name)
    elif group.excess and float(false_reports) > float(own) / 10:
        advice = f"Abuse that the model misses would look the same. {_REVIEW}"
        message = (
            f"Reports on the group {name} look like a brigade: about {words.share(false_reports)} "
            f"of its harmless posts get reported. "
            f"{advice if group.unreviewed else 'Look at who reports them.'}"
        )
        yield Notice("brigade", message, case.name)
    is_lower = (own.high or 0) < (elsewhere.low or 0)
    if group.overruled and group.unreviewed:
        message = (
            f"The posts in {name} contradict the given report rate, so their own was estimated: "
            f"{words.share(own)}. {_REVIEW}"
        )
        yield Notice("uneven reports", message, case.name)
    elif is_lower and not (case.inference.given_rate or group.table.labelled):
        message = (
            f"Abusive posts in {name} seem to be reported less often: {words.share(own)}, against "
            f"{words.share(elsewhere)} elsewhere. Harmless posts among its top scores would look "
            f"the same, and would hide a gap in false flags. {_REVIEW}"
        )
        yield Notice("uneven reports", message, case.name)
