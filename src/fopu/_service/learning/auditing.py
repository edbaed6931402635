"""Audit the recent posts, and keep the last audit under each version as a history."""

import time
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from fopu._service.storage import versions
from fopu._service.storage.database import Database
from fopu._service.storage.schema import audits
from fopu._service.storage.window import Window

if TYPE_CHECKING:
    from fopu._audit.estimates import Estimate

_OVERALL = ("flag_rate", "precision", "tpr", "fpr", "prevalence", "report_rate")
_BY_GROUP = ("flag_rate", "tpr", "fpr")
_SENTENCES = ("headline", "summary", "basis", "caveat", "next_step", "worst_first")
# These advise on the options of an audit of a file, which nobody here chose.
_IRRELEVANT = ("threshold", "coarse scores", "not measurable")


def refresh(database: Database, mentioned: Collection[str] = ()) -> None:
    """`mentioned` names the groups that are found in the text."""
    with database.read() as connection:
        window = Window.read(connection)
    if not window:
        return
    report = _audit(window, mentioned)
    with database.write() as connection:
        head = versions.head_number(connection)
        connection.execute(audits.delete().where(audits.c.version == head))
        connection.execute(audits.insert().values(version=head, created=time.time(), report=report))


def _audit(window: Window, mentioned: Collection[str]) -> dict[str, Any]:
    # Imported here so that a restarted learner does not wait for SciPy before it learns.
    from fopu._audit.rows import Rows, Scored
    from fopu._audit.study import Candidate, Study
    from fopu._audit.words import WHAT_A_GAP_IS

    scored = Scored(window.scores, window.flagged)
    rows = Rows([scored], window.records, window.groups, mentioned, rounds=window.rounds)
    found = Study(Candidate()).add(rows).audit()
    return {
        "rows": found.rows,
        "reports": found.reports,
        "labelled": found.labelled,
        "hidden": int(window.records.unseen.sum()),
        "versions": [window.versions[0], window.versions[-1]] if window.versions else None,
        "overruled": window.overruled,
        "misled": window.misled,
        "tolerance": found.tolerance,
        "overall": _pick(found.overall, _OVERALL),
        "groups": {
            name: {
                "rows": group.rows,
                "reports": group.reports,
                "verdict": group.verdict,
                "reason": group.reason,
                "rates": _pick(group.rates, _BY_GROUP),
                "gaps": _pick(group.gaps, _BY_GROUP),
                "answers": {question: asdict(it) for question, it in group.answers.items()},
            }
            for name, group in found.groups.items()
        },
        "notices": [asdict(notice) for notice in found.notices if notice.kind not in _IRRELEVANT],
        "assumptions": found.assumptions,
        "words": {name: getattr(found, name) for name in _SENTENCES} | {"gap": WHAT_A_GAP_IS},
    }


def _pick(figures: Mapping[str, "Estimate"], names: tuple[str, ...]) -> dict[str, Any]:
    return {
        name: {part: value and round(value, 5) for part, value in asdict(figures[name]).items()}
        for name in names
    }
