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


def weigh(window: Window, settings: Settings, layout: Layout) -> tuple[Tally, Estimates]:
    """A base keeps its weight and threshold until the reports clearly speak for or against it."""
    tally = Tally(window, Blend.fit(window, settings, layout), settings, layout)
    estimates = estimate(tally)
    if layout.has_base and estimates.doubt == "no_signal":
        alone = tally if tally.is_taught else Tally(window, Blend.start(layout), settings, layout)
        auc, error = separation(suspects(alone))
        if error > _WIDEST_ERROR or auc + CLEAR_ERRORS * error > _WEAKEST_AUC:
            return alone, in_doubt("few_reports", alone, alone.given_rate, lifted=False)
    return tally, estimates
