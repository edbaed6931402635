"""Sort a page's facts by the post that they concern."""

from collections.abc import Collection, Iterable

from fopu._service.connectors.facts import Edited, Fact
from fopu._service.connectors.memory import Memory
from fopu._service.connectors.record import Change, Record


def changes(facts: Iterable[Fact], memory: Memory, skipped: Collection[str]) -> list[Change]:
    """One for each id that the facts name, in order. Nothing is saved."""
    opened: dict[str, Change] = {}

    def change_of(post: str) -> Change:
        if post not in opened:
            opened[post] = Change(post, memory.record(post) or Record(), skipped)
        return opened[post]

    for fact in facts:
        change = change_of(fact.post)
        if change.record.edit_of:
            change = change_of(change.record.edit_of)
        if isinstance(fact, Edited) and fact.alias:
            alias = change_of(fact.alias)
            if alias.record.edit_of or not change.is_edited_by(fact):
                continue
            for report in alias.record.reports_waiting:
                change.note(report)
            alias.record = Record(edit_of=change.post)
        change.note(fact)
    return list(opened.values())
