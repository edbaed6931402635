"""The reasons that people give for a report, and which of them are merged or left out."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fopu._base import cells
from fopu._base.errors import FopuError
from fopu._core.findings.summary import Notice, Ranges, Summary
from fopu._models.reports import Reports

OTHER = "other"  # for reports that give no reason
_LONGEST_NAME = 60
# These notices describe one engine's flags or figures, so each reason reports its own.
_OWN_NOTICES = ("few_reports", "no_signal", "flags_most", "flags_nothing")


def reason_name(reason: object) -> str:
    """`Off-Topic` and `off_topic` are one reason. The name is fit to be part of a column's."""
    spelled = cells.plain(cells.group(None if reason is None else str(reason)))
    return re.sub(r"[\s\x00-/:-@\[-`{-\x9f]+", "_", spelled)[:_LONGEST_NAME].strip("_") or OTHER


@dataclass(frozen=True)
class Renaming:
    """What each reason counts as. None leaves its reports out, and the rest keep their names."""

    targets: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, targets: Mapping[str, str | None] | None) -> Self:
        if not isinstance(targets, Mapping | None):
            raise FopuError('`reasons` is a mapping, such as {"threat": "abuse", "spam": None}.')
        named = {
            reason_name(reason): None if target is None else reason_name(target)
            for reason, target in (targets or {}).items()
        }
        for reason, target in named.items():
            if target is not None and named.get(target, target) != target:
                raise FopuError(
                    f"The reason {reason!r} is merged into {target!r}, which is itself merged or "
                    "left out."
                )
        return cls(dict(sorted(named.items())))

    def __call__(self, reason: object) -> str | None:
        name = reason_name(reason)
        return self.targets.get(name, name)

    def applied(self, reports: Reports, only: str | None = None) -> Reports:
        """The reports that count, or those that count as `only`, under their new reasons."""
        names = {reason: self(reason) for reason in set(reports.reasons)}
        reasons = np.array([names[reason] for reason in reports.reasons], object)
        kept = reasons.astype(bool) if only is None else reasons == only
        return replace(reports, reasons=reasons).where(kept)

    def unused(self, reasons: Iterable[object]) -> list[str]:
        return sorted(self.targets.keys() - set(map(reason_name, reasons)))


def with_reasons(overall: Summary, reasons: Mapping[str, Summary]) -> Summary:
    """The reasons decide what is flagged, so the overall engine's own flags describe nothing."""
    notices = [each for each in overall.notices if each.kind not in _OWN_NOTICES]
    notices += [
        Notice(each.kind, f"For the reason {name!r}: {each.message}", each.group)
        for name, own in reasons.items()
        for each in own.notices
        if each.kind in _OWN_NOTICES
    ]
    return replace(
        overall,
        flag_rate=None,
        precision=None,
        recall=None,
        f1=None,
        groups=[
            replace(group, flag_rate=None, flag_rate_gap=None, tpr_gap=None, fpr_gap=None)
            for group in overall.groups
        ],
        notices=notices,
        ranges=Ranges(prevalence=overall.ranges.prevalence),
        reviews_needed=None,
        reasons={name: replace(own, reviews_needed=None) for name, own in reasons.items()},
    )
