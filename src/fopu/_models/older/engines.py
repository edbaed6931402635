"""An engine's state in format 1 or 2, as today's. It scores as it did until it learns on.

Those formats kept a tally of scores and, for text, a ledger of posts without their groups. The
window is made from the ledger or else from the tally, and the tally says how many of the posts
with each score and fate to put in each group.
"""

from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats, State, restored
from fopu._core.decision.bins import BINS, CENTRES, bins_of
from fopu._core.decision.guard import OFF, Guard
from fopu._core.engine import Engine
from fopu._core.evidence.table import FATES, HIDDEN, LAYERS, REPORTED
from fopu._core.learners import adagrad_kernels, surges
from fopu._core.membership import check_group_count
from fopu._core.settings import Given
from fopu._core.window.columns import NO_VERDICT, Columns, packed
from fopu._core.window.copies import Copies
from fopu._core.window.fading import Clock
from fopu._core.window.window import RECENT, Window

_MENTION_MARGIN = 4.5  # format 1's, which made no allowance for a post's length
_USUAL_VALUE = 0.07  # of a hashed feature
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between 0 and 1


def restored_engine(state: State, given: Given | None = None) -> Engine:
    """For an engine whose score is no blend."""
    return Engine.restore(upgraded_engine(state), given)


def upgraded_engine(state: State, *, has_base: bool = False, tuned: bool = False) -> State:
    if "window" in state:
        return state
    old = _from_format_1(state) if "current" in state["monitor"] else state
    blend, monitor, parts = old["blend"], old["monitor"], {}
    weights = {"first": [0.0, 1.0], "second": np.zeros(3), "least_in_doubt": -OFF}
    if blend:
        parts = {name: float(blend["lead"] == name) for name in ("words", "base")[: 1 + has_base]}
        first, second, (least,) = np.split(blend["numbers"], [3, 6])
        weights = {"first": first[: 2 + has_base], "second": second, "least_in_doubt": least}
    layout = {name: old[name] for name in ("width", "visible_groups")}
    return {
        "layout": layout | {"text": bool(old["ledger"]), "parts": parts.items(), "tuned": tuned},
        "settings": old["settings"],
        "learner": _learner(old["learner"]),
        "rounds": {"heads": old["heads"], "rows": old["stepped_rows"]},
        "window": _window(old, has_base, tuned),
        "copies": old["copies"],
        "guesser": old["guesser"] and {"models": list(map(_learner, old["guesser"]["models"]))},
        "assumed": None,
        "decision": monitor["decision"] and _decision(monitor["decision"], weights),
    }


def _decision(old: State, blend: State) -> State:
    margin, mention = old["passage_margin"], old["mention_margin"]
    guard = Guard(
        margin=OFF if margin is None else margin,
        size_margin=0.0,
        count_margin=float(mention is None),
        contrast=0.0,
        named_margin=mention or 0.0,
        trust=1.0,
    )
    return {"blend": blend, "estimates": old, "cuts": old["cuts"], "guard": guard}


def _learner(old: State) -> State:
    if "table" not in old:
        return old
    table = np.array(old["table"], np.float32)
    weights, lags, squares = table.T[:3]
    # Format 2 summed each feature over the posts that it pushed towards clean.
    seen = table[:, 3] if table.shape[1] > 3 else squares / _USUAL_VALUE
    if table.shape[1] == 3:
        seen[-1] = squares[-1]
    clock = adagrad_kernels.new_clock()
    clock[:3] = old["lag_scale"], old["rows"], seen.astype(np.float64) @ lags
    table = np.column_stack([weights, lags, squares, seen])
    return {"table": table, "clock": clock, "surge": surges.calm()}


def _window(old: State, has_base: bool, tuned: bool) -> State:
    monitor, visible = old["monitor"], len(old["visible_groups"])
    names, now = monitor["names"], float(monitor["halvings"])
    check_group_count(len(names))
    tally = restored(monitor["tally"], like=np.empty((1 + len(names), 1 + LAYERS, BINS, FATES)))
    posts = tally[:, 0].clip(0)
    if old["ledger"]:
        columns, scores = _of_ledger(old["ledger"], len(names), has_base, tuned)
    else:
        columns, scores = _of_tally(posts[0], len(names), now)
    cells = bins_of(scores) * FATES + columns.records().fate
    _mark_groups(columns, cells, posts, np.asarray(monitor["guessed"])[1:, 0], visible)

    totals, window = np.asarray(monitor["totals"]), Window(columns.scores.shape[1], ())
    rows, reports = int(totals[0, 0]), int(totals[0, 1])
    state = {
        "groups": names,
        "columns": columns._asdict(),
        "departed": 0 * totals,
        "clock": asdict(Clock.at(now, rows, reports)),
        "drift_row": monitor["drift_row"],
        "seen_rate": monitor["guidance"]["rates"][0][0],
    }
    window.restore(state)
    return state | {"departed": totals - window.totals()}


def _of_ledger(ledger: State, groups: int, has_base: bool, tuned: bool) -> tuple[Columns, Floats]:
    """It was a ring, in which -1 stood for no verdict and for no chance."""
    order = np.roll(np.arange(len(ledger["facts"])), -(int(ledger["added"]) % RECENT))
    scores, counts, stamps, reported, hidden, verdicts, chances = ledger["facts"][order].T
    parts = scores[:, None]
    if "parts" in ledger:
        words, base, transformer, asked = ledger["parts"][order].T
        parts = np.column_stack(
            [words, *[base] * has_base, *[np.where(asked, transformer, np.nan)] * tuned]
        )
    columns = _unknown(parts, groups)._replace(
        texts=ledger["keys"][0][order],
        ids=ledger["keys"][1][order],
        counts=counts,
        stamps=stamps,
        reported=reported,
        hidden=hidden > 0,
        verdicts=verdicts,
        chances=np.where(chances < 0, np.nan, chances),
    )
    return columns, scores


def _of_tally(posts: Floats, groups: int, now: float) -> tuple[Columns, Floats]:
    """About a record for each post that it counts, in random order."""
    sizes = np.ceil(posts.ravel() * min(RECENT / (posts.sum() + 1), 1) - 1e-3).astype(np.intp)
    cells = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    scores, fates = CENTRES[cells // FATES], cells % FATES
    columns = _unknown(scores[:, None], groups)
    columns.counts[:], columns.stamps[:] = 1, now + np.log2(posts.ravel()[cells] / sizes[cells])
    columns.reported[:], columns.hidden[:] = fates == REPORTED, fates == HIDDEN
    return columns, scores


def _unknown(parts: Floats, groups: int) -> Columns:
    columns = Columns.blank(len(parts), parts.shape[1], groups)
    columns.scores[:], columns.verdicts[:] = parts, NO_VERDICT
    columns.peaks[:] = columns.late_scores[:] = columns.chances[:] = np.nan
    return columns


def _mark_groups(
    columns: Columns, cells: NDArray[np.intp], posts: Floats, guessed: Floats, visible: int
) -> None:
    """Each group takes its share of a cell from where the last left off, so that few overlap."""

    def share(counts: Floats) -> Floats:
        return np.asarray((counts / (posts[0] + 1e-9)).ravel()[cells])

    spots = np.argsort(np.argsort(cells, kind="stable")) * _GOLDEN
    members, guesses = np.zeros((len(cells), len(posts) - 1), np.bool_), []
    for group, counts in enumerate(posts[1:]):
        own = share(counts)
        members[:, group] = spots % 1 < own
        if 0 <= (first := 2 * (group - visible)) < len(guessed):
            either, rightly = map(share, guessed[first : first + 2])
            wrongly = ~members[:, group] & (spots % 1 < own + either - rightly)
            guesses.append((spots % 1 < rightly) | wrongly)
        spots -= own
    columns.groups[:] = packed(members)
    if guesses:
        bits = packed(np.column_stack(guesses))
        columns.guesses[:, : bits.shape[1]] = bits


def _from_format_1(engine: State) -> State:
    old, ledger = engine["monitor"], engine.get("ledger")
    monitor = old | {
        "tally": _format_1_tally(old["tally"]),
        "totals": np.pad(old["totals"], [(0, 0), (0, 1)]),
        "guessed": np.zeros((1, 1, BINS, FATES)),
        "guidance": {"rates": old["rates"]},
        "decision": old["current"] and old["current"] | {"mention_margin": _MENTION_MARGIN},
    }
    if ledger:
        scores, stamps, reported, verdicts, chances = ledger["facts"].T
        ones, chances = np.ones_like(scores), np.where(chances > 0, chances, -1)
        facts = np.column_stack([scores, ones, stamps, reported > 0, 0 * ones, verdicts, chances])
        ledger = ledger | {"keys": [ledger["keys"], np.zeros_like(ledger["keys"])], "facts": facts}
    parts: State = {"blend": None, "guesser": {"models": []}, "copies": ledger and Copies().state()}
    return engine | parts | {"monitor": monitor, "ledger": ledger}


def _format_1_tally(old: Floats) -> Floats:
    """It was (slot, outcome, bin). An outcome was twice the review's result, plus 1 if reported."""
    slots, _, bins = old.shape
    counts = np.zeros((slots, 1 + LAYERS, bins, FATES))
    counts[:, 0, :, :HIDDEN] = old.reshape(slots, 3, 2, bins).sum(axis=1).transpose(0, 2, 1)
    return counts
