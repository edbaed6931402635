"""Run a plan: encode the rows, search each cell's grid, then run its best point on every seed."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter

from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._paper.data.dataset import Dataset, standardised
from fopu._paper.features import doc2vec_vectors, transformer_vectors
from fopu._paper.journal import Job, Journal
from fopu._paper.plan import PRODUCTS, Cell, Choice, Plan
from fopu._paper.products import estimate_report_rate, fit_product
from fopu._paper.regret import measure_regret
from fopu._paper.results import Results, spread
from fopu._paper.training import Fit


def run_plan(dataset: Dataset, plan: Plan, journal: Journal) -> Results:
    results = Results(dataset, plan)
    for encoder in ("doc2vec", "distilbert", "bert") if dataset.has_texts else ("doc2vec",):
        cells = [cell for cell in plan.cells() if cell.encoder == encoder]
        with_regret = encoder == "doc2vec" and "regret" in plan.parts
        if not (cells or with_regret):
            continue
        results.samples[encoder] = sample = dataset.sample(plan.rows_of(encoder))
        encoded = _encoded(sample, encoder, plan, journal) if sample.has_texts else sample
        for (setting, model), stage in groupby(cells, attrgetter("setting", "model")):
            results.runs |= _runs(f"{setting} {model}", [*stage], sample, encoded, plan, journal)
        if with_regret:
            jobs = [partial(measure_regret, seed) for seed in plan.seeds_of("regret")]
            results.regret = journal.run("regret", encoded, {"regret": jobs})["regret"]
    for name in PRODUCTS if dataset.has_texts else PRODUCTS[:1]:
        if name in plan.parts:
            results.samples["fopu"] = sample = dataset.sample(plan.rows)
            jobs = [partial(fit_product, name, seed) for seed in plan.seeds_of(name)]
            results.products |= journal.run(f"fopu, {name}", sample, {name: jobs})
    if not results.samples:
        raise FopuError(f"The {dataset.name} data has no text for a Transformer to read.")
    return results


def _encoded(sample: Dataset, encoder: str, plan: Plan, journal: Journal) -> Dataset:
    with journal.progress(f"encoding with {encoder}", len(sample), "texts") as advance:
        if encoder == "doc2vec":
            vectors = doc2vec_vectors(sample.rows, plan.doc2vec_epochs)
        else:
            vectors = transformer_vectors(sample.rows, encoder, advance)
    return replace(sample, rows=standardised(vectors))


def _runs(
    stage: str, cells: list[Cell], sample: Dataset, encoded: Dataset, plan: Plan, journal: Journal
) -> dict[Cell, list[State]]:
    """Each cell at the point of its grid with the best mean F1 on the validation rows."""
    estimates = {
        cell: [partial(estimate_report_rate, cell.hidden, seed) for seed in plan.seeds_of(cell)]
        for cell in cells
        if cell.blind
    }
    estimated = journal.run("report rates", sample, estimates)

    def fits(cell: Cell, choice: Choice) -> list[Job]:
        shared = (plan.epochs_of(cell), plan.cut_at_zero, plan.loss, plan.fairness_term)
        jobs = []
        for seed in plan.seeds_of(cell):
            rate = estimated[cell][seed]["report_rate"] if cell.blind else 1 - cell.hidden
            jobs.append(partial(Fit.run, Fit(cell, choice, seed, rate, *shared)))
        return jobs

    points = [(cell, choice) for cell in cells for choice in cell.grid()]
    grids = {point: fits(*point)[: plan.search_seeds] for point in points}
    searched = journal.run(f"{stage}, searching", encoded, grids)
    means = {point: spread(runs, "validation_f1").mean for point, runs in searched.items()}
    best = {cell: max(cell.grid(), key=lambda choice: means[cell, choice]) for cell in cells}
    return journal.run(stage, encoded, {cell: fits(cell, best[cell]) for cell in cells})
