"""fopu's own models on the paper's splits. They learn the training rows' reports, and no more."""

import warnings
from dataclasses import dataclass, field

from fopu._base.arrays import Bools, State
from fopu._base.errors import FopuWarning
from fopu._models.classifier import FOPUClassifier
from fopu._models.moderator import Moderator
from fopu._paper.datasets import Dataset
from fopu._paper.metrics import measure
from fopu._paper.plan import HIDDEN
from fopu._paper.splits import Corpus, draw


@dataclass(frozen=True)
class ProductFit:
    name: str
    seed: int
    dataset: Dataset = field(repr=False)

    def __call__(self, corpus: Corpus) -> State:
        drawn = draw(corpus.labels, corpus.group, HIDDEN, self.seed)
        training, test = self.dataset.take(drawn.training), self.dataset.take(drawn.test)
        with warnings.catch_warnings(action="ignore", category=FopuWarning):
            flagged = self._flags(training, drawn.reported[drawn.training], test)
        return measure(flagged, test.labels, test.group)

    def _flags(self, training: Dataset, reported: Bools, test: Dataset) -> Bools:
        if training.tabular:
            classifier = FOPUClassifier(random_state=self.seed)
            classifier.fit(training.rows, reported, sensitive_features=training.group)
            return classifier.predict(test.rows)
        fine_tune = "minilm" if self.name == "fine-tuned" else None
        groups = None if training.group_is_in_the_text else training.group
        moderator = Moderator(fine_tune=fine_tune, seed=self.seed)
        return moderator.learn(training.rows, reported, groups=groups).flag(test.rows)
