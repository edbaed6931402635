"""fopu as a method of the benchmarks: its default settings, and one pass."""

import numpy as np
from _trials import Corpus, Outcome, Stream

from fopu import Fairness, Moderator
from fopu._base.arrays import sigmoid
from fopu._core.membership import Membership
from fopu._core.window.records import Records
from fopu._models.views import parts_of

BATCH_ROWS = 1000
LATE_BATCH_ROWS = 200


class Fopu:
    """Runs share one encoding of the corpus, which is most of their cost."""

    def __init__(self, corpus: Corpus, group_from_column: bool = False) -> None:
        self._corpus = corpus
        self._reading = None
        self._sides = np.where(corpus.group, "group", "rest") if group_from_column else None

    def __call__(
        self, stream: Stream, rows: np.ndarray, lag: int = 0, strength: float = 1.0
    ) -> Outcome:
        model = Moderator(fairness=Fairness(strength=strength))
        self._encode_for(model)
        if lag:
            self._learn_before_the_reports(model, stream, lag)
        else:
            self._learn(model, stream)
        _, categories = parts_of(model)
        odds = categories.log_odds(self._to_score[rows])[None]
        return Outcome(sigmoid(odds), odds > categories.overall.threshold, model.summary())

    def _encode_for(self, model: Moderator) -> None:
        """With fairness off, a model reads identity terms differently."""
        reader, _ = parts_of(model)
        if reader.state() != self._reading:
            self._reading = reader.state()
            self._to_learn = reader.read(self._corpus.texts)
            self._to_score = reader.read_visible(reader.visible(self._corpus.texts).own)

    def _learn(self, model: Moderator, stream: Stream) -> None:
        _, categories = parts_of(model)
        for start in range(0, len(stream.rows), BATCH_ROWS):
            rows, reported, verdicts, hidden = stream.part(slice(start, start + BATCH_ROWS))
            records = Records.of(len(rows), reported, verdicts=verdicts, hidden=hidden, ids=rows)
            columns = Membership.of_columns(self._groups(rows), len(rows))
            categories.learn(self._to_learn[rows], columns, records, reports=None)

    def _learn_before_the_reports(self, model: Moderator, stream: Stream, lag: int) -> None:
        for start in range(0, len(stream.rows) + lag, LATE_BATCH_ROWS):
            posted = stream.part(slice(start, start + LATE_BATCH_ROWS))
            self._learn(model, posted._replace(reported=np.zeros_like(posted.reported)))
            due = stream.part(slice(max(start - lag, 0), max(start - lag + LATE_BATCH_ROWS, 0)))
            if len(rows := due.rows[due.reported]):
                model.correct(self._corpus.texts.take(rows), ids=rows, groups=self._groups(rows))

    def _groups(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self._sides is None else self._sides[rows]
