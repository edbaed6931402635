"""A change of the guidelines is a new version, which the learner then goes on from."""

from collections.abc import Mapping

from fopu._base.errors import FopuError
from fopu._models.moderator import Moderator
from fopu._models.views import parts_of
from fopu._service.storage import Database, actions, versions

_ATTEMPTS = 5  # since the learner may make a version meanwhile


def change(
    database: Database,
    actor: str,
    rules: Mapping[str, str | None],
    model: str | None = None,
    **detail: object,
) -> None:
    """Set `rules` by name; None removes one. `model` names another entailment model."""
    for _ in range(_ATTEMPTS):
        with database.read() as tx:
            head = versions.head(tx)
        guided = versions.load(database, head.number)
        before, both = parts_of(guided)[0].guidelines, {**guided.guidelines, **rules}
        standing = {name: rule for name, rule in both.items() if rule is not None}
        guided.set_guidelines(standing, entailment_model=model)
        packed = versions.Packed.of(guided) if parts_of(guided)[0].guidelines != before else None
        with database.write(actor) as tx:
            if versions.head(tx) == head:
                actions.note(tx, "guidelines", rules=rules, model=model, **detail)
                if packed:  # the guard judges what was learned, and not this change
                    taught = {"lesson": head.lesson, "post_cursor": head.post_cursor}
                    versions.add(tx, packed, "guided", head, held=head.held, **taught)
                return
    raise FopuError("The model keeps changing, so the guidelines could not be set. Try again.")


def entailment_model(model: Moderator) -> str | None:
    return next((each.model for each in parts_of(model)[0].guidelines), None)


def follow_flags(database: Database, given: Moderator) -> None:
    """Take what has changed in the file. What was changed in the console stays otherwise."""
    with database.read() as tx:
        last = actions.last_flags(tx, "guidelines")
    before, now, model = last.get("file", {}), given.guidelines, entailment_model(given)
    rules = {name: now.get(name) for name in before | now if before.get(name) != now.get(name)}
    if rules or model != last.get("model"):
        change(database, actions.COMMAND_LINE, rules, model, file=now)
