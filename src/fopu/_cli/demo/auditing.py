"""Audit two of the demo's models as a user would: from the reports, and a moderator's review."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fopu._audit.dates import day_codes
from fopu._audit.results import ComparisonData
from fopu._audit.rows import Rows, Scored
from fopu._audit.rule import Terms
from fopu._audit.study import Candidate, Study
from fopu._cli.demo.comparison import Contender
from fopu._core.window.records import Records

REVIEWS = 400
# The report is read by itself, so its names need no explaining.
_NAMES = "Fairness off", "Fairness on"


def audited(contenders: Sequence[Contender], posts: pa.Table, seed: int) -> ComparisonData:
    """The moderator is simulated, and sees the true label of only the posts that are drawn."""
    terms, texts = Terms(seed=seed), posts["text"].combine_chunks()
    candidates = [
        Candidate(name, it.model.summary().threshold, it.model)
        for name, it in zip(_NAMES, contenders, strict=True)
    ]
    scored = [Scored.by(each.model, texts) for each in contenders]
    records = Records.of(len(posts), posts["reported"])
    rows = Rows.of(scored, records, texts, None, day_codes(posts["date"].combine_chunks()))

    before, labels = Study(*candidates, terms=terms).add(rows), np.array(posts["label"])
    for row, chance, _ in before.draw([rows], REVIEWS, seed):
        rows.records.verdicts[row], rows.records.chances[row] = labels[row], chance
    return Study(*candidates, terms=terms).add(rows).comparison()
