"""One fit: train a cell's model, keep its best checkpoint, and measure that on the test rows."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fopu._base.arrays import State
from fopu._base.errors import DivergenceError
from fopu._core.engine import Engine
from fopu._core.learners import Learner
from fopu._core.membership import Membership
from fopu._core.objective import Fairness, from_reports
from fopu._core.posts import Posts
from fopu._core.settings import Settings
from fopu._core.window.records import Records
from fopu._paper.data.dataset import Dataset
from fopu._paper.metrics import best_cut, f1, measure
from fopu._paper.plan import BATCH_ROWS, RIVALS, ROUNDS, Cell, Choice
from fopu._paper.splits import Part, split
from fopu._paper.user_code import UserFunction

CHECKPOINTS = 10
FEWEST_BATCH_ROWS, FEWEST_ROUND_ROWS = 32, 20


@dataclass(frozen=True)
class Fit:
    """`report_rate` is the true one, or for a blind cell the estimate from reports."""

    cell: Cell
    choice: Choice
    seed: int
    report_rate: float
    epochs: int
    cut_at_zero: bool = False
    loss: UserFunction | None = None
    fairness_term: UserFunction | None = None

    def run(self, data: Dataset) -> State:
        training, validation, test = split(data, self.cell.hidden, self.seed, blind=self.cell.blind)
        # A sample gets smaller batches, and so as many steps as the whole data set would.
        batch_rows = max(round(BATCH_ROWS * data.share), FEWEST_BATCH_ROWS)
        is_online = self.cell.setting == "online"
        checkpoints = self._online(training) if is_online else self._offline(training, batch_rows)
        learner, selection = self._best(checkpoints, validation)
        scores, cuts = learner.scores(test.rows), (selection["cut"], 0)
        measured, at_zero = (measure(scores > cut, test.labels, test.group) for cut in cuts)
        given = {"report_rate": self.report_rate, **self.choice._asdict()}
        at_zero = {f"{name}_at_zero": at_zero[name] for name in ("f1", "eod")}
        return {"seed": self.seed} | measured | at_zero | selection | given

    def _best(self, checkpoints: Iterator[Learner], validation: Part) -> tuple[Learner, State]:
        """The checkpoint and cut with the best F1. A fit that diverges keeps its best so far."""
        estimated = from_reports(validation.reported, self.report_rate).positive
        positive = estimated if validation.labels is None else validation.labels
        best = self.cell.learner(self.choice.rate).build(validation.rows.shape[1], self.seed)
        selection = {"validation_f1": 0.0, "checkpoint": 0, "cut": 0.0, "diverged": False}
        try:
            for number, learner in enumerate(checkpoints, 1):
                scores = learner.scores(validation.rows)
                cut = 0.0 if self.cut_at_zero else best_cut(scores, positive)
                score = f1(scores > cut, positive)
                if score > selection["validation_f1"]:
                    best = copy.deepcopy(learner)
                    selection |= {"validation_f1": score, "checkpoint": number, "cut": cut}
        except DivergenceError:
            selection["diverged"] = True
        return best, selection

    def _offline(self, training: Part, batch_rows: int) -> Iterator[Learner]:
        rng = np.random.default_rng(self.seed)
        orders = [rng.permutation(len(training.rows)) for _ in range(self.epochs)]
        if self.cell.risk in RIVALS:
            from fopu._paper import rivals  # which loads PyTorch

            epochs = rivals.epochs(self.cell, self.seed, training, orders, batch_rows)
        else:
            engine = Engine(training.rows.shape[1], self.settings(batch_rows))
            epochs = enumerate((learn(engine, training, order) for order in orders), 1)
        every = math.ceil(self.epochs / CHECKPOINTS)
        yield from (learner for epoch, learner in epochs if (self.epochs - epoch) % every == 0)

    def _online(self, training: Part) -> Iterator[Learner]:
        rows = np.arange(len(training.group))
        round_rows = max(math.ceil(len(rows) / ROUNDS), FEWEST_ROUND_ROWS)
        engine = Engine(training.rows.shape[1], self.settings(round_rows))
        stretch = round_rows * math.ceil(len(rows) / round_rows / CHECKPOINTS)
        for start in range(0, len(rows), stretch):
            yield learn(engine, training, rows[start : start + stretch])

    def settings(self, round_rows: int) -> Settings:
        cell, term = self.cell, self.choice.term
        fairness = Fairness(
            (self.fairness_term or "eod") if cell.fair else "none",
            term=term,
            penalty=term if cell.penalty else 0.0,
            literal=not cell.blind,
        )
        return Settings(
            learner=cell.learner(self.choice.rate),
            risk=cell.risk,
            loss=self.loss or "double_hinge",
            fairness=fairness,
            report_rate=None if cell.risk == "pn" else self.report_rate,
            round_size=round_rows,
            seed=self.seed,
        )


def learn(engine: Engine, training: Part, rows: np.ndarray) -> Learner:
    """The risk "pn" takes its 1s and 0s as true labels, and here they really are."""
    labels = None if training.labels is None else training.labels[rows]
    engine.learn(
        Posts(training.rows[rows], Membership(("group",), training.group[rows, None])),
        Records.of(len(rows), labels if engine.settings.risk == "pn" else training.reported[rows]),
        oracle=labels,
        first_pass=False,  # The rate is given and the cut chosen later: no tally is needed.
    )
    return engine.learner
