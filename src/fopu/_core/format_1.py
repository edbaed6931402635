"""An engine's state in format 1, brought up to today's. It scores as it did until it learns on."""

import numpy as np

from fopu._base.arrays import Floats, State
from fopu._core.evidence.table import FATES, HIDDEN, LAYERS
from fopu._core.tally import Tally
from fopu._core.tally.drift import Recent
from fopu._core.window.copies import Copies

_MENTION_MARGIN = 4.5


def wrote(engine: State) -> bool:
    return "current" in engine["monitor"]


def upgraded(engine: State) -> State:
    learner, ledger = engine["learner"], engine.get("ledger")
    if "table" in learner:  # AdaGrad's, which has gained a column
        learner = learner | {"table": np.pad(learner["table"], [(0, 0), (0, 1)])}
    return engine | {
        "learner": learner,
        "monitor": _monitor(engine["monitor"], engine["settings"]["risk"]),
        "ledger": ledger and _ledger(ledger),
        "blend": None,
        "guesser": {"models": []},
        "copies": ledger and Copies().state(),
    }


def _monitor(old: State, risk: str) -> State:
    rows, reports, _ = old["totals"][0]
    rates, decision = old["rates"], old["current"]
    lift = np.log((reports + 1) / (rows + 10) / rates[0, 0]) if risk == "likelihood" else 0.0
    return old | {
        "tally": _tally(old["tally"]),
        "recent": Recent().state() | {"posts": _tally(old["recent"])[0, 0]},
        "late_reports": 0.0,
        "news": 0,
        "totals": np.pad(old["totals"], [(0, 0), (0, 1)]),
        "guessed": Tally().counts,
        "block_start": rows,
        "next_refresh": max(old["next_refresh"], rows + 1),
        "guidance": {
            "rates": rates,
            "lift": lift,
            "cut": old["cut"],
            "brigades": old["campaigns"],
            "group_lifts": np.zeros(0),
        },
        "decision": decision and decision | {"mention_margin": _MENTION_MARGIN},
    }


def _tally(old: Floats) -> Floats:
    """It was (slot, outcome, bin). An outcome was twice the review's result, plus 1 if reported."""
    slots, _, bins = old.shape
    unreviewed, clean, positive = old.reshape(slots, 3, 2, bins).transpose(1, 0, 3, 2)
    labelled = clean + positive
    counts = np.zeros((slots, 1 + LAYERS, bins, FATES))
    layers = [unreviewed + labelled, labelled, positive, labelled, positive, labelled]
    counts[..., :HIDDEN] = np.stack(layers, axis=1)
    return counts


def _ledger(old: State) -> State:
    scores, halvings, reported, verdicts, chances = old["facts"].T
    ones, chances = np.ones_like(scores), np.where(chances > 0, chances, -1)
    facts = [scores, ones, halvings, reported > 0, 0 * ones, verdicts, chances]
    keys = np.array([old["keys"], np.zeros_like(old["keys"])])
    return {"keys": keys, "facts": np.column_stack(facts), "added": old["added"]}
