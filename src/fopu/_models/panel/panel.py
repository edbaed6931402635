"""A classifier and guidelines as one opinion of each post."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, State, Vectors, restored
from fopu._models.panel.head import Evidence, Head, Inputs
from fopu._models.panel.stand_in import ONE_CHECKED_IN, StandIn
from fopu._text.bases import HubClassifier
from fopu._text.bases.guidelines import Guideline
from fopu._text.reader import Encoded, Reader

BLOCK_ROWS = 100  # it learns so many posts at a time
_POSTS_BEFORE_CHECKS = 300  # the stand-in's first guesses say nothing of its later ones
_CHARACTERS_OF_OVERHEAD = 30

Lead = Callable[[Encoded], Floats]  # how far the whole model puts each post above its threshold


class Panel:
    """The Transformers' `readings` of a post are each one's log-odds and then its vector.

    A base of another kind has scored the posts already, and counts as one more opinion. The head
    for any abuse reads them all. Each guideline has its own head too, under its name.
    """

    def __init__(self, reader: Reader, widths: list[int] | None = None) -> None:
        """Without `widths`, those of the vectors, the networks are loaded to find them."""
        self._members = reader.transformers
        self._has_other = reader.base is not None and not isinstance(reader.base, HubClassifier)
        self._widths = widths or [each.network.width for each in self._members]
        odds = [1 + len(each.labels) for each in self._members]
        sizes = np.column_stack([odds, self._widths]).ravel().tolist()
        spans = [slice(*each) for each in pairwise(np.cumsum([0, *sizes]).tolist())]
        self._odds, self._vectors = spans[::2], spans[1::2]
        self._places = {
            each.name: at for at, each in enumerate(self._members) if isinstance(each, Guideline)
        }
        self.heads: dict[str | None, Head] = {None: Head(self._widths + [0] * self._has_other)}
        self.heads |= {name: Head([self._widths[at]]) for name, at in self._places.items()}
        self._stand_in, self._guessed = StandIn(self._widths[0], sum(sizes)), 0

    def among(self, reader: Reader) -> Self:
        """For other guidelines. Those that stay keep what they have learned."""
        panel, members = type(self)(reader), self._members
        places = [members.index(each) if each in members else None for each in panel._members]
        others = [len(members)] * self._has_other
        overall = self.heads[None].among(panel._widths + [0] * len(others), places + others)
        panel.heads[None] = overall
        panel.heads |= {
            name: self.heads[name] for name, at in panel._places.items() if places[at] is not None
        }
        return panel

    def consulted(self, encoded: Encoded, lead: Lead, needed: Bools | None = None) -> Encoded:
        """With every opinion. The Transformers read only what leaves the stand-in in doubt.

        While learning they also read the `needed` posts and a random few, and the stand-in learns.
        """
        assert encoded.strings is not None
        gists = self._members[0].network.gists(texts := encoded.strings[:, 0].tolist())
        guesses = self._stand_in.guess(gists)
        guessed = self._with(encoded, guesses)
        # A post is worth reading by its odds of a flag over its cost, which grows with its length.
        costs = np.log1p(np.fromiter(map(len, texts), np.float64) / _CHARACTERS_OF_OVERHEAD)
        guessed_leads = self._leads(guessed, lead) - costs[:, None]
        asked = in_doubt = self._stand_in.in_doubt(guessed_leads)
        if needed is not None:
            drawn = (encoded.keys >> np.uint64(40)) % np.uint64(ONE_CHECKED_IN) == 0
            asked = in_doubt | drawn | needed
        if not asked.any():
            return guessed
        readings = guesses.copy()
        readings[asked] = self._read(encoded.strings[asked])
        found = self._with(encoded, readings)
        if needed is None:
            return found
        if self._guessed >= _POSTS_BEFORE_CHECKS:
            weights, rows = np.where(in_doubt, 1.0, ONE_CHECKED_IN), in_doubt | drawn
            self._stand_in.check(guessed_leads[rows], self._leads(found, lead)[rows], weights[rows])
        self._stand_in.learn(gists[asked], readings[asked])
        self._guessed += len(encoded)
        # A post's record gets the scores that a user would have got, whatever is known of it since.
        served = self._with(encoded, np.where(in_doubt[:, None], readings, guesses))
        return replace(served, readings=readings)

    def read(self, encoded: Encoded) -> Encoded:
        """With every opinion, and no guesses."""
        assert encoded.strings is not None
        return self._with(encoded, self._read(encoded.strings))

    def learn(self, heads: list[str | None], posts: Encoded, said: Evidence, is_late: bool) -> None:
        """From new posts as `consulted` gave them, or from late news of posts as `read` did."""
        assert posts.readings is not None
        for head in heads:
            inputs = self._inputs(head, posts.readings, posts.base_odds)
            if not is_late:
                self.heads[head].observe(inputs)
            self.heads[head].learn(inputs, said)

    def keep_only_weights(self) -> None:
        """The rest tells which posts were learned, and only learning needs it."""
        for part in self._learners():
            part.keep_only_weights()

    def _learners(self) -> list[Head | StandIn]:
        return [*self.heads.values(), self._stand_in]

    def _read(self, strings: NDArray[np.object_]) -> Vectors:
        opinions = (each.opinion(*strings.T.tolist()) for each in self._members)
        return np.hstack([*opinions], dtype=np.float32)

    def _with(self, encoded: Encoded, readings: Vectors) -> Encoded:
        """The opinions of any abuse, and then of each of the reader's labels."""
        other = encoded.base_odds
        overall, *guidelines = (
            head.log_odds(self._inputs(name, readings, other)) for name, head in self.heads.items()
        )
        labels = [] if other is None else [other[:, 1:]]
        if isinstance(self._members[0], HubClassifier):
            labels = [readings[:, self._odds[0]][:, 1:].astype(np.float64)]
        opinions = np.column_stack([overall, *labels, *guidelines])
        return replace(encoded, opinions=opinions, readings=readings)

    def _inputs(self, head: str | None, readings: Vectors, other: Floats | None) -> Inputs:
        places = range(len(self._members)) if head is None else [self._places[head]]
        odds = readings[:, [self._odds[at].start for at in places]].astype(np.float64)
        if head is None and self._has_other:
            # Late news comes without a column's scores.
            odds = np.column_stack([odds, odds.max(axis=1) if other is None else other[:, 0]])
        return Inputs(odds, np.hstack([readings[:, self._vectors[at]] for at in places]))

    def _leads(self, encoded: Encoded, lead: Lead) -> Floats:
        """Over the Transformers' own thresholds, which the labels keep, and over the model's."""
        assert encoded.readings is not None
        own = encoded.readings[:, [odds.start for odds in self._odds]].max(axis=1)
        return np.column_stack([own, lead(encoded)])

    def state(self) -> State:
        learned = [{name: getattr(it, name) for name in it.LEARNED} for it in self._learners()]
        return {"widths": self._widths, "learned": learned, "guessed": self._guessed}

    @classmethod
    def restore(cls, reader: Reader, state: State) -> Self:
        widths = [int(each) for each in state["widths"]]
        if not 0 < sum(widths) < len(state["learned"][0]["_covariance"]) or min(widths) < 1:
            raise ValueError("its bases' vectors have the wrong widths")
        panel = cls(reader, widths)
        for part, saved in zip(panel._learners(), state["learned"], strict=True):
            for name in part.LEARNED:
                setattr(part, name, restored(saved[name], like=getattr(part, name)))
        panel._guessed = int(state["guessed"])
        return panel
