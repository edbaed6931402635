"""The records of the most recent posts, so that late news about one corrects the model once."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, Keys, State, restored
from fopu._core.tally.histogram import CENTRES, bins_of
from fopu._core.window.records import NO_ID, Records

CAPACITY = 1 << 18
_TEXT, _ID = range(2)
_REPORTED, _HIDDEN, _VERDICT, _CHANCE = range(3, 7)
_NONE = -1  # stored in place of NaN


class Counted(NamedTuple):
    """How posts entered the tally."""

    scores: Floats
    weights: Floats
    halvings: Floats  # how often the tally had halved by then


class Ledger:
    """A ring of records, each known by hashes of its text and of its id. It holds no text."""

    def __init__(self, parts: int = 0) -> None:
        """`parts` is the number of parts that a blended score has."""
        self.parts = np.zeros((CAPACITY, parts), np.float32)
        self._keys = np.zeros((2, CAPACITY), np.uint64)
        self._facts = np.zeros((CAPACITY, 7), np.float32)
        self._added = 0

    def add(self, text_keys: Keys, records: Records, counted: Counted, parts: Floats) -> None:
        kept = slice(-CAPACITY, None)
        places = (self._added + np.arange(len(records)))[kept] % CAPACITY
        self._keys[:, places] = text_keys[kept], records.ids[kept]
        self._facts[places, :_REPORTED] = np.column_stack(counted)[kept]
        self.parts[places] = parts[kept]
        self.amend(places, records[kept], counted.scores[kept])
        self._added += len(records)

    def latest(self, posts: int) -> NDArray[np.intp]:
        """The places of the most recent posts, up to this many."""
        return np.arange(max(self._added - posts, 0), self._added) % CAPACITY

    def holds(self, text_keys: Keys) -> Bools:
        return np.isin(text_keys, self._keys[_TEXT, self._places(_TEXT, text_keys)])

    def find(self, text_keys: Keys, ids: Keys) -> NDArray[np.intp]:
        """The place of each post, or -1. It is found by its id or, failing that, by its text.

        Posts with one text are handed out in turn, those with a report or a verdict first. So news
        that is sent again meets the posts that it met before.
        """
        named = self._places(_ID, ids[ids != NO_ID])
        by_id = dict(zip(self._keys[_ID, named].tolist(), named.tolist(), strict=True))
        alike = self._places(_TEXT, text_keys)
        facts = self._facts[alike]
        known = np.lexsort([facts[:, _VERDICT] != _NONE, facts[:, _REPORTED]])
        by_text: defaultdict[tuple[int, bool], list[int]] = defaultdict(list)
        for place in alike[known].tolist():
            text, id_ = self._keys[:, place].tolist()
            by_text[text, id_ == NO_ID].append(place)

        def place_of(text: int, id_: int) -> int:
            if id_ in by_id:
                return int(by_id[id_])
            # A post with another id is another post, whatever its text.
            candidates = by_text[text, True] or (id_ == NO_ID and by_text[text, False])
            return candidates.pop() if candidates else -1

        return np.array(list(map(place_of, text_keys.tolist(), ids.tolist())), np.intp)

    def read(self, places: NDArray[np.intp]) -> tuple[Records, Counted]:
        *counted, reported, hidden, verdicts, chances = self._facts[places].T.astype(float, "C")
        verdicts, chances = (np.where(it < 0, np.nan, it) for it in (verdicts, chances))
        ids = self._keys[_ID, places]
        return Records(ids, reported, hidden > 0, verdicts, chances), Counted(*counted)

    def amend(self, places: NDArray[np.intp], records: Records, scores: Floats) -> None:
        self._facts[places, 0] = scores
        said = [records.reported, records.hidden, records.verdicts, records.chances]
        self._facts[places, _REPORTED:] = np.nan_to_num(np.column_stack(said), nan=_NONE)

    def move_scores(self, bins: NDArray[np.intp]) -> None:
        """Follow the tally, so that late news finds each post in the bin that now counts it."""
        scores = self._facts[: self._added, 0]
        scores[:] = CENTRES[bins[bins_of(scores.astype(np.float64))]]

    def _places(self, kind: int, keys: Keys) -> NDArray[np.intp]:
        """Where these keys are, oldest first."""
        held = self._keys[kind, : self._added]
        # A sieve on the hashes' top bits spares sorting the whole ring on every call.
        sieve = np.zeros(1 << 18, np.bool_)
        sieve[keys >> np.uint64(46)] = True
        near = np.flatnonzero(sieve[held >> np.uint64(46)])
        places = near[np.isin(held[near], keys)]
        return places[np.argsort((places - self._added) % CAPACITY)]

    def state(self) -> State:
        used = slice(self._added)
        state = {"keys": self._keys[:, used], "facts": self._facts[used], "added": self._added}
        return state | ({"parts": self.parts[used]} if self.parts.size else {})

    def restore(self, state: State) -> None:
        self._added = max(int(state["added"]), 0)
        keys, facts = self._keys[:, : self._added], self._facts[: self._added]
        keys[:], facts[:] = restored(state["keys"], like=keys), restored(state["facts"], like=facts)
        if self.parts.size:
            self.parts[: self._added] = restored(state["parts"], like=self.parts[: self._added])
        shares = facts[:, [1, _REPORTED, _HIDDEN]]
        in_range = ((shares >= 0) & (shares <= 1)).all() and (facts[:, _CHANCE] <= 1).all()
        if not (
            in_range and facts[:, _CHANCE].all() and np.isin(facts[:, _VERDICT], (-1, 0, 1)).all()
        ):
            raise ValueError("its records are out of range")
