"""Fine-tuning on a stream: each post is scored, then learned, then learned once more later.

As with the hashed words, scores come from a running average of the weights.
"""

import copy
from collections import deque
from typing import NamedTuple, Self

import numpy as np
import torch

from fopu._base.arrays import State, Vectors
from fopu._core.learners.base import Observations
from fopu._models.fine_tuning.network import Network
from fopu._text.encoders.sentences import SENTENCE_MODELS
from fopu._text.pretrained import best_hardware, outputs, source_of

_BATCH, _RATE, _WARM_UP = 16, 8e-5, 30  # the last in steps
_HEAD_RATE = 1e-3  # the head starts from nothing
_AVERAGE_HALF_LIFE_POSTS = 2000
_AVERAGE_SHARE = 0.15  # early on, the half-life is this share of the posts so far
_POSTS_KEPT = 4096  # to be learned again; they are never saved


class _Example(NamedTuple):
    tokens: list[int]
    shift: float
    log_ratio: float
    weight: float


class Tuner:
    def __init__(self, name: str, network: Network, posts: int = 0) -> None:
        self.name, self._posts = name, posts
        self._average = network.to(best_hardware()[0]).eval()
        self._trainer: _Trainer | None = None

    @classmethod
    def start(cls, name: str) -> Self:
        name = name if name in SENTENCE_MODELS else source_of(name)
        return cls(name, Network.pretrained(SENTENCE_MODELS.get(name, name)))

    def scores(self, texts: list[str]) -> Vectors:
        tokens = self._average.tokens(texts)
        return outputs(tokens, 1, lambda rows: self._average([tokens[at] for at in rows]))[:, 0]

    def learn(self, texts: list[str], seen: Observations, seed: int) -> None:
        """Under the report likelihood. A hidden post with no verdict teaches nothing."""
        said = zip(self._average.tokens(texts), seen.shifts, seen.after, seen.weights, strict=True)
        examples = [each for each in map(_Example._make, said) if each.log_ratio and each.weight]
        trainer = self._trainer = self._trainer or _Trainer(self._average)
        rng = np.random.default_rng([seed, self._posts])
        with torch.random.fork_rng([]):
            torch.manual_seed(int(rng.integers(1 << 62)))  # for dropout
            for batch in trainer.batches(examples, rng):
                trainer.step(batch)
                self._posts += len(batch)
                half_life = min(_AVERAGE_HALF_LIFE_POSTS, _AVERAGE_SHARE * self._posts)
                trainer.pull(self._average, 1 - 0.5 ** (len(batch) / half_life))

    def __reduce__(self) -> tuple[object, ...]:
        return self.restore, (self.state(),)

    def state(self) -> State:
        return {"name": self.name, "posts": self._posts, "network": self._average.state()}

    @classmethod
    def restore(cls, state: State) -> Self:
        posts = max(int(state["posts"]), 0)
        return cls(str(state["name"]), Network.restore(state["network"]), posts)


class _Trainer:
    """What only learning needs. A model file leaves it out, so learning resumes gently."""

    def __init__(self, start: Network) -> None:
        shared = {id(start.table): start.table, id(start.tokenizer): start.tokenizer}
        self._network = network = copy.deepcopy(start, shared).train()
        self._optimizer = torch.optim.AdamW(
            [{"params": _learned(part)} for part in (network.encoder, network.head)], fused=True
        )
        self._kept: deque[_Example] = deque(maxlen=_POSTS_KEPT)
        self._steps = 0

    def batches(self, new: list[_Example], rng: np.random.Generator) -> list[list[_Example]]:
        """The new examples and as many earlier ones, in batches of similar length."""
        again = [self._kept[at] for at in rng.permutation(len(self._kept))[: len(new)]]
        self._kept.extend(new)
        both = new + again
        both = sorted((both[at] for at in rng.permutation(len(both))), key=lambda it: len(it[0]))
        parts = np.array_split(np.arange(len(both)), max(round(len(both) / _BATCH), 1))
        return [[both[at] for at in parts[i]] for i in rng.permutation(len(parts)) if both]

    def step(self, batch: list[_Example]) -> None:
        self._steps += 1
        # Adam's steps are as long for a few posts as for many, so a small batch gets shorter ones.
        pace = min(self._steps / _WARM_UP, 1) * min(len(batch) / _BATCH, 1) ** 0.5
        for group, rate in zip(self._optimizer.param_groups, (_RATE, _HEAD_RATE), strict=True):
            group["lr"] = pace * rate
        device, precision = best_hardware()
        with torch.autocast(device, precision, enabled=precision != torch.float32):
            scores = self._network([each.tokens for each in batch])[:, 0]
        shifts, log_ratios, weights = scores.new_tensor([each[1:] for each in batch]).T
        odds = scores.detach() + shifts
        scores.backward(weights * (odds.sigmoid() - (odds + log_ratios).sigmoid()) / len(batch))
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad()

    @torch.no_grad()
    def pull(self, average: Network, share: float) -> None:
        for slow, latest in zip(_learned(average), _learned(self._network), strict=True):
            slow.lerp_(latest, share)


def _learned(module: torch.nn.Module) -> list[torch.nn.Parameter]:
    return [weights for weights in module.parameters() if weights.requires_grad]
