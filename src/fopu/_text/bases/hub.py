"""A Hugging Face text classifier as a base."""

import re
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._base.errors import FopuError, require
from fopu._text.bases.kind import log_odds_of
from fopu._text.lexicon import Lexicon
from fopu._text.pretrained import (
    Pretrained,
    batches_by_length,
    best_hardware,
    load,
    padded,
    source_of,
)

_MOST_TOKENS = 512
_MOST_CHARACTERS = 32 * _MOST_TOKENS
# Of a sentiment model, the positive label is the harmless one.
_HARMLESS = re.compile(
    r"(no|non|not)[\W_].*|(non|not)(toxic|hate|offensive|abusive|spam).*|label_0|0|"
    r"acceptable|benign|clean|ham|neither|neutral|none|normal|ok|positive|safe",
    re.IGNORECASE,
)
# One batch at a time: PyTorch fills the cores itself, and setting a length changes the tokenizer.
_RUNNING = threading.Lock()


@dataclass(frozen=True)
class HubClassifier:
    name: str
    revision: str
    abusive: tuple[str, ...]  # the model's labels that stand for abuse

    @classmethod
    def of(cls, model: str, labels: Sequence[str] = ()) -> Self:
        """Its latest revision. Without `labels`, all but the harmless ones count as abuse."""
        _, network, revision = _load(name := source_of(model), None)
        known = _labels_of(network)
        if unknown := [label for label in labels if label not in known]:
            raise FopuError(f"{name} has no label {unknown[0]!r}. It has {', '.join(known)}.")
        return cls(name, revision, tuple(dict.fromkeys(labels)) or _abusive(name, network))

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(str(state["name"]), str(state["revision"]), tuple(map(str, state["abusive"])))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.abusive if len(self.abusive) > 1 else ()

    def log_odds(self, texts: list[str]) -> Floats:
        torch = require("torch", "transformers")
        with _RUNNING, torch.inference_mode():
            tokenizer, network, _ = _load(self.name, self.revision)
            device, known = network.device.type, _labels_of(network)
            if not set(self.abusive) <= set(known):
                raise FopuError(f"The base {self.name} lacks labels that this model learned from.")
            positions = getattr(network.config, "max_position_embeddings", _MOST_TOKENS)
            tokens = tokenizer(
                [text[:_MOST_CHARACTERS] for text in texts],
                truncation=True,
                max_length=min(_MOST_TOKENS, positions, tokenizer.model_max_length),
            )["input_ids"]
            found, exclusive = np.zeros((len(texts), len(known))), _is_exclusive(network)
            for rows in batches_by_length(tokens, device):
                ids, mask = padded([tokens[row] for row in rows], tokenizer.pad_token_id, device)
                logits = network(ids, attention_mask=mask).logits
                found[rows] = (logits.softmax(1) if exclusive else logits.sigmoid()).cpu().numpy()
        return log_odds_of(found[:, list(map(known.index, self.abusive))], exclusive=exclusive)

    def state(self) -> State:
        return {"kind": "hub", **asdict(self)}


@lru_cache(maxsize=2)
def _load(name: str, revision: str | None) -> Pretrained:
    found = load(name, "base", revision)
    found.model.to(best_hardware()[0])
    return found


def _labels_of(network: Any) -> list[str]:
    return [str(label) for _, label in sorted(network.config.id2label.items())]


def _is_exclusive(network: Any) -> bool:
    config = network.config
    return bool(config.num_labels > 1 and config.problem_type != "multi_label_classification")


def _abusive(name: str, network: Any) -> tuple[str, ...]:
    known = _labels_of(network)
    abusive = tuple(label for label in known if len(known) == 1 or not _HARMLESS.fullmatch(label))
    # Some toxicity models also say which identities a text mentions.
    names_a_group = Lexicon.identity().match([label.replace("_", " ") for label in abusive]).any()
    all_the_same = _is_exclusive(network) and len(abusive) == len(known)
    numbered = len(known) > 2 and "LABEL_0" in known
    if not abusive or names_a_group or all_the_same or numbered:
        raise FopuError(
            f"It is not clear which labels of {name} stand for abuse. Name each with --base-label, "
            f"or `base_labels=` in Python. It has {', '.join(known)}."
        )
    return abusive
