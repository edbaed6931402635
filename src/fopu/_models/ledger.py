"""The most recent rows that were learned, so that late news about one corrects the model once."""

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, State, restored
from fopu._core.feedback import NO_VERDICT, Feedback

CAPACITY = 1 << 18
_SCORE, _HALVINGS, _REPORTED, _VERDICT, _CHANCE = range(5)


class Ledger:
    """A ring of rows, each known by a 64-bit hash of its text. It holds no text."""

    def __init__(self) -> None:
        self._keys = np.zeros(CAPACITY, np.uint64)
        self._facts = np.zeros((CAPACITY, 5), np.float32)
        self._added = 0

    def add(
        self, keys: NDArray[np.uint64], scores: Floats, halvings: Floats, said: Feedback
    ) -> None:
        """`scores` and `halvings` say where each row stands in the tally, and how faded it is."""
        facts = np.column_stack([scores, halvings, said.reported, said.verdicts, said.chances])
        places = (self._added + np.arange(len(keys)))[-CAPACITY:] % CAPACITY
        self._keys[places], self._facts[places] = keys[-CAPACITY:], facts[-CAPACITY:]
        self._added += len(keys)

    def holds(self, keys: NDArray[np.uint64]) -> Bools:
        return np.isin(keys, self._keys[self._places(keys)])

    def find_news(
        self, keys: NDArray[np.uint64], news: Feedback
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Which of `news` tell something new, and the place of the row that each is about.

        Of several rows with one text, news goes to the latest that lacks it.
        """
        places = self._places(keys)
        copies: dict[int, list[int]] = {}
        for place in places[np.argsort((places - self._added) % CAPACITY)].tolist():
            copies.setdefault(int(self._keys[place]), []).append(place)
        found = []
        for row, key in enumerate(keys.tolist()):
            candidates = copies.get(key, [])
            while candidates:
                facts = self._facts[place := candidates.pop()]
                new_verdict = news.verdicts[row] not in (NO_VERDICT, facts[_VERDICT])
                if new_verdict or news.reported[row] > facts[_REPORTED]:
                    found.append((row, place))
                    break
        rows, places = np.array(found, np.intp).reshape(-1, 2).T
        return rows, places

    def read(self, places: NDArray[np.intp]) -> tuple[Floats, Floats, Feedback]:
        scores, halvings, *said = self._facts[places].astype(np.float64).T.copy()
        return scores, halvings, Feedback(*said)

    def amend(self, places: NDArray[np.intp], said: Feedback) -> None:
        self._facts[places, _REPORTED:] = np.column_stack(
            [said.reported, said.verdicts, said.chances]
        )

    def _places(self, keys: NDArray[np.uint64]) -> NDArray[np.intp]:
        held = self._keys[: self._added]
        # A sieve on the hashes' top bits spares sorting the whole ring on every call.
        sieve = np.zeros(1 << 18, np.bool_)
        sieve[keys >> np.uint64(46)] = True
        near = np.flatnonzero(sieve[held >> np.uint64(46)])
        return near[np.isin(held[near], keys)]

    def state(self) -> State:
        used = slice(self._added)
        return {"keys": self._keys[used], "facts": self._facts[used], "added": self._added}

    def restore(self, state: State) -> None:
        self._added = max(int(state["added"]), 0)
        for name, array in (("keys", self._keys), ("facts", self._facts)):
            array[: self._added] = restored(state[name], like=array[: self._added])
        facts = self._facts[: self._added]
        Feedback.of(len(facts), *facts[:, _REPORTED:].T)
        facts[:, _REPORTED] = facts[:, _REPORTED] > 0
