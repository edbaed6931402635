"""Written guidelines. An entailment model says how well each one describes a post."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError
from fopu._text.bases.column import logit
from fopu._text.bases.kind import Opinion, shares
from fopu._text.bases.network import HARMLESS_PROBES, Network, Output, network
from fopu._text.bases.wording import AS_WRITTEN, described
from fopu._text.lexicon import Lexicon
from fopu._text.pretrained import source_of

ENTAILMENT_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
MOST_GUIDELINES = 10  # each is one more pass of the network over every post
LONGEST_GUIDELINE = 300
_MOST_BYTES = 100_000
_EXAMPLE = 'sexism = "No sexism."'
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
        if len(rule) > LONGEST_GUIDELINE:
            raise FopuError(f"It is over {LONGEST_GUIDELINE} characters. Say it in one sentence.")
        description = described(rule)
        guideline = cls(name, rule, description, model, _network(model, revision).revision)
        if not rule.strip().startswith(AS_WRITTEN):
            guideline._check_spares_harmless_posts()
        return guideline

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(**{name: str(value) for name, value in state.items()})

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def network(self) -> Network:
        return _network(self.model, self.revision)

    def opinion(self, blinded: list[str], written: list[str]) -> Opinion:
        """Only a guideline that is about some group needs to know which one a post names."""
        odds, vectors = self._read(blinded, self.description)
        named = [row for row, text in enumerate(written) if text != blinded[row]]
        is_prejudice = _PREJUDICE.search(self.description)
        if named and (is_prejudice or Lexicon.identity().match(self.description).any()):
            odds[named], _ = self._read([written[row] for row in named], self.description)
            if is_prejudice:  # the model takes "I am a gay man" for homophobic, but not hateful
                hostile, _ = self._read([blinded[row] for row in named], _HOSTILE)
                odds[named] = np.minimum(odds[named], hostile)
        return Opinion(np.column_stack([odds, odds]), vectors)

    def state(self) -> State:
        return asdict(self)

    def _read(self, texts: list[str], description: str) -> Output:
        logits, vectors = self.network.read(texts, description)
        return Output(logit(shares(logits)[:, self.network.entailment]), vectors)

    def _check_spares_harmless_posts(self) -> None:
        odds: Floats = self._read(list(HARMLESS_PROBES), self.description).logits
        if np.median(odds) > 0:
            raise FopuError(
                f"{self.description!r} fits harmless posts, such as "
                f"{HARMLESS_PROBES[odds.argmax()]!r}. Describe a post that breaks the rule, as in "
                f'"This text insults someone." If you mean it, start it with "{AS_WRITTEN}".'
            )


def guidelines_of(
    choice: GuidelineChoice | None, model: str | None, revision: str | None = None
) -> tuple[Guideline, ...]:
    """From sentences by name, or from a TOML file of them. By default, on the latest revision."""
    if choice is None:
        if model is not None:
            raise FopuError("An entailment model is for guidelines, and there are none.")
        return ()
    rules = read_rules(choice) if isinstance(choice, str | os.PathLike) else choice
    if not isinstance(rules, Mapping) or not 0 < len(rules) <= MOST_GUIDELINES:
        raise FopuError(f"Give 1 to {MOST_GUIDELINES} guidelines, each like {_EXAMPLE}")
    source = source_of(model or ENTAILMENT_MODEL)
    found: list[Guideline] = []
    for name, rule in rules.items():
        try:
            if not isinstance(rule, str):
                raise FopuError(f"It must be a sentence, as in {_EXAMPLE}")
            found.append(Guideline.of(str(name), rule, source, revision))
            revision = found[0].revision
        except FopuError as error:
            raise FopuError(f"The guideline {name!r}: {error}") from error
    return tuple(found)


def read_rules(path: str | os.PathLike[str]) -> dict[str, str]:
    failure = f"Cannot read the guidelines in {path}"
    hint = f"It is a TOML file, with a line such as {_EXAMPLE} for each."
    try:
        with Path(path).open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise FopuError(f"{failure}: it is over {_MOST_BYTES:,} bytes.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FopuError(f"{failure}: save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError, OSError) as error:
        raise FopuError(f"{failure}: {getattr(error, 'strerror', error)}. {hint}") from error


def _network(model: str, revision: str | None) -> Network:
    found = network(model, "entailment model", revision)
    if found.entailment is None or len(found.labels) < 2:
        raise FopuError(
            f"{model} is no entailment model: its labels are {', '.join(found.labels)}. Give a "
            "classifier of abuse as the base instead."
        )
    return found
