"""How often the audit's intervals hold the truth, how wide they are, and how fast it runs.

    python benchmarks/audit.py coverage wiki.parquet
    python benchmarks/audit.py review wiki.parquet
    python benchmarks/audit.py speed

The file needs the columns `text` and `label`. Reports are simulated from the labels, and the audit
sees only the reports, and the labels of the rows that it asks to have reviewed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fopu._audit import Counts, conclude
from fopu._audit.review import choose_reviews

SEXUALITY = "gay|lesbian|bisexual|homosexual|straight|heterosexual"
FLAGGED_SHARE = 0.09


@dataclass(frozen=True)
class Condition:
    scores: str = "logistic regression"
    shift: float = 0.0  # added to the group's Gaussian scores
    rate: float = 0.5
    group_rate: float | None = None
    false_share: float = 0.0  # of all reports
    brigade: float = 0.0  # share of the group's harmless rows that get reported
    blatancy: float = 0.0  # the report rate runs from 1 - this to 1 + this times its mean
    mistaken: float = 0.0  # share of the group's harmless rows that score as its abuse does
    reviews: int = 0


GAUSSIAN = Condition("gaussian")
FALSE_REPORTS = Condition(false_share=0.25)
BROKEN = {
    "brigade on 30% of the group's harmless rows": Condition(brigade=0.3),
    "most blatant abuse reported at 0.65, subtlest at 0.35": Condition(blatancy=0.3),
    "30% of the group's harmless rows score like its abuse": Condition(mistaken=0.3),
}
COVERAGE = {
    "Gaussian scores, fair": GAUSSIAN,
    "Gaussian scores, biased": replace(GAUSSIAN, shift=1.0),
    "Gaussian scores, group reported at 0.25": replace(GAUSSIAN, group_rate=0.25),
    "perfect classifier, group reported at 0.25": Condition("perfect", group_rate=0.25),
    "logistic regression": Condition(),
    "naive Bayes (impure top scores)": Condition("naive Bayes"),
    "decisions only, no scores": Condition("decisions"),
    "report rate 0.1": Condition(rate=0.1),
    "report rate 1": Condition(rate=1.0),
    "group reported at 0.25": Condition(group_rate=0.25),
    "a quarter of reports false": FALSE_REPORTS,
    **BROKEN,
}
REVIEW = {
    "Gaussian scores, fair; 200 reviews": replace(GAUSSIAN, reviews=200),
    "logistic regression; 200 reviews": Condition(reviews=200),
    "a quarter of reports false; 400 reviews": replace(FALSE_REPORTS, reviews=400),
    **{f"{name}; 400 reviews": replace(each, reviews=400) for name, each in BROKEN.items()},
}


def load(path):
    """Labels, the group, and held-out scores of two models trained on half of the positives."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.naive_bayes import MultinomialNB

    table = pq.read_table(path)
    label = table["label"].to_numpy() == 1
    reported = label & (np.random.default_rng(0).random(len(label)) < 0.5)
    vectorizer = HashingVectorizer(n_features=2**16, binary=True, alternate_sign=False, norm=None)
    words = vectorizer.transform(text[:1000] for text in table["text"].to_pylist())
    held_out = partial(cross_val_predict, y=reported, cv=2, method="predict_proba")
    regression = LogisticRegression(C=3, solver="liblinear")
    return {
        "label": label,
        "group": pc.match_substring_regex(table["text"], SEXUALITY, ignore_case=True).to_numpy(),
        "logistic regression": held_out(regression, TfidfTransformer().fit_transform(words))[:, 1],
        "naive Bayes": held_out(MultinomialNB(alpha=0.3), words)[:, 1],
    }


def draw_scores(data, condition, rng):
    label, group = data["label"], data["group"]
    if condition.scores == "gaussian":
        margins = rng.normal(np.where(label, 1, -2) + condition.shift * group)
        return 1 / (1 + np.exp(-margins)), 0.5
    if condition.scores == "perfect":
        return 0.6 * label + 0.4 * rng.random(len(label)), 0.5
    scores = data.get(condition.scores, data["logistic regression"]).copy()
    threshold = np.quantile(scores, 1 - FLAGGED_SHARE)
    if condition.scores == "decisions":
        return (scores >= threshold).astype(float), 0.5
    mistaken = group & ~label & (rng.random(len(label)) < condition.mistaken)
    scores[mistaken] = rng.choice(scores[group & label], mistaken.sum())
    return scores, threshold


def draw_reports(data, condition, scores, rng):
    label, group = data["label"], data["group"]
    true = np.where(group, condition.group_rate or condition.rate, condition.rate)
    true[label] *= 1 + condition.blatancy * (
        2 * scores[label].argsort().argsort() / label.sum() - 1
    )
    odds = label.mean() / (1 - label.mean()) * condition.false_share / (1 - condition.false_share)
    false = condition.rate * odds + condition.brigade * group
    return rng.random(len(label)) < np.where(label, true, false)


def trial(data, condition, seed):
    rng = np.random.default_rng(seed)
    label, group = data["label"], data["group"]
    scores, threshold = draw_scores(data, condition, rng)
    reported = draw_reports(data, condition, scores, rng)
    groups = {"group": group}
    labels, chances = np.full((2, len(label)), np.nan)
    if condition.reviews:
        rows, drawn = choose_reviews(
            scores, reported, groups, condition.reviews, threshold=threshold, seed=seed
        )
        labels[rows], chances[rows] = label[rows], drawn
    counts = Counts(threshold).add(scores, reported, groups, labels=labels, review_chances=chances)
    gaps = conclude(counts).groups["group"].gaps

    def gap_among(rows):
        flagged = scores >= threshold
        return flagged[rows & group].mean() - flagged[rows & ~group].mean()

    fpr, tpr, true_fpr, true_tpr = gaps["fpr"], gaps["tpr"], gap_among(~label), gap_among(label)
    return (
        *(true_fpr, gap_among(~reported), fpr.estimate),
        *(fpr.low <= true_fpr <= fpr.high, fpr.high - fpr.low),
        *(tpr.low <= true_tpr <= tpr.high, tpr.high - tpr.low),
    )


def intervals(conditions, arguments):
    data = load(arguments.file)
    print(
        "| Condition | True FPR gap | Unreported as clean | fopu | FPR gap: covered | width "
        "| TPR gap: covered | width |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    row = "| {} | {:+.3f} | {:+.3f} | {:+.3f} | {:.0%} | {:.3f} | {:.0%} | {:.3f} |"
    seeds = range(arguments.seed, arguments.seed + arguments.draws)
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:
        for name, condition in conditions.items():
            trials = pool.map(partial(trial, data, condition), seeds, chunksize=5)
            print(row.format(name, *np.mean(list(trials), axis=0)), flush=True)


def write_scored_rows(path, rows):
    from fopu._files.tables import open_writer

    rng, size = np.random.default_rng(0), 100_000
    with open_writer(path) as writer:
        for start in range(0, rows, size):
            label = rng.random(size) < 0.1
            columns = {
                "score": 1 / (1 + np.exp(-rng.normal(np.where(label, 1, -2)))),
                "reported": (label & (rng.random(size) < 0.5)).astype(int),
                "region": rng.choice(["north", "south", "east", "west", "abroad"], size),
                "id": start + np.arange(size),
            }
            writer.write(pa.table(columns))


def speed():
    print("| File | Rows | Groups | Seconds | Peak memory |\n|---|--:|---|--:|--:|")
    cases = [("parquet", 1, "region"), ("csv", 1, "region"), ("parquet", 8, "region")]
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for suffix, millions, column in [*cases, ("parquet", 1, "id")]:
            path = Path(folder, f"rows.{suffix}")
            # Written elsewhere, since a child's peak memory starts at its parent's.
            writer.submit(write_scored_rows, path, millions * 1_000_000).result()
            command = [sys.executable, "-m", "fopu", "audit", path, "--group-column", column]
            command += ["--score", "score", "--threshold", "0.5", "--html", f"{path}.html"]
            start = time.perf_counter()
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            assert child.returncode == (2 if column == "id" else 0)
            groups = "a million: refused" if column == "id" else "5"
            memory = f"{usage.ru_maxrss / 1024:.0f} MB"
            print(f"| {suffix} | {millions},000,000 | {groups} | {seconds:.1f} | {memory} |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["coverage", "review", "speed"])
    parser.add_argument("file", nargs="?", help="needed for coverage and review")
    parser.add_argument("--draws", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--processes", type=int, default=None)
    arguments = parser.parse_args()
    if arguments.part == "speed":
        speed()
    elif arguments.file is None:
        parser.error(f"{arguments.part} needs a labelled file")
    else:
        intervals(COVERAGE if arguments.part == "coverage" else REVIEW, arguments)


if __name__ == "__main__":
    main()
