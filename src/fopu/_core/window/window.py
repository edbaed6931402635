"""The records of the recent posts, and of a sample of older ones."""

from collections import defaultdict
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, Keys, State, restored
from fopu._core.membership import Membership, check_group_count
from fopu._core.window.columns import NO_VERDICT, Columns, member_of, packed, unpacked
from fopu._core.window.fading import Clock
from fopu._core.window.records import NO_ID, PICKED, Records

RECENT = 1 << 18  # posts, all of which are kept
_OLDER = 1 << 14  # the size of the sample of those before them
_UNRIPE = 0.02

# The columns of `Window.totals`.
ROWS, REPORTS, VERDICTS, UNSEEN = range(4)

Places = NDArray[np.intp]


class Scored(NamedTuple):
    """What the model made of some posts just before it learned them, as in `Columns`."""

    scores: Floats
    peaks: Floats
    guesses: Bools
    raided: Bools


class Window:
    """With the weights, all the state that a model has. Late news edits a record."""

    def __init__(self, parts: int, groups: tuple[str, ...]) -> None:
        self.groups: list[str] = []
        self.clock = Clock()
        self.drift_row = 0  # the last row at which what gets reported was found to have changed
        self.seen_rate = 1.0  # the report rate, as last estimated before hiding concealed it
        self._held, self._size = Columns.blank(0, parts, 0), 0
        self._departed = np.zeros((1, 4))
        self._admit(groups)

    @property
    def rows(self) -> int:
        """How many posts there have been."""
        return self.clock.posts

    @property
    def columns(self) -> Columns:
        """Oldest first."""
        return self._held.at(slice(self._size))

    def weights(self, columns: Columns) -> Floats:
        """How many posts of today each of these records stands for."""
        return np.asarray(
            np.exp2(columns.stamps - self.clock.now, dtype=np.float64) * columns.counts
        )

    def taught(self) -> Floats:
        """How much each record counts as a verdict on a picked post."""
        held = self.columns
        return self.weights(held._replace(counts=held.records().taught.astype(np.float32)))

    def ripe_weights(self) -> Floats:
        """The weights of all records, allowing for the reports that are still to come.

        Posts since the last one to get a late report look cleaner than they are. As far as reports
        come late, those posts hardly count yet, and do not make the earlier ones fade.
        """
        held = self.columns
        weights = self.weights(held)
        if len(late := np.flatnonzero(~np.isnan(held.late_scores) & (held.chances != PICKED))):
            share = weights[late].sum() / (weights @ held.records().suspect + 1e-30)
            weights[: late[-1] + 1] *= np.exp2(share * (self.clock.now - held.stamps[late[-1]]))
            weights[late[-1] + 1 :] *= max(1 - share, _UNRIPE)
        return weights

    def totals(self) -> Floats:
        """Of all posts that there have been, then of each group's."""
        return self._departed + self._count(self.columns)

    def members(self, groups: Membership | None, rows: int) -> Bools:
        """Membership with a column for every group so far. New groups are admitted."""
        groups = Membership.none(rows) if groups is None else groups
        present = [
            each for each in zip(groups.names, groups.members.T, strict=True) if each[1].any()
        ]
        self._admit(tuple(name for name, _ in sorted(present, key=lambda each: each[1].argmax())))
        members = np.zeros((rows, len(self.groups)), np.bool_)
        for name, column in present:
            members[:, self.groups.index(name)] |= column
        return members

    def add(
        self, texts: Keys | None, records: Records, members: Bools, counts: Floats, scored: Scored
    ) -> None:
        places = slice(self._size, self._size + len(records))
        if places.stop > len(self._held.ids):
            room = places.stop + min(places.stop, _OLDER)
            larger = Columns.blank(room, self._held.scores.shape[1], len(self.groups))
            larger.put(slice(self._size), self.columns)
            self._held = larger
        self._size, new, guesses = places.stop, self._held.at(places), packed(scored.guesses)
        new.texts[:], new.ids[:] = 0 if texts is None else texts, records.ids
        new.scores[:], new.peaks[:], new.raided[:] = scored.scores, scored.peaks, scored.raided
        new.groups[:], new.guesses[:, : guesses.shape[1]] = packed(members), guesses
        new.counts[:], new.eras[:], new.late_scores[:] = counts, 0, np.nan
        new.stamps[:] = self.clock.stamp(_teaches(records, counts, scored.raided))
        new.write(slice(None), records)

    def read(self, places: Places) -> tuple[Records, Bools, Floats]:
        """The records at these places, their groups, and how much each post counted."""
        found = self._held.at(places)
        members = unpacked(found.groups, len(self.groups))
        return found.records(), members, found.counts.astype(np.float64)

    def amend(
        self, places: Places, new: Records, members: Bools, scores: Floats, raided: Bools
    ) -> None:
        """Take in late news of distinct posts, whose first parts now give these `scores`."""
        (old, _, counts), held = self.read(places), self._held
        reported = new.suspect & ~old.suspect
        held.write(places, new)
        held.groups[places] = packed(members)
        held.late_scores[places[reported]] = scores[reported, 0]
        held.raided[places] |= raided & reported
        parts = held.scores[:, : scores.shape[1]]
        # A brigade's posts scored high only because its reports were believed.
        dismissed = new.verdicts < old.reported
        np.minimum.at(parts, places[dismissed], scores[dismissed])
        # A picked post's verdict is a test of the model that picked it, not of an earlier one.
        tested = new.taught & ~(old.judged | old.suspect)
        parts[places[tested]] = scores[tested]
        self.clock.note_late(int((_teaches(new, counts, raided) & reported).sum()))

    def note_picked(self, texts: Keys, in_stream: bool) -> Records:
        """Verdicts on these texts will teach, but be no evidence of how well the model does.

        Posts that were learned only for their verdicts are not `in_stream`, and count as none.
        """
        held, places = self._held, _places(self.columns.texts, texts)
        held.chances[places] = np.nan_to_num(held.chances[places], nan=PICKED)
        held.counts[places] *= in_stream
        return held.at(places).records()

    def holds(self, texts: Keys) -> Bools:
        return np.isin(texts, self._held.texts[_places(self.columns.texts, texts)])

    def find(self, texts: Keys, ids: Keys) -> Places:
        """The place of each post, or -1. It is found by its id or, failing that, by its text.

        Posts with one text are handed out in turn, those with a report or a verdict first. So news
        that is sent again meets the posts that it met before.
        """
        held = self.columns
        named = _places(held.ids, ids[ids != NO_ID])
        by_id = dict(zip(held.ids[named].tolist(), named.tolist(), strict=True))
        alike = _places(held.texts, texts)
        known = np.lexsort([held.verdicts[alike] != NO_VERDICT, held.reported[alike]])
        by_text: defaultdict[tuple[int, bool], list[int]] = defaultdict(list)
        for place in alike[known].tolist():
            by_text[int(held.texts[place]), bool(held.ids[place] == NO_ID)].append(place)

        def place_of(text: int, id_: int) -> int:
            if id_ in by_id:
                return int(by_id[id_])
            # A post with another id is another post, whatever its text.
            candidates = by_text[text, True] or (id_ == NO_ID and by_text[text, False])
            return candidates.pop() if candidates else -1

        return np.array(list(map(place_of, texts.tolist(), ids.tolist())), np.intp)

    def forget(self, places: Places) -> None:
        """Nothing then tells which posts these were. Their scores and fates still count."""
        self._held.texts[places] = self._held.ids[places] = NO_ID

    def note_drift(self, recent: int) -> None:
        """All but the `recent` records describe another stream: let them weigh as much as those."""
        held = self.columns
        earlier = self.weights(held)[:-recent].sum()
        held.stamps[:-recent] -= np.log2(max(earlier / recent, 1))
        self.clock.restart()
        self.drift_row = self.rows

    def begin_era(self, recent: int) -> None:
        """The `recent` posts were reported at another rate than those before them."""
        earlier = self.columns.eras[:-recent]
        earlier += earlier < np.iinfo(earlier.dtype).max

    def thin(self) -> None:
        """Keep a sample of the older records, each standing for those that go (Duffield 2007).

        Reports and verdicts get half of the room, however rare they are.
        """
        if (old := self._size - RECENT) <= _OLDER:
            return
        held = self._held.at(slice(old))
        weights = self.weights(held) + 1e-30
        telling = (held.reported > 0) | (held.verdicts != NO_VERDICT)
        claims = weights / np.bincount(telling, weights)[telling.astype(np.intp)]
        priorities = claims / (1 - np.random.default_rng(self.rows).random(old))
        bar = np.partition(priorities, -_OLDER - 1)[-_OLDER - 1]
        held.stamps[:] += np.log2(np.maximum(bar / claims, 1))
        self._departed += self._count(held.at(priorities <= bar))
        kept = np.r_[np.flatnonzero(priorities > bar), old : self._size]
        self._size = len(kept)
        for column in self._held:
            column[: len(kept)] = column[kept]

    def _count(self, held: Columns) -> Floats:
        reported, judged = held.reported > 0, held.verdicts != NO_VERDICT
        kinds = np.array([np.ones_like(judged), reported, judged, held.hidden & ~reported])
        groups = (member_of(held.groups, group) for group in range(len(self.groups)))
        return np.array([kinds.sum(1), *(kinds[:, rows].sum(1) for rows in groups)], np.float64)

    def _admit(self, names: tuple[str, ...]) -> None:
        if new := [name for name in dict.fromkeys(names) if name not in self.groups]:
            check_group_count(len(self.groups) + len(new))
            self.groups += new
            self._departed = np.vstack([self._departed, np.zeros((len(new), 4))])
            if more := -(-len(self.groups) // 8) - self._held.groups.shape[1]:
                widened = np.pad(self._held.groups, [(0, 0), (0, more)])
                self._held = self._held._replace(groups=widened)

    def state(self) -> State:
        return {
            "groups": list(self.groups),
            "columns": self.columns._asdict(),
            "departed": self._departed,
            "clock": asdict(self.clock),
            "drift_row": self.drift_row,
            "seen_rate": self.seen_rate,
        }

    def restore(self, state: State) -> None:
        self._admit(tuple(map(str, state["groups"])))
        self._held = Columns.restore(state["columns"], self._held.scores.shape[1], len(self.groups))
        self._size = len(self._held.ids)
        self._departed = restored(state["departed"], like=self._departed)
        now, posts, reports, origin, slack, late = restored(
            [state["clock"][name] for name in asdict(self.clock)], like=np.empty(6)
        ).tolist()
        self.clock = Clock(now, int(posts), int(reports), origin, slack, int(late))
        self.drift_row, self.seen_rate = int(state["drift_row"]), float(state["seen_rate"])
        if min(posts, late, reports - late) < 0 or not 0 < self.seen_rate <= 1:
            raise ValueError("its counts of rows and reports are out of range")
        if self._held.stamps.max(initial=0) > now + 64:
            raise ValueError("its records are newer than its clock")


def _teaches(records: Records, counts: Floats, raided: Bools) -> Bools:
    return np.asarray(records.suspect & (counts > 0.5) & ~raided)


def _places(held: Keys, keys: Keys) -> Places:
    """Where these keys are. A sieve on their top bits spares sorting all that are held."""
    sieve = np.zeros(1 << 18, np.bool_)
    sieve[keys >> np.uint64(46)] = True
    near = np.flatnonzero(sieve[held >> np.uint64(46)])
    return near[np.isin(held[near], keys)]
