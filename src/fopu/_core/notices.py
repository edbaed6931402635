"""What a model's user should take a second look at."""

from collections.abc import Iterator

import numpy as np

from fopu._core.decision.aims import PrecisionTarget
from fopu._core.decision.summary import Notice, Summary
from fopu._core.engine import Engine
from fopu._core.evidence.groups import brigade_notice
from fopu._core.monitor import Monitor
from fopu._core.settings import Settings

_ROWS_REMEMBERED = 100_000  # for which a drift or a flood stays on show
_RARE_REPORTS = 0.2
_NOTABLE_FALSE_SHARE = 0.15
_NOTABLE_RATE_RATIO = 1.4

_CAUTION = "It takes reports at face value and flags only what would more likely than not get one"
_DOUBTS = {
    "few_reports": f"The model has too few recent reports to judge itself by. {_CAUTION}.",
    "no_signal": f"The model's scores do not predict which rows get reported. {_CAUTION}.",
}
_AS_ITS_BASE = "The model has too few recent reports to judge itself by, and so follows its base."


def doubts(monitor: Monitor) -> Iterator[Notice]:
    if doubt := monitor.decision.estimates.doubt:
        defers = monitor.has_base and doubt == "few_reports"
        yield Notice(doubt, _AS_ITS_BASE if defers else _DOUBTS[doubt])


def alarms(engine: Engine) -> Iterator[Notice]:
    """What has happened to the stream."""
    monitor = engine.monitor
    for name, false_rate in monitor.guidance.brigades.items():
        yield brigade_notice(name, false_rate)
    if monitor.drift_row and monitor.rows - monitor.drift_row < _ROWS_REMEMBERED:
        message = (
            f"The stream changed shortly before row {monitor.drift_row:,}: what gets reported is "
            "no longer what the model knew. It is relearning, and its estimates start from there."
        )
        yield Notice("drift", message)
    if engine.copies and (flood := engine.copies.recent_flood(_ROWS_REMEMBERED)):
        message = (
            f"A flood: one text came {flood.copies:,} times, word for word or nearly, until "
            f"{flood.posts_since:,} posts ago. Together its copies count as little more than one."
        )
        yield Notice("flood", message)


def remarks(summary: Summary, monitor: Monitor, settings: Settings) -> Iterator[Notice]:
    """What the figures show."""
    if monitor.ceiling_is_hidden:
        message = (
            "Most posts that score high were hidden before anyone could report them, so reports "
            "can no longer show how many flags are right. Review a random sample of the hidden "
            "posts: `fopu review --hidden COL` draws one, and so does the console."
        )
        yield Notice("hidden", message)
    if monitor.lateness.mostly_late:
        message = (
            "Most reports came in bulk, after their posts had been learned as unreported. The "
            "model gains more from them if it is trained again on the amended posts."
        )
        yield Notice("late_reports", message)
    if (summary.flag_rate or 0) > 0.5:
        yield Notice("flags_most", f"The model flags most rows ({summary.flag_rate:.0%}).")
    rate, false_rate, prevalence = (
        summary.report_rate,
        summary.false_report_rate,
        summary.prevalence,
    )
    if rate is None or false_rate is None or prevalence is None:
        return
    if summary.precision is None:
        strict = isinstance(settings.threshold, PrecisionTarget)
        cause = (
            "no threshold reaches the precision target" if strict else "its threshold is too high"
        )
        yield Notice("flags_nothing", f"The model flags almost nothing: {cause}.")
    if rate < _RARE_REPORTS:
        message = f"Only about 1 positive in {1 / rate:.0f} gets reported, so estimates are rough."
        yield Notice("rare_reports", message)
    false_reports = false_rate * (1 - prevalence)
    if (share := false_reports / (false_reports + rate * prevalence)) > _NOTABLE_FALSE_SHARE:
        message = (
            f"About {share:.0%} of reports fall on rows that look harmless. The model treats them "
            "as false; verdicts on some of them would settle it."
        )
        yield Notice("false_reports", message)
    for group in summary.groups:
        beyond_chance = max(np.log(_NOTABLE_RATE_RATIO), 3 / np.sqrt(group.reports + 1))
        if group.report_rate and abs(np.log(group.report_rate / rate)) > beyond_chance:
            message = (
                f"Positives in the group {group.name!r} get reported about {group.report_rate:.0%} "
                f"of the time, against {rate:.0%} overall. The model allows for that."
            )
            yield Notice("uneven_reports", message, group.name)
