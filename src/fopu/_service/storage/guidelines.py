"""Changes to the guidelines, which wait here until the learner has made a version with them."""

from collections.abc import Mapping
from typing import TypedDict

import sqlalchemy as sa

from fopu._models.moderator import Moderator
from fopu._models.views import parts_of
from fopu._service.storage import actions, schema
from fopu._service.storage.schema import progress


class Changes(TypedDict):
    rules: dict[str, str | None]  # by name; None removes one
    model: str | None  # another entailment model


def waiting(connection: sa.Connection) -> Changes | None:
    return connection.scalar(sa.select(progress.c.guidelines_wanted)) or None


def ask(connection: sa.Connection, changes: Changes, actor: str, **detail: object) -> None:
    earlier = waiting(connection) or changes
    both = Changes(
        rules=earlier["rules"] | changes["rules"], model=changes["model"] or earlier["model"]
    )
    connection.execute(progress.update().values(guidelines_wanted=both))
    actions.note(connection, actor, "guidelines", rules=changes["rules"], **detail)


def settle(connection: sa.Connection, changes: Changes) -> None:
    """Any that came meanwhile still wait. Making the others again does no harm."""
    if waiting(connection) == changes:
        connection.execute(progress.update().values(guidelines_wanted={}))


def make(model: Moderator, changes: Changes) -> None:
    rules: Mapping[str, str | None] = {**model.guidelines, **changes["rules"]}
    standing = {name: rule for name, rule in rules.items() if rule is not None}
    model.set_guidelines(standing, entailment_model=changes["model"])


def entailment_model(model: Moderator) -> str | None:
    return next((each.model for each in parts_of(model)[0].guidelines), None)


def follow_flags(connection: sa.Connection, given: Moderator) -> None:
    """Ask for what has changed in the file. What was changed in the console stays otherwise."""
    earlier = sa.select(schema.actions.c.detail).filter_by(
        kind="guidelines", actor=actions.COMMAND_LINE
    )
    last = connection.scalar(earlier.order_by(schema.actions.c.key.desc()).limit(1)) or {}
    before, now, model = last.get("file", {}), given.guidelines, entailment_model(given)
    rules = {name: now.get(name) for name in before | now if before.get(name) != now.get(name)}
    if rules or model != last.get("model"):
        changes = Changes(rules=rules, model=model)
        ask(connection, changes, actions.COMMAND_LINE, file=now, model=model)
