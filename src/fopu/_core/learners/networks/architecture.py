"""The networks as functions of one flat vector of weights.

A flat vector makes a step a few array operations, which can be checked before they are kept.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

from fopu._base.arrays import Bools, Features, SparseRows, Vectors

if TYPE_CHECKING:
    from fopu._core.learners.networks.settings import Network

InputKind: TypeAlias = Literal["vectors", "sparse", "tokens"]
Weights: TypeAlias = dict[str, Tensor]

# Sparse columns and token numbers first pick rows of a learned table.
_TABLE_WIDTHS = {"sparse": 16, "tokens": 32}
_MOST_TABLE_ROWS = 1 << 16
_TABLE_SPREAD = 0.05


def input_kind(features: Features) -> InputKind:
    if isinstance(features, SparseRows):
        return "sparse"
    return "tokens" if features.dtype.kind == "i" else "vectors"


class _Block(NamedTuple):
    """A named part of the flat vector, whose values start within `spread` of zero."""

    name: str
    shape: tuple[int, ...]
    spread: float = 0.0


class Architecture:
    """Which weights a network has for one kind of input, and its heads' scores under them."""

    def __init__(self, settings: "Network", width: int, reads: InputKind) -> None:
        self.reads = reads
        self._settings = settings
        self._recurrent = settings.kind == "lstm" and reads == "tokens"
        self._blocks = list(self._layout(width))
        self._sizes = [math.prod(block.shape) for block in self._blocks]
        self.size = sum(self._sizes)

    def initial_weights(self, seed: int) -> Vectors:
        spreads = np.repeat([block.spread for block in self._blocks], self._sizes)
        return np.random.default_rng(seed).uniform(-spreads, spreads).astype(np.float32)

    @cached_property
    def regularised(self) -> Bools:
        return np.repeat([not block.name.endswith("bias") for block in self._blocks], self._sizes)

    def named(self, flat: Tensor) -> Weights:
        parts = zip(self._blocks, flat.split_with_sizes(self._sizes), strict=True)
        return {block.name: part.view(block.shape) for block, part in parts}

    def head_scores(self, flat: Tensor, features: Features) -> Tensor:
        """Scores of shape (head, row). With Hedge, head 0 is linear in the input."""
        weights = self.named(flat)
        layers = self._sequence_layers if self._recurrent else self._vector_layers
        scores = [
            torch.addmv(weights[f"head{depth}.bias"], units, weights[f"head{depth}"])
            for depth, units in enumerate(layers(weights, features))
            if f"head{depth}" in weights
        ]
        return torch.stack(scores)

    def _layout(self, width: int) -> Iterator[_Block]:
        settings, size = self._settings, self._settings.size
        if self.reads != "vectors":
            table = (min(width, _MOST_TABLE_ROWS), _TABLE_WIDTHS[self.reads])
            yield _Block("table", table, _TABLE_SPREAD)
            width = table[1]
        # With one step there is no memory, so no forget gate.
        gates = 1 if settings.kind == "mlp" else 4 if self._recurrent else 3
        for depth in range(settings.layers + 1):
            if depth:
                yield _Block(f"layer{depth}", (width, gates * size), width**-0.5)
                yield _Block(f"layer{depth}.bias", (gates * size,))
                if self._recurrent:
                    yield _Block(f"layer{depth}.memory", (size, gates * size), size**-0.5)
                width = size
            if settings.hedge or depth == settings.layers:
                yield _Block(f"head{depth}", (width,))
                yield _Block(f"head{depth}.bias", (1,))

    def _vector_layers(self, weights: Weights, features: Features) -> Iterator[Tensor]:
        units = _one_vector_a_row(weights, features)
        yield units
        for depth in range(1, self._settings.layers + 1):
            sums = torch.addmm(weights[f"layer{depth}.bias"], units, weights[f"layer{depth}"])
            units = sums.relu() if self._settings.kind == "mlp" else _lstm_cell(sums, None)[0]
            yield units

    def _sequence_layers(self, weights: Weights, features: Features) -> Iterator[Tensor]:
        yield _one_vector_a_row(weights, features)
        tokens = torch.tensor(features)
        lengths = (tokens != 0).sum(1).clamp(min=1)
        packed = pack_padded_sequence(tokens, lengths, batch_first=True, enforce_sorted=False)
        units = functional.embedding(packed.data % len(weights["table"]), weights["table"])
        for depth in range(1, self._settings.layers + 1):
            sums = torch.addmm(weights[f"layer{depth}.bias"], units, weights[f"layer{depth}"])
            steps = sums.split_with_sizes(packed.batch_sizes.tolist())
            states = list(_lstm_states(steps, weights[f"layer{depth}.memory"]))
            units = torch.cat(states)
            yield _peaks(states)[packed.unsorted_indices]


def _one_vector_a_row(weights: Weights, features: Features) -> Tensor:
    if input_kind(features) == "vectors":
        return torch.from_numpy(np.require(features, np.float32, ["C", "W"]))
    table = weights["table"]
    if not isinstance(features, SparseRows):
        tokens = torch.tensor(features) % len(table)
        return functional.embedding_bag(tokens, table, mode="mean", padding_idx=0)
    first, stop = features.starts[0], features.starts[-1]
    return functional.embedding_bag(
        torch.tensor(features.columns[first:stop] % len(table), dtype=torch.int64),
        table,
        torch.tensor(features.starts[:-1] - first, dtype=torch.int64),
        mode="sum",
        per_sample_weights=torch.tensor(features.values[first:stop], dtype=torch.float32),
    )


def _lstm_states(steps: tuple[Tensor, ...], memory: Tensor) -> Iterator[Tensor]:
    """Each step holds the rows that are still going, longest first."""
    state, cell = _lstm_cell(steps[0][:, : 3 * len(memory)], None)
    yield state
    for sums in steps[1:]:
        going = len(sums)
        state, cell = _lstm_cell(torch.addmm(sums, state[:going], memory), cell[:going])
        yield state


def _peaks(states: list[Tensor]) -> Tensor:
    """Each unit's highest value, as one word anywhere can decide and the last state forgets it."""
    peaks = states[-1]
    for state in reversed(states[:-1]):
        ended = len(state) - len(peaks)
        peaks = state.maximum(functional.pad(peaks, (0, 0, 0, ended), value=-1.0))
    return peaks


def _lstm_cell(sums: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
    """`nn.LSTM` would spend two thirds of a one-step sequence multiplying a state of zeros."""
    admit, content, emit, *keep = sums.chunk(3 if past is None else 4, dim=1)
    cell = admit.sigmoid() * content.tanh()
    if past is not None:
        cell = cell + keep[0].sigmoid() * past
    return emit.sigmoid() * cell.tanh(), cell
