"""How far each account's reports count. Two questions are asked of every report.

Is the account in earnest? A report is *borne out* if a moderator upholds it or, failing a verdict,
if the model would have flagged the post anyway. An earnest account's reports are borne out as
often as recent reports are in general, and a hostile account's a quarter as often. Each report
moves the odds between the two, as in Wald's sequential test. So an account is measured against its
peers, and how much it reports makes no difference.

Is the account alone in reporting these words? Each feature of the text counts its reports, and
keeps a majority vote (Boyer and Moore) over the accounts that made them. An account's lead is at
most its number of those reports, which by chance is binomial in its share of all reports. Simes'
test combines the features' chances, and the result is the report's weight. So however often one
account reports a phrase, and whatever its record, that adds up to little more than one report.
"""

import math
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from hashlib import blake2b
from itertools import starmap
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, SparseRows, State, restored
from fopu._core.findings.summary import ReporterSummary
from fopu._models.reports import Reports
from fopu._text.reader import Encoded

_PRIOR_ODDS = 0.01  # of an account's being hostile
_HOSTILE_RATIO = 0.25
# The odds are capped, so that an account which changes its ways can change its weight.
_SUREST = math.log(1000)
_RECENT_REPORTS = 50
# An earnest account's chance of being borne out is at most this, so one miss proves nothing.
_LIKELIEST = 0.9
_LEAST_WEIGHT = 0.001  # so that a post's record still shows that it was reported
_MOST_ACCOUNTS = 1 << 17
_MOST_LISTED, _FEWEST_DISCOUNTED = 20, 10
_BY_MODEL, _BY_MODERATOR = range(2)


@dataclass(slots=True)
class _Account:
    suspicion: float = math.log(_PRIOR_ODDS)  # the log-odds that it is hostile
    reports: float = 0
    counted: float = 0  # the sum of its reports' weights
    dismissed: float = 0
    # A majority vote on the group that its reports name, of those that are not borne out.
    group: float = -1
    group_lead: float = 0

    @property
    def trust(self) -> float:
        return 1 / (1 + math.exp(self.suspicion))


_FIELDS = [each.name for each in fields(_Account)]


class News(NamedTuple):
    """Which posts' reports and verdicts are new. Nothing counts against an account twice."""

    reports: Bools
    verdicts: Bools


class Reporters:
    """Accounts are known by salted hashes of their names."""

    def __init__(self, width: int) -> None:
        self._salt = b""
        self._accounts: OrderedDict[int, _Account] = OrderedDict()  # the longest silent first
        self._borne_out = [0.0, 0.5]  # lately, by the model and by moderators
        self._counted = 0.0
        self._votes = np.zeros((width, 3), np.uint32)  # each feature's leader, lead and reports

    def weigh(self, reports: Reports, posts: Encoded, verdicts: Floats, news: News) -> Reports:
        """The reports with their weights. No account may have reported two of these posts."""
        weights, by_name = reports.weights.copy(), dict[str, float]()
        for at in np.flatnonzero(reports.reporters.astype(bool)).tolist():
            if (name := reports.reporters[at]) not in by_name:
                by_name[name] = self._weight(name, posts, reports.posts[at], verdicts, news)
            weights[at] = by_name[name]
        return replace(reports, weights=weights)

    def note_flags(self, reports: Reports, posts: Encoded, flagged: Bools, news: News) -> None:
        """After `weigh`: whether the model bears out each new report that has no verdict."""
        for name, post in dict(zip(reports.reporters, reports.posts.tolist(), strict=True)).items():
            account = self._accounts.get(self._key(name)) if name else None  # keeps their order
            if account and news.reports[post] and not news.verdicts[post]:
                self._note(account, _BY_MODEL, bool(flagged[post]), posts, post)

    def _weight(self, name: str, posts: Encoded, post: int, verdicts: Floats, news: News) -> float:
        # The salt differs between communities, yet the same posts give the same model file.
        self._salt = self._salt or blake2b(posts.keys[post].tobytes(), digest_size=16).digest()
        account, features = self._account(key := self._key(name)), _features_of(posts, post)
        if news.verdicts[post]:
            self._note(account, _BY_MODERATOR, bool(verdicts[post]), posts, post)
            account.dismissed += int(verdicts[post] == 0)
        independence = self._independence(key, account, features, news.reports[post])
        # An upheld report is right, whoever made it.
        weight = 1.0 if verdicts[post] == 1 else max(account.trust * independence, _LEAST_WEIGHT)
        if news.reports[post]:
            self._count(key, account, features, weight)
        return weight

    def doubted(self, groups: Sequence[str]) -> list[ReporterSummary]:
        """The accounts whose reports count for little, those with the most such reports first."""

        def is_doubted(account: _Account) -> bool:
            discounted = account.reports - account.counted
            return account.trust < 0.5 or discounted > max(_FEWEST_DISCOUNTED, account.reports / 4)

        found = [each for each in self._accounts.items() if is_doubted(each[1])]
        found.sort(key=lambda each: each[1].counted - each[1].reports)
        return [
            ReporterSummary(
                account=f"{key:016x}",
                reports=int(account.reports),
                dismissed=int(account.dismissed),
                weight=account.counted / max(account.reports, 1),
                group=dict(enumerate(groups)).get(int(account.group))
                if account.group_lead > account.reports / 4
                else None,
            )
            for key, account in found[:_MOST_LISTED]
        ]

    def account_of(self, name: str) -> str:
        """The hash under which `doubted` would list this name."""
        return f"{self._key(name):016x}"

    def weight_of(self, name: str) -> float | None:
        """What this reporter's reports have counted for on average, if there were any."""
        account = self._accounts.get(self._key(name))
        return account.counted / account.reports if account and account.reports else None

    def names_of(self, accounts: Iterable[str], names: Iterable[str]) -> dict[str, str]:
        """Which of `names` each of these hashes stands for, as far as any does."""
        wanted = set(accounts)
        hashed = ((self.account_of(name), name) for name in (names if wanted else ()))
        return {account: name for account, name in hashed if account in wanted}

    def _key(self, name: str) -> int:
        digest = blake2b(name.encode(errors="replace"), key=self._salt, digest_size=8).digest()
        return int.from_bytes(digest)

    def _account(self, key: int) -> _Account:
        account = self._accounts.setdefault(key, _Account())
        self._accounts.move_to_end(key)
        if len(self._accounts) > _MOST_ACCOUNTS:
            self._accounts.popitem(last=False)
        return account

    def _note(self, account: _Account, by: int, borne_out: bool, posts: Encoded, post: int) -> None:
        usual = min(self._borne_out[by], _LIKELIEST)
        ratio = _HOSTILE_RATIO if borne_out else (1 - _HOSTILE_RATIO * usual) / (1 - usual)
        account.suspicion = min(max(account.suspicion + math.log(ratio), -_SUREST), _SUREST)
        self._borne_out[by] += (borne_out - self._borne_out[by]) / _RECENT_REPORTS
        if not borne_out:
            named = np.flatnonzero(posts.groups.members[post]).tolist()
            if named and not account.group_lead:
                account.group = named[0]
            step = 1 if account.group in named else -1
            account.group_lead = max(account.group_lead + step, 0)

    def _independence(
        self, key: int, account: _Account, features: NDArray[np.int32], is_new: bool
    ) -> float:
        """How likely it is that chance alone gives the account such leads."""
        votes = self._votes[features].astype(np.int64)
        votes[:, 1:] -= not is_new  # The report's own vote is no evidence against it.
        _, leads, reports = votes[(votes[:, 0] == key >> 32) & (votes[:, 1] > 0)].T
        if not len(leads):
            return 1.0
        from scipy.special import bdtrc

        share = min((account.counted + 1) / (self._counted + 1), 1)
        chances = np.sort(bdtrc(leads - 1, reports, share))
        return float((chances * len(features) / np.arange(1, len(chances) + 1)).min(initial=1))

    def _count(
        self, key: int, account: _Account, features: NDArray[np.int32], weight: float
    ) -> None:
        account.reports += 1
        account.counted += weight
        self._counted += weight
        leaders, leads, _ = self._votes[features].T
        ahead = (leaders == key >> 32) | (leads == 0)
        self._votes[features[ahead], 0] = key >> 32
        self._votes[features, 1] = np.where(ahead, leads + 1, leads - 1)
        self._votes[features, 2] += 1

    def state(self) -> State:
        voted = np.flatnonzero(self._votes[:, 2]).astype(np.uint32)
        return {
            "salt": self._salt.hex(),
            "keys": np.array(list(self._accounts), np.uint64),
            "accounts": np.array(list(map(attrgetter(*_FIELDS), self._accounts.values())), float),
            "borne_out": np.array(self._borne_out),
            "counted": self._counted,
            "voted": voted,
            "votes": self._votes[voted],
        }

    def restore(self, state: State) -> None:
        self._salt, self._counted = bytes.fromhex(state["salt"])[:16], float(state["counted"])
        self._borne_out = restored(state["borne_out"], like=np.empty(2)).clip(0, 1).tolist()
        rows = np.reshape(state["accounts"], (-1, len(_FIELDS)))
        in_range = (np.abs(rows[:, 0]) <= _SUREST).all() and (rows[:, 1:4] >= 0).all()
        if not (in_range and np.isfinite(rows).all() and 0 <= self._counted < math.inf):
            raise ValueError("its reporters' records are out of range")
        keys = state["keys"].astype(np.uint64).tolist()
        self._accounts = OrderedDict(zip(keys, starmap(_Account, rows.tolist()), strict=True))
        self._votes[state["voted"]] = state["votes"]
        if (self._votes[:, 1] > self._votes[:, 2]).any():
            raise ValueError("its reporters' votes are out of range")


def _features_of(posts: Encoded, post: int) -> NDArray[np.int32]:
    """A dense vector has no words to vote on."""
    rows = posts.features
    if not isinstance(rows, SparseRows):
        return np.zeros(0, np.int32)
    return rows.columns[rows.starts[post] : rows.starts[post + 1]]
