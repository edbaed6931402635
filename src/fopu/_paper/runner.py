"""Run a plan: encode the rows, search each cell's grid, then run its best point on every seed."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TypeAlias

import joblib
import numpy as np
import pyarrow as pa

from fopu._base.arrays import Bools, State, Vectors
from fopu._base.errors import FopuError
from fopu._core.engine import Engine
from fopu._core.findings.summarizing import summarize
from fopu._core.posts import Posts
from fopu._core.settings import Settings
from fopu._core.window.records import Records
from fopu._models.moderator import Moderator
from fopu._paper.datasets import Dataset
from fopu._paper.features import doc2vec_vectors, sample_rows, standardised
from fopu._paper.journal import Journal
from fopu._paper.plan import PRODUCTS, TRANSFORMER_MODELS, Cell, Choice, Plan
from fopu._paper.products import ProductFit
from fopu._paper.regret import Regret
from fopu._paper.results import Results, Run
from fopu._paper.splits import Corpus, draw
from fopu._paper.training import Fit
from fopu._text.encoders.transformer import Transformer

Job: TypeAlias = Callable[[Corpus], State]
# (what, how many, of which unit) -> a function that counts those done.
Progress: TypeAlias = Callable[[str, int, str], AbstractContextManager[Callable[[int], None]]]

_TEXTS_PER_UPDATE = 1000


def run_plan(dataset: Dataset, plan: Plan, folder: Path, jobs: int, progress: Progress) -> Results:
    journal = Journal(folder / "journal.jsonl")
    cells = [
        cell for cell in plan.cells() if not (dataset.tabular and cell.model in TRANSFORMER_MODELS)
    ]
    results = Results(dataset, plan)
    for encoder in ("doc2vec", "distilbert", "bert"):
        encoded = [cell for cell in cells if cell.encoder == encoder]
        with_regret = encoder == "doc2vec" and "regret" in plan.parts
        if not (encoded or with_regret):
            continue
        sample = dataset.take(sample_rows(dataset.group, plan.rows_of(encoder)))
        features = _encode(sample, encoder, plan, progress)
        corpus = Corpus(features, sample.labels, sample.group, len(features) / len(dataset.labels))
        bench = _Bench(sample, corpus, plan, journal, jobs, progress)
        alike = attrgetter("setting", "model")
        for (setting, model), stage in groupby(sorted(encoded, key=alike), alike):
            results.runs |= bench.runs(f"{setting} {model}", list(stage))
        if with_regret:
            results.regret = bench.outcomes("regret", map(Regret, range(plan.slow_seeds)))
        results.samples[encoder] = sample
    sample = dataset.take(sample_rows(dataset.group, plan.rows))
    for name in PRODUCTS[:1] if dataset.tabular else PRODUCTS:
        if name in plan.parts:
            corpus = Corpus(np.zeros((0, 0), np.float32), sample.labels, sample.group)
            bench = _Bench(sample, corpus, plan, journal, jobs, progress)
            fits = (ProductFit(name, seed, sample) for seed in plan.product_seeds(name))
            results.products[name] = bench.outcomes(f"fopu, {name}", fits)
            results.samples["fopu"] = sample
    if not results.samples:
        raise FopuError(f"The {dataset.name} data has no text for a Transformer to read.")
    return results


def estimate_report_rate(rows: pa.Array | Vectors, reported: Bools) -> float:
    """The report rate that fopu's defaults estimate in one pass over the rows and their reports."""
    if isinstance(rows, np.ndarray):
        engine = Engine(rows.shape[1], Settings())
        engine.learn(Posts(rows), Records.of(len(rows), reported))
        summary = summarize(engine, sampled=False)
    else:
        summary = Moderator(fairness="none").learn(rows, reported).summary()
    return float(summary.report_rate or 1.0)


def _encode(sample: Dataset, encoder: str, plan: Plan, progress: Progress) -> np.ndarray:
    if sample.tabular:
        return sample.rows
    texts = sample.rows
    with progress(f"encoding with {encoder}", len(texts), "texts") as advance:
        if encoder == "doc2vec":
            return standardised(doc2vec_vectors(texts, plan.doc2vec_epochs))
        pieces = []
        for start in range(0, len(texts), _TEXTS_PER_UPDATE):
            pieces.append(Transformer(encoder).encode(texts[start : start + _TEXTS_PER_UPDATE]))
            advance(len(pieces[-1]))
        return standardised(np.concatenate(pieces))


@dataclass
class _Bench:
    """Runs jobs on one corpus, each at most once."""

    sample: Dataset
    corpus: Corpus
    plan: Plan
    journal: Journal
    jobs: int
    progress: Progress

    def __post_init__(self) -> None:
        self._rows_key = f"{version('fopu')} {self.sample.digest()[:12]}"
        vectors = hashlib.sha256(self.corpus.features.tobytes()).hexdigest()[:12]
        self._corpus_key = f"{self._rows_key} {vectors} {self.corpus.share:.6f}"

    def runs(self, name: str, cells: list[Cell]) -> dict[Cell, list[Run]]:
        """Each cell at the point of its grid with the best mean F1 on the validation rows."""
        searches = {
            (cell, choice): self._fits(cell, choice)[: self.plan.search_seeds]
            for cell in cells
            for choice in cell.grid()
        }
        self.outcomes(f"{name}, searching", (fit for fits in searches.values() for fit in fits))
        means = {
            point: np.mean([self._recorded(fit)["validation_f1"] for fit in fits])
            for point, fits in searches.items()
        }
        chosen = {
            cell: self._fits(cell, max(cell.grid(), key=lambda choice: means[cell, choice]))
            for cell in cells
        }
        self.outcomes(name, (fit for fits in chosen.values() for fit in fits))
        return {
            cell: [Run(fit, self._recorded(fit)) for fit in fits] for cell, fits in chosen.items()
        }

    def outcomes(self, name: str, jobs: Iterable[Job]) -> list[State]:
        jobs = list(jobs)
        if new := [job for job in jobs if self._key(job) not in self.journal]:
            with (
                self.progress(name, len(new), "fits") as advance,
                joblib.parallel_config("loky", inner_max_num_threads=1),
            ):
                parallel = joblib.Parallel(self.jobs, return_as="generator", batch_size=1)
                done = parallel(joblib.delayed(job)(self.corpus) for job in new)
                for job, outcome in zip(new, done, strict=True):
                    self.journal.add(self._key(job), outcome)
                    advance(1)
        return [self._recorded(job) for job in jobs]

    def _fits(self, cell: Cell, choice: Choice) -> list[Fit]:
        plan = self.plan
        shared = (plan.epochs_of(cell), plan.cut_at_zero, plan.loss, plan.fairness_term)
        return [
            Fit(cell, choice, seed, self._report_rate(cell, seed), *shared)
            for seed in plan.seeds_of(cell)
        ]

    def _report_rate(self, cell: Cell, seed: int) -> float:
        if not cell.blind:
            return 1 - cell.hidden
        key = f"{self._rows_key} report rate, hidden={cell.hidden}, seed={seed}"
        if key not in self.journal:
            drawn = draw(self.corpus.labels, self.corpus.group, cell.hidden, seed)
            training, reported = self.sample.take(drawn.training), drawn.reported[drawn.training]
            self.journal.add(key, {"rate": estimate_report_rate(training.rows, reported)})
        return float(self.journal[key]["rate"])

    def _recorded(self, job: Job) -> State:
        return self.journal[self._key(job)]

    def _key(self, job: Job) -> str:
        return f"{self._corpus_key} {job!r}"
