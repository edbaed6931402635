"""What a model can say of a crowd's reports, for the service to act on."""

from collections.abc import Sequence

import numpy as np

from fopu._base.arrays import Bools
from fopu._core.decision.bins import BINS, CENTRES, bins_of
from fopu._core.evidence.curve import Observed
from fopu._core.evidence.groups import group_curve
from fopu._core.evidence.table import FATES, REPORTED, UNREPORTED
from fopu._core.findings.notices import alarms
from fopu._core.window.records import Records
from fopu._models.moderator import Moderator


def alarmed_groups(model: Moderator) -> set[str | None]:
    """Those that it takes to be brigaded; and None during a raid."""
    found = alarms(model._engine, model._engine.assumed.estimates)
    return {notice.group for notice in found if notice.kind in ("brigade", "raid")}


def raided(model: Moderator, ids: Sequence[str]) -> Bools:
    """The posts whose reports came in a raid. While one is on, so do those that it has not met."""
    held, asked = model._engine.window.columns, Records.of(len(ids), True, ids=ids).ids
    unmet = model._engine.is_raided & ~np.isin(asked, held.ids)
    return np.asarray(np.isin(asked, held.ids[~held.sound()]) | unmet)


def can_judge(model: Moderator) -> bool:
    return model._engine.layout.has_base or not model._engine.decision.estimates.doubt


def is_brigaded(model: Moderator, texts: Sequence[str], reported: Sequence[bool]) -> bool:
    """The test that the model runs on each of its groups, on posts that it has not learned."""
    if not (texts and can_judge(model)):
        return False
    scores = model.assess(texts).score.clip(1e-9, 1 - 1e-9)
    counts = np.zeros((3, FATES, BINS))  # none has a label
    fates = np.where(reported, REPORTED, UNREPORTED)
    np.add.at(counts[0], (fates, bins_of(np.log(scores / (1 - scores)))), 1)
    posts = Observed(counts, CENTRES)
    overall = model._engine.decision.estimates.overall
    # A crowd may report more thoroughly than readers do, and no curve rises above its rate.
    rate = max(overall.rate, sum(reported) / (len(texts) + 1))
    usual = overall._replace(slope=1.0, intercept=0.0, rate=rate)
    return group_curve(posts, posts, usual, calibrated=True).brigaded
