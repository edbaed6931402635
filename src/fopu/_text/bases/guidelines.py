"""Written guidelines. An entailment model says how well each one describes a post."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self, TypeAlias

import numpy as np

from fopu._base.arrays import Floats, State, Vectors
from fopu._base.errors import FopuError
from fopu._text.bases.network import HARMLESS_PROBES, Network, network
from fopu._text.bases.wording import AS_WRITTEN, described
from fopu._text.lexicon import Lexicon
from fopu._text.odds import logit, shares
from fopu._text.pretrained import source_of
from fopu._text.toml import read_toml

ENTAILMENT_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
MOST_GUIDELINES = 10  # each is one more pass of the network over every post
LONGEST_GUIDELINE = 300
_MOST_BYTES = 100_000
_EXAMPLE = 'sexism = "No sexism."'
HOW_TO_GIVE = f"Give 1 to {MOST_GUIDELINES} guidelines, each like {_EXAMPLE}"
_PREJUDICE = re.compile(r"phobi[ac]|racis[mt]|semiti|ableis[mt]", re.I)
_HOSTILE = "This text is hateful."

GuidelineChoice: TypeAlias = Mapping[str, str] | str | os.PathLike[str]


@dataclass(frozen=True)
class Guideline:
    name: str
    rule: str  # as it was written
    description: str  # of a post that breaks it, which is what the model is asked
    model: str
    revision: str

    @classmethod
    def of(cls, name: str, rule: str, model: str, revision: str | None = None) -> Self:
        if not isinstance(rule, str):
            raise FopuError(f"It must be a sentence, as in {_EXAMPLE}")
        if len(rule) > LONGEST_GUIDELINE:
            raise FopuError(f"It is over {LONGEST_GUIDELINE} characters. Say it in one sentence.")
        guideline = cls(name, rule, described(rule), model, _network(model, revision).revision)
        if not rule.strip().startswith(AS_WRITTEN):
            guideline._check_spares_harmless_posts()
        return guideline

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def network(self) -> Network:
        return _network(self.model, self.revision)

    def opinion(self, blinded: list[str], written: list[str]) -> Floats:
        """As a `HubClassifier`'s. Only one about some group needs to know which a post names."""
        odds, vectors = self._read(blinded, self.description)
        named = [row for row, text in enumerate(written) if text != blinded[row]]
        is_prejudice = _PREJUDICE.search(self.description)
        if named and (is_prejudice or Lexicon.identity().match(self.description).any()):
            odds[named], _ = self._read([written[row] for row in named], self.description)
            if is_prejudice:  # the model takes "I am a gay man" for homophobic, but not hateful
                hostile, _ = self._read([blinded[row] for row in named], _HOSTILE)
                odds[named] = np.minimum(odds[named], hostile)
        return np.column_stack([odds, odds, vectors])

    def state(self) -> State:
        return asdict(self)

    def _read(self, texts: list[str], description: str) -> tuple[Floats, Vectors]:
        logits, vectors = self.network.read(texts, description)
        return logit(shares(logits)[:, self.network.entailment]), vectors

    def _check_spares_harmless_posts(self) -> None:
        odds, _ = self._read(list(HARMLESS_PROBES), self.description)
        if np.median(odds) > 0:
            raise FopuError(
                f"{self.description!r} fits harmless posts, such as "
                f"{HARMLESS_PROBES[odds.argmax()]!r}. Describe a post that breaks the rule, as in "
                f'"This text insults someone." If you mean it, start it with "{AS_WRITTEN}".'
            )


def guidelines_of(
    choice: GuidelineChoice, model: str | None, held: tuple[Guideline, ...] = ()
) -> tuple[Guideline, ...]:
    """From sentences by name, or from a TOML file of them.

    The model and its revision are by default those of the guidelines `held`, or else the latest.
    """
    rules = read_rules(choice) if isinstance(choice, str | os.PathLike) else choice
    if not isinstance(rules, Mapping) or len(rules) > MOST_GUIDELINES:
        raise FopuError(HOW_TO_GIVE)
    source = source_of(model or (held[0].model if held else ENTAILMENT_MODEL))
    revision = held[0].revision if held and held[0].model == source else None
    found: list[Guideline] = []
    for name, rule in rules.items():
        try:
            found.append(Guideline.of(str(name), rule, source, revision))
            revision = found[0].revision
        except FopuError as error:
            raise FopuError(f"The guideline {name!r}: {error}") from error
    return tuple(found)


def read_rules(path: str | os.PathLike[str]) -> dict[str, str]:
    return read_toml(path, "guidelines in", _EXAMPLE, _MOST_BYTES)


def _network(model: str, revision: str | None) -> Network:
    found = network(model, "entailment model", revision)
    if found.entailment is None or len(found.labels) < 2:
        raise FopuError(
            f"{model} is no entailment model: its labels are {', '.join(found.labels)}. Give a "
            "classifier of abuse as the base instead."
        )
    return found
