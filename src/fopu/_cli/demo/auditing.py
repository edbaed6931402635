"""Audit two of the demo's models as a user would: from the reports, and a moderator's review."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fopu._audit.columns import Columns
from fopu._audit.results import ComparisonData
from fopu._audit.reviewing.sample import PrioritySample
from fopu._audit.rule import Terms
from fopu._audit.study import Candidate, Study
from fopu._audit.survey import Scored
from fopu._cli.demo.comparison import Contender
from fopu._models.reasons import Renaming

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
    columns = Columns(reported=np.array(posts["reported"]), dates=np.array(posts["date"]))
    rows = columns.rows(scored[0].scores, texts, scored[0].mentions, Renaming())

    before = Study(candidates)
    before.add(replace(rows, texts=None), scored)
    sample = PrioritySample(REVIEWS, seed)
    sample.offer(before.review_priorities(REVIEWS, terms)(rows, scored), iter)
    drawn, chances = sample.drawn()
    rows.records.verdicts[drawn] = np.array(posts["label"])[drawn]
    rows.records.chances[drawn] = chances

    after = Study(candidates)
    after.add(rows, scored)
    return after.comparison(terms)
