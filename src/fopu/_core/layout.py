"""What a model's scores are made of. Like its settings, that stays fixed for its life."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from fopu._base.arrays import State

_MOST_FEATURES = 1 << 26
# Away from the posts that it was trained on, a pretrained base is too sure by about this factor.
OVERCONFIDENCE = 2.0


@dataclass(frozen=True)
class Layout:
    """`visible_groups` are known when scoring, so an offset to their scores closes their gaps.

    Other groups are known only while learning. For text they are guessed; otherwise they steer the
    weights.
    """

    width: int
    visible_groups: tuple[str, ...] = ()
    text: bool = False
    # If the score is a blend: each part's name and first weight. The learner's own part is first.
    parts: Mapping[str, float] = field(default_factory=dict)
    tuned: bool = False  # a Transformer adds to the blend, on the posts that it leaves in doubt
    base_learns: bool = False  # it is pretrained, and takes in verdicts by itself

    @property
    def has_base(self) -> bool:
        """Whether an outside part leads, so that scores are log-odds from the first post on."""
        return any(list(self.parts.values())[1:])

    @property
    def columns(self) -> int:
        """How many scores a post has: one for each part, and the Transformer's."""
        return max(len(self.parts), 1) + self.tuned

    def state(self) -> State:
        return vars(self) | {"parts": list(self.parts.items())}

    @classmethod
    def restore(cls, state: State) -> Self:
        if not 0 < (width := int(state["width"])) <= _MOST_FEATURES:
            raise ValueError(f"it claims {width} features")
        return cls(
            width,
            tuple(map(str, state["visible_groups"])),
            bool(state["text"]),
            {str(name): float(weight) for name, weight in state["parts"]},
            bool(state["tuned"]),
            bool(state.get("base_learns")),
        )
