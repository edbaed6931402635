"""What the rest of the package may see of a `Moderator`, and models that share its weights."""

from collections.abc import Sequence
from dataclasses import replace

from fopu._base import modelfile
from fopu._base.arrays import Floats, Keys, State
from fopu._base.errors import FopuError
from fopu._core.engine import Engine
from fopu._core.findings.summary import Notice
from fopu._core.window.records import Records
from fopu._models.categories import Categories, layout_of
from fopu._models.moderator import Moderator
from fopu._models.policy import Decider, Decisions, Policy, Unwritten
from fopu._text import Texts
from fopu._text.encoders.hashed import Hashed
from fopu._text.folding import LATEST
from fopu._text.reader import Encoded, Reader


def parts_of(model: Moderator) -> tuple[Reader, Categories]:
    """For jobs that read texts on other threads or machines than the one that learns."""
    return model._reader, model._categories


def base_alone(model: Moderator) -> Moderator:
    """A model that decides as this one's base does, to compare with."""
    reader = model._reader
    if not (reader.base or reader.guidelines):
        raise FopuError("The model has no base.")
    blank = Moderator(fairness="none", lexicon=model.lexicon, markup=reader.markup)
    reader = replace(blank._reader, base=reader.base, guidelines=reader.guidelines)
    engine = Engine(layout_of(reader), blank._engine.settings)
    return Moderator._of(Decider(Policy(), Categories(reader, engine, model._categories.renaming)))


def origins(model: Moderator) -> tuple[str | None, str | None]:
    """The names of its base, and of the Transformer that it fine-tunes."""
    base, tuner = model._reader.base, model._categories.opinions.tuner
    return base.name if base else None, tuner.name if tuner else None


def state_of(model: Moderator) -> State:
    return model._state()


def with_todays_reading(model: Moderator) -> Moderator:
    """Use up a model that is about to learn its posts again. Any weights keep their features."""
    old, (first, *others) = model._categories, model._reader.parts
    markup = "auto" if old.reader.edition == 1 else old.reader.markup
    old.reader = reader = replace(old.reader, markup=markup, edition=LATEST)
    if old.overall.window.rows or not isinstance(first, Hashed):
        return model
    reader.parts = Hashed(first.characters), *others
    engine = Engine(layout_of(reader), old.overall.settings)
    new = Categories(reader, engine, old.renaming, old.by_reason, old.opinions.tuner)
    return Moderator._of(Decider(policy_of(model), new))


def scoring_file(model: Moderator) -> bytes:
    return modelfile.dumps(model._state(scoring_only=True))


def forget_posts(model: Moderator, ids: Sequence[str], texts: Keys) -> bool:
    """Have it no longer know these posts by id, or by the hash of a text. False if it never did."""
    hashed = Records.of(len(ids), False, ids=ids).ids
    known = [engine.forget(hashed, texts) for engine in model._categories.engines.values()]
    return any(known)


class _OneReason(Categories):
    """A reason's category in the place of the overall one."""

    def __init__(self, whole: Categories, name: str) -> None:
        vars(self).update(vars(whole), overall=whole.reasons[name])
        self._whole, self._name = whole, name
        self.by_reason, self.reasons, self.guidelines, self.alone = False, {}, (), ()

    def log_odds(self, posts: Encoded) -> dict[str | None, Floats]:
        return {None: self._whole.log_odds(posts)[self._name]}


def of_reason(model: Moderator, reason: str) -> Moderator:
    """One reason's category as a model of its own, to score with. It shares the weights."""
    own = model._decider.thresholds().get(name := model._categories.category_of(reason))
    policy = Policy({None: own} if own and policy_of(model).thresholds else {})
    return Moderator._of(Decider(policy, _OneReason(model._categories, name)))


def decisions(model: Moderator, texts: object, unwritten: Unwritten) -> Decisions:
    """As `decide`, for a caller who knows more of what was written before."""
    return model._decider.decide(Texts.of(texts), None, unwritten)


def policy_of(model: Moderator) -> Policy:
    return model._decider.policy


def under(model: Moderator, policy: Policy) -> Moderator:
    """The model with other thresholds and rules. It shares the weights."""
    return Moderator._of(model._decider.under(policy))


def unmet_targets(model: Moderator) -> list[Notice]:
    """Why a precision target among its thresholds flags or hides nothing."""
    return list(model._decider.unmet_targets())
