"""What a model's user should act on. Each notice says what happened, and what to do."""

from collections.abc import Iterator
from itertools import starmap

from fopu._core.aims import PrecisionTarget
from fopu._core.decision.estimates import Estimates, ceiling_is_hidden
from fopu._core.decision.ranges import NEVER, promise
from fopu._core.decision.tally import Tally
from fopu._core.engine import Engine
from fopu._core.findings.summary import Notice, Summary
from fopu._core.window.columns import unpacked
from fopu._core.window.fading import STALE

_ROWS_REMEMBERED = 100_000  # for which a drift or a flood stays on show
_ROWS_AFTER_A_RAID = 5000
_NOTABLE_FALSE_SHARE = 0.15

_FEW = "The model has too few reports to judge itself by"
_DOUBTS = {
    "few_reports": f"{_FEW}, so it flags at most a short list of the likeliest. Judge those.",
    "no_signal": (
        "The model cannot yet tell what gets reported, so it flags little or nothing. Check that "
        "it was given the right columns, and give it more reports or verdicts."
    ),
    "late_reports": (
        "Most reports came in bulk, after their posts had been learned as unreported. Train "
        "again on the posts with their reports, to learn more from them."
    ),
}
_FOLLOWS_ITS_BASE = f"{_FEW}, and so follows its base. Judge its flags to teach it more."
_RAID = (
    "A crowd has been reporting posts that nothing in them explains. While that lasts the model "
    "learns from verdicts alone. Dismiss those reports, or uphold any that are right."
)


def doubts(engine: Engine) -> Iterator[Notice]:
    if doubt := engine.decision.estimates.doubt:
        defers = engine.layout.has_base and doubt == "few_reports"
        yield Notice(doubt, _FOLLOWS_ITS_BASE if defers else _DOUBTS[doubt])


def alarms(engine: Engine, estimates: Estimates) -> Iterator[Notice]:
    """What has happened to the stream."""
    window = engine.window
    found = zip(window.groups, estimates.groups, estimates.brigaded, strict=False)
    brigades = {name: curve.false_rate for name, curve, brigaded in found if brigaded}
    latest = window.columns.at(slice(-_ROWS_AFTER_A_RAID, None))
    raid = latest.at(latest.raided)
    standing = (raid.reported > 0) & (raid.verdicts != 0)
    if standing.any() and (engine.is_raided or standing.sum() > raid.reported.sum() / 2):
        members = unpacked(raid.groups, engine.visible)
        if members[standing].any(axis=1).mean() > 0.5:
            target = int(members[standing].sum(axis=0).argmax())
            brigades[window.groups[target]] = float(standing[members[:, target]].mean())
        else:
            yield Notice("raid", _RAID)
    yield from starmap(brigade_notice, brigades.items())
    if window.drift_row and window.rows - window.drift_row < _ROWS_REMEMBERED:
        message = (
            f"What gets reported changed shortly before row {window.drift_row:,}, and the model is "
            "relearning. Check its flags, and audit it again on what came after."
        )
        yield Notice("drift", message)
    if engine.copies and (flood := engine.copies.recent_flood(_ROWS_REMEMBERED)):
        message = (
            f"A flood: one text came {flood.copies:,} times, word for word or nearly, until "
            f"{flood.posts_since:,} posts ago. It did not sway the model. Look for who sent it."
        )
        yield Notice("flood", message)


def brigade_notice(name: str, false_rate: float) -> Notice:
    message = (
        f"Reports on the group {name!r} look like a brigade: about {false_rate:.0%} of its "
        "harmless posts get reported. The model discounts those reports. Dismiss them."
    )
    return Notice("brigade", message, name)


def unmet(target: PrecisionTarget, engine: Engine, done: str) -> Iterator[Notice]:
    """Why nothing is `done` to any post under this target, if that is so."""
    estimates = engine.decision.estimates
    cut, reviews = promise(target, engine.tally(), estimates)
    if cut < NEVER:
        return
    if reviews:
        cure = f"About {reviews:,} random reviews could show it: `fopu review` draws them."
    elif estimates.doubt:
        cure = "The model first needs more reports or verdicts, and then random reviews."
    else:
        cure = "Even the best-scored seem to fall short, so reviews will not help: aim lower."
    message = (
        f"Nothing is {done}: the evidence cannot promise that {target.precision:.0%} of any "
        f"posts are abuse. {cure}"
    )
    yield Notice("flags_nothing" if done == "flagged" else "hides_nothing", message)


def remarks(summary: Summary, engine: Engine, tally: Tally) -> Iterator[Notice]:
    """What the figures show."""
    if ceiling_is_hidden(tally):
        message = (
            "Most posts that score high were hidden before anyone could report them, so reports "
            "can no longer show how many flags are right. Review a random sample of the hidden "
            "posts: `fopu review --hidden COL` draws one, and so does the console."
        )
        yield Notice("hidden", message)
    if engine.window.clock.staleness > STALE and not engine.decision.estimates.doubt:
        yield Notice("late_reports", _DOUBTS["late_reports"])
    if (summary.flag_rate or 0) > 0.5:
        message = (
            f"The model flags most of what it sees ({summary.flag_rate:.0%}). Unless most of it is "
            "abuse, check the reports, or set a flag budget."
        )
        yield Notice("flags_most", message)
    if isinstance(target := engine.settings.threshold, PrecisionTarget):
        yield from unmet(target, engine, "flagged")
    rate, false_rate, prevalence = (
        summary.report_rate,
        summary.false_report_rate,
        summary.prevalence,
    )
    if rate is None or false_rate is None or prevalence is None:
        return
    if summary.precision is None and not isinstance(target, PrecisionTarget):
        yield Notice("flags_nothing", "The model flags almost nothing. Lower its threshold.")
    false_reports = false_rate * (1 - prevalence)
    if (share := false_reports / (false_reports + rate * prevalence)) > _NOTABLE_FALSE_SHARE:
        message = (
            f"About {share:.0%} of reports look mistaken, and the model discounts them. Uphold or "
            "dismiss some reports, to show whether it is right."
        )
        yield Notice("false_reports", message)
