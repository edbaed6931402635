"""A Hugging Face text classifier as a base."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from fopu._base.arrays import Floats, State, sigmoid
from fopu._base.errors import FopuError
from fopu._text.bases.blinding import as_anyone
from fopu._text.bases.network import Network, network
from fopu._text.lexicon import Lexicon
from fopu._text.odds import log_odds_of, shares
from fopu._text.pretrained import source_of

# Of a sentiment model, the positive label is the harmless one.
_HARMLESS = re.compile(
    r"(no|non|not)[\W_].*|(non|not)(toxic|hate|offensive|abusive|spam).*|label_0|0|"
    r"acceptable|benign|clean|ham|neither|neutral|none|normal|ok|positive|safe",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class HubClassifier:
    name: str
    revision: str
    abusive: tuple[str, ...]  # the model's labels that stand for abuse

    @classmethod
    def of(cls, model: str, labels: Sequence[str] = ()) -> Self:
        """Its latest revision. Without `labels`, all but the harmless ones count as abuse."""
        reader = network(name := source_of(model), "base")
        known = reader.labels
        if reader.entailment is not None:
            raise FopuError(
                f"{name} is an entailment model, which knows nothing of abuse until it is given "
                f"guidelines. Use --guidelines FILE --entailment-model {name}, or `guidelines=` "
                "and `entailment_model=` in Python."
            )
        if unknown := [label for label in labels if label not in known]:
            raise FopuError(f"{name} has no label {unknown[0]!r}. It has {', '.join(known)}.")
        return cls(name, reader.revision, tuple(dict.fromkeys(labels)) or _abusive(name, reader))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.abusive if len(self.abusive) > 1 else ()

    @property
    def network(self) -> Network:
        return network(self.name, "base", self.revision)

    def opinion(self, blinded: list[str], written: list[str]) -> Floats:
        """The log-odds that a `TextBase` would give, and then its vector of each post."""
        reader = self.network
        if not set(self.abusive) <= set(reader.labels):
            raise FopuError(f"The base {self.name} lacks labels that this model learned from.")
        logits, vectors = reader.read(blinded)
        if named := [row for row, text in enumerate(written) if text != blinded[row]]:
            logits[named] += reader.read([as_anyone(blinded[row]) for row in named])[0]
            logits[named] /= 2
        found = shares(logits) if reader.is_exclusive else sigmoid(logits)
        abusive = found[:, list(map(reader.labels.index, self.abusive))]
        return np.hstack([log_odds_of(abusive, exclusive=reader.is_exclusive), vectors])

    def state(self) -> State:
        return {"kind": "hub", **asdict(self)}


def _abusive(name: str, reader: Network) -> tuple[str, ...]:
    known = reader.labels
    abusive = tuple(label for label in known if len(known) == 1 or not _HARMLESS.fullmatch(label))
    # Some toxicity models also say which identities a text mentions.
    names_a_group = Lexicon.identity().match([label.replace("_", " ") for label in abusive]).any()
    all_the_same = reader.is_exclusive and len(abusive) == len(known)
    numbered = len(known) > 2 and "LABEL_0" in known
    if not abusive or names_a_group or all_the_same or numbered:
        raise FopuError(
            f"It is not clear which labels of {name} stand for abuse. Name each with --base-label, "
            f"or `base_labels=` in Python. It has {', '.join(known)}."
        )
    return abusive
