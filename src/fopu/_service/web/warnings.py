"""One warning for each cause, with what to do about it."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from fopu._service.figures import Notice
from fopu._service.settings import DAY
from fopu._service.storage import Row, StorageError, Transaction, incidents, orders, versions
from fopu._service.storage.expiry import GRACE_SECONDS
from fopu._service.web import connectors
from fopu._service.web.replica import NOTHING_TO_LEARN_FROM, Replica

_REVIEW_A_SAMPLE = "Draw an audit sample under Review, and judge it."
_ADVICE = {
    "database": "Check the database's disk and tx. The service recovers by itself.",
    "no_learner": "Look in the service's log for why it stopped.",
    "orders": "Connectors lists each, with the cause.",
    "held": "If the change is one that you want, roll back to that version under Versions.",
    "pinned": "Unpin it under Versions when you are ready.",
    "gap": "Filter the queues by this group, and judge its posts.",
    "false_reports": "Judge the Reported queue, and see under Reporters whose reports are false.",
    "blind_spot": _REVIEW_A_SAMPLE,
    "hidden": "Judge some of the Hidden queue. It is in random order.",
    "few_reports": "Send every report. Teach under Review, or write a guideline under Rules.",
    "no_signal": "Check that each report carries the id of the post that it is about.",
    "flags_most": "Raise the review threshold under Thresholds, or roll back under Versions.",
    "flags_nothing": "Lower the review threshold under Thresholds.",
    "hides_nothing": f"{_REVIEW_A_SAMPLE} Or hide above a score, under Thresholds.",
    "late_reports": "Rebuild under Versions, and consider a longer --wait.",
    "reporters": "See them under Reporters, and mute those that are hostile.",
}
# The model follows a drift unaided. The others are incidents for as long as they call for action.
_NO_ACTION = {"drift", "brigade", "raid", "flood"}
# Warnings that a brigade or a raid sets off, besides those about the groups that it touches.
_SIGNS_OF_A_BRIGADE = {"held", "false_reports", "reporters", "flags_most", "late_reports"}


def gather(replica: Replica) -> tuple[dict[str, Any] | None, list[Notice]]:
    """The head's summary, and the warnings."""
    summary, found = None, list(_of_replica(replica))
    with suppress(StorageError), replica.database.read() as tx:  # the replica warns of that
        head, audit = versions.head(tx), versions.latest_audit(tx)
        causes = [_of_incident(it) for it in incidents.recent(tx) if it.state != "settled"]
        found += _by_cause(causes, [*_of_service(tx, head), *_of_figures(head, audit)])
        found += [Notice(kind="connector", message=it) for it in connectors.troubles(tx)]
        summary = head.summary
    for each in found:
        each.advice = each.advice or _ADVICE.get(each.kind)
    return summary, found


def _by_cause(causes: list[Notice], notices: list[Notice]) -> list[Notice]:
    """Each kind once for a group. One that a brigade or a raid set off is a sign of that."""
    crowds, rest, seen = [each for each in causes if each.kind != "flood"], [], set()
    for notice in notices:
        notice.kind = notice.kind.replace(" ", "_")
        group = (notice.group or "").removesuffix(" (column)")
        if notice.kind in _NO_ACTION or (notice.kind, group) in seen:
            continue
        seen.add((notice.kind, group))
        likely = [each for each in crowds if group and each.group in (group, None)]
        if likely := likely or (crowds if notice.kind in _SIGNS_OF_A_BRIGADE else []):
            likely[0].signs.append(notice.message)
        else:
            rest.append(notice)
    return [each for each in causes if each.advice] + rest


def _of_replica(replica: Replica) -> Iterator[Notice]:
    if failure := replica.storage_failure:
        yield Notice(kind="database", message=f"{failure}. Events are refused; scoring goes on.")
    elif not replica.learning:
        yield Notice(kind="no_learner", message="No learner is running. Events wait for one.")
    for message in replica.attributes.warnings(replica.scorer.model.reasons):
        yield Notice(kind="attribute", message=message)
    for unmet in replica.scorer.unmet_targets:
        yield Notice(kind=unmet.kind, message=unmet.message)
    if replica.starved:
        yield Notice(kind="nothing_stored", message=NOTHING_TO_LEARN_FROM)


def _of_incident(incident: incidents.Incident) -> Notice:
    posts, accounts = f"{len(incident.posts):,}", f"{len(incident.accounts):,}"
    if incident.kind != "flood":
        where = f" in the group {incident.group_name!r}" if incident.group_name else ""
        message = (
            f"A {incident.kind}: {posts} posts{where} that look harmless were reported, by "
            f"{accounts} account{'s' * (accounts != '1')}."
        )
        advice = (
            "Look at the posts. Then dismiss them all, or mute the accounts. Until then, the "
            "audit may take them for missed abuse."
        )
    else:
        message = f"A flood: one text came {posts} times, word for word or nearly."
        advice = "Look at the posts. One verdict on them all also decides further copies."
    if incident.state == "recovering":  # there is nothing to do while the model relearns
        serve = f"The served version has learned it. Serve version {incident.recovered} or later."
        message, advice = f"{message} It has been dealt with.", serve if incident.recovered else ""
    about: dict[str, Any] = {"kind": incident.kind, "group": incident.group_name}
    return Notice(**about, message=message, advice=advice, incident=incident.key)


def _of_clock(state: Row) -> Iterator[Notice]:
    if state.clock_leapt is not None:
        due = datetime.fromtimestamp(state.clock_leapt + GRACE_SECONDS, UTC)
        yield Notice(
            kind="clock",
            message=f"The clock is {(state.clock_leapt - state.clock) / DAY:.0f} days ahead of "
            "when the service last ran. By that clock some posts have expired, and they will be "
            f"erased at {due:%Y-%m-%d %H:%M} UTC.",
            advice="If the clock is wrong, set it before then.",
        )
    elif abs(time.time() - (state.clock_fell or 0)) < DAY:
        yield Notice(
            kind="clock",
            message="Some posts came while a clock was ahead. They have been dated anew.",
            advice="Check the clock of every replica.",
        )


def _of_service(tx: Transaction, head: versions.Version) -> Iterator[Notice]:
    yield from _of_clock(state := tx.progress)
    if head.held:
        yield Notice(kind="held", message=f"The guard held back version {head.number}. {head.held}")
    if state.pinned:
        message = f"Version {state.pinned} is pinned, so newer versions are not served."
        yield Notice(kind="pinned", message=message)
    if stuck := orders.gone_wrong(tx):
        message = f"{stuck:,} verdict{'s' * (stuck > 1)} did not take effect on the platform."
        yield Notice(kind="orders", message=message)


def _of_figures(head: versions.Version, audit: dict[str, Any]) -> Iterator[Notice]:
    for notice in [*head.summary["notices"], *audit.get("notices", ())]:
        yield Notice(**notice)
    for name, group in audit.get("groups", {}).items():
        gaps = [it for it in group.get("answers", {}).values() if it["verdict"] == "gap"]
        if worse := " ".join(it["finding"] for it in gaps if it["gap"]["estimate"] > 0):
            yield Notice(kind="gap", message=f"The group {name!r} fares worse. {worse}", group=name)
    doubted = head.summary.get("reporters", ())
    if unjudged := [it for it in doubted if it["dismissed"] < it["reports"] / 2]:
        whose = "One account's" if len(unjudged) == 1 else f"{len(unjudged)} accounts'"
        message = f"{whose} reports count for little, since nothing else bears them out."
        yield Notice(kind="reporters", message=message)
