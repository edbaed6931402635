"""The first half of a decision: the parts' weights, and what the reports make of their sum."""

from fopu._core.decision.bins import separation
from fopu._core.decision.blend import Blend
from fopu._core.decision.estimates import CLEAR_ERRORS, Estimates, estimate, in_doubt, suspects
from fopu._core.decision.tally import Tally
from fopu._core.layout import Layout
from fopu._core.settings import Settings
from fopu._core.window.window import Window

_WEAKEST_AUC = 0.65  # of a base that is worth following
_WIDEST_ERROR = 0.04  # it takes some fifty recent reports to speak against a base


def weigh(window: Window, settings: Settings, layout: Layout) -> tuple[Blend, Tally, Estimates]:
    """A base keeps its weight and threshold until the reports clearly speak for or against it."""
    blend = Blend.fit(window, settings, layout)
    tally = Tally.of(window, blend, settings, layout)
    estimates = estimate(tally, settings, window.seen_rate, has_base=layout.has_base)
    if layout.has_base and estimates.doubt == "no_signal":
        start = blend if tally.is_taught else Blend.start(layout)
        alone = Tally.of(window, start, settings, layout)
        auc, error = separation(suspects(alone))
        if error > _WIDEST_ERROR or auc + CLEAR_ERRORS * error > _WEAKEST_AUC:
            rate = settings.given_rate(alone.reported_share)
            return start, alone, in_doubt("few_reports", alone, rate, lifted=False)
    return blend, tally, estimates
