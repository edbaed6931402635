"""What the rest of the package may see of a `Moderator`, and models that share its weights."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from fopu._base import modelfile
from fopu._base.arrays import Keys, State
from fopu._base.errors import FopuError
from fopu._core.findings.summary import Notice
from fopu._core.window.records import Records
from fopu._models.categories import Categories
from fopu._models.moderator import Moderator
from fopu._models.older.readers import renewed_reader
from fopu._models.policy import Decisions, Policy, Unwritten
from fopu._text import Texts
from fopu._text.bases import BaseScores
from fopu._text.reader import Reader


def parts_of(model: Moderator) -> tuple[Reader, Categories]:
    """For jobs that read texts on other threads or machines than the one that learns."""
    return model._reader, model._categories


def base_alone(model: Moderator) -> Moderator:
    """A model that decides as this one's base does, to compare with."""
    reader = model._reader
    if not (reader.base or reader.guidelines):
        raise FopuError("The model has no base.")
    alone = Moderator(
        base=BaseScores(),
        fairness="none",
        lexicon=model.lexicon,
        identity_blind=False,
        markup=reader.markup,
    )
    alone._reader = replace(alone._reader, base=reader.base, guidelines=reader.guidelines)
    alone._categories = Categories(
        alone._engine, False, model._categories.renaming, reader=alone._reader
    )
    return alone._follow(Policy())


def origins(model: Moderator) -> tuple[str | None, str | None]:
    """The names of its base, and of the Transformer that it fine-tunes."""
    base, tuner = model._reader.base, model._categories.opinions.tuner
    return base.name if base else None, tuner.name if tuner else None


def state_of(model: Moderator) -> State:
    return model._state()


def with_todays_reading(model: Moderator) -> Moderator:
    state = model._state()
    reader = renewed_reader(state["reader"], has_learned=model._engine.window.rows > 0)
    return Moderator._restore(state | {"reader": reader})


def scoring_file(model: Moderator) -> bytes:
    return modelfile.dumps(deepcopy(model)._keep_only_weights()._state())


def forget_posts(model: Moderator, ids: Sequence[str], texts: Keys) -> bool:
    """Have it no longer know these posts by id, or by the hash of a text. False if it never did."""
    hashed = Records.of(len(ids), False, ids=ids).ids
    known = [engine.forget(hashed, texts) for engine in model._categories.engines.values()]
    return any(known)


def of_reason(model: Moderator, reason: str) -> Moderator:
    """One reason's category as a model of its own, to score with. It shares the weights."""
    view = Moderator.__new__(Moderator)
    view._reader, view._categories = model._reader, model._categories.only(reason)
    own = model._decider.thresholds().get(model._categories.renaming(reason))
    return view._follow(Policy({None: own} if own and policy_of(model).thresholds else {}))


def decisions(model: Moderator, texts: object, unwritten: Unwritten) -> Decisions:
    """As `decide`, for a caller who knows more of what was written before."""
    return model._decide(Texts.of(texts), None, unwritten)


def policy_of(model: Moderator) -> Policy:
    return model._decider.policy


def under(model: Moderator, policy: Policy) -> Moderator:
    """The model with other thresholds and rules. It shares the weights."""
    view = Moderator.__new__(Moderator)
    vars(view).update(vars(model), _decider=model._decider.under(policy))
    return view


def unmet_targets(model: Moderator) -> list[Notice]:
    """Why a precision target among its thresholds flags or hides nothing."""
    return list(model._decider.unmet_targets())
