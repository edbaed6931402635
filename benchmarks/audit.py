"""How often the audit's ranges hold the truth, what reviews settle, and how fast it runs.

    python benchmarks/audit.py coverage ../shared/data
    python benchmarks/audit.py speed

The other parts are `advice`, `comparison` and `alarms`. An audit sees only the
reports, and the labels of the posts that it asks to have reviewed.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
from _communities import Condition, community

from fopu._audit.bands import Bands
from fopu._audit.counts import Counts
from fopu._audit.rows import Rows, Scored
from fopu._audit.rule import Terms
from fopu._audit.signs import excess
from fopu._audit.study import Candidate, Study
from fopu._core.window.records import Records

REGRESSION, BAYES = "logistic regression", "naive Bayes"
ROUNDS = (200, 200)
READERS = {
    "hatexplain": Condition("hatexplain"),
    "hatexplain, 15% abuse": Condition("hatexplain", prevalence=0.15),
    "toldbr": Condition("toldbr"),
    "germs": Condition("germs"),
    "davidson": Condition("davidson"),
}
COVERAGE = {
    "wiki": Condition(),
    "wiki, naive Bayes": Condition(scores=BAYES),
    "wiki, decisions only": Condition(scores="decisions"),
    "wiki, report rate 0.1": Condition(rate=0.1),
    "wiki, group reported at 0.25": Condition(group_rate=0.25),
    "wiki, a quarter of reports false": Condition(false_share=0.25),
    "wiki, flagged posts hidden": Condition(hidden_by=REGRESSION),
    "wiki, hidden by another model": Condition(hidden_by=BAYES),
    "wiki, brigade on 30% of the group": Condition(brigade=0.3),
    "wiki, model blind to the group": Condition(blind=True),
    "wiki, blatant abuse reported more": Condition(blatancy=0.3),
    "wiki, harmless posts with top scores": Condition(mistaken=0.3),
    **READERS,
    **{
        f"{name}, flagged posts hidden": Condition(name, hidden_by=REGRESSION)
        for name in ("hatexplain", "toldbr", "germs")
    },
}
# A community, and how many of its posts are audited.
ADVICE = {
    "wiki, 12,000 posts": (Condition(), 12_000),
    "wiki, all posts": (Condition(), None),
    "wiki, report rate 0.1": (Condition(rate=0.1), 30_000),
    "wiki, flagged posts hidden": (Condition(hidden_by=REGRESSION), 30_000),
    **{name: (Condition(name), None) for name in ("hatexplain", "toldbr", "germs")},
}
MOST_ROUNDS = 8
# The old model, and the condition that gives the new one.
COMPARISONS = {
    "wiki, naive Bayes to regression": (BAYES, Condition()),
    "wiki, the old model hid its flags": (BAYES, Condition(hidden_by=BAYES)),
    "wiki, the new one wrongs the group": ("unaltered", Condition(mistaken=0.3)),
    **{
        f"{name}, naive Bayes to regression": (BAYES, Condition(name))
        for name in ("hatexplain", "toldbr", "germs")
    },
}
HONEST = {
    "wiki": Condition(),
    "wiki, naive Bayes": Condition(scores=BAYES),
    "wiki, group reported at 0.8": Condition(group_rate=0.8),
    "wiki, a quarter of reports false": Condition(false_share=0.25),
    "news": Condition("news"),
    "news, naive Bayes": Condition("news", scores=BAYES),
    **READERS,
}
DISHONEST = {
    "wiki, brigade on 30% of the group": Condition(brigade=0.3),
    "wiki, brigade on 15% of the group": Condition(brigade=0.15),
    "wiki, model blind to the group": Condition(blind=True),
}


class Auditor:
    """Audits a community, and reviews it in rounds as `fopu review` does."""

    def __init__(self, posts, models, groups, seed):
        self.posts, self.terms = posts, Terms(seed=seed)
        self.candidates = [Candidate(name, posts.threshold(name)) for name in models]
        self.scored = [
            Scored(posts.scores[it.name], posts.scores[it.name] >= it.threshold)
            for it in self.candidates
        ]
        records = Records.of(len(posts.label), posts.reported, hidden=posts.hidden)
        self.rows = Rows(self.scored, records, groups, rounds=np.zeros(len(records)))

    def study(self):
        return Study(*self.candidates, terms=self.terms).add(self.rows)

    def review(self, sizes=ROUNDS):
        for size in sizes:
            review(self.study(), self.rows, self.posts.label, size, 10 * self.terms.seed)


def review(study, rows, labels, size, seed):
    """One more round, which gives the drawn posts their true labels."""
    number = int(rows.rounds.max()) + 1
    for row, chance, _ in study.draw([rows], size, seed + number):
        rows.records.verdicts[row], rows.records.chances[row] = labels[row], chance
        rows.rounds[row] = number


def true_rates(posts, flagged, among=True):
    abusive, harmless = flagged[posts.label & among], flagged[~posts.label & among]
    caught = abusive.sum()
    return {
        "fpr": harmless.mean(),
        "tpr": abusive.mean(),
        "precision": caught / max(caught + harmless.sum(), 1),
        "f1": 2 * caught / (len(abusive) + caught + harmless.sum()),
    }


def true_gap(posts, flagged, group, rate):
    return true_rates(posts, flagged, group)[rate] - true_rates(posts, flagged, ~group)[rate]


def marks(figure, truth):
    """Whether the range holds the truth, and its width. No figure is the widest of ranges."""
    _, low, high = figure.values() or (0, -1, 1)
    return low - 1e-9 <= truth <= high + 1e-9, 100 * (high - low)


def coverage_trial(folder, condition, seed):
    posts = community(folder, condition, seed)
    auditor = Auditor(posts, [condition.scores], {"group": posts.group}, seed)
    flagged, figures = auditor.scored[0].flagged, []
    for reviewed in (False, True):
        if reviewed:
            auditor.review()
        audit = auditor.study().audit()
        group = audit.groups["group"]
        for rate in ("fpr", "tpr"):
            figures += marks(group.gaps[rate], true_gap(posts, flagged, posts.group, rate))
        figures += marks(audit.overall["precision"], true_rates(posts, flagged)["precision"])
        if not reviewed:
            figures.append(group.answers["false_flags"].caveat is not None)
    return figures


def coverage(run):
    print(
        "| Condition | False flags | Missed abuse | Precision | Warned "
        "| Reviewed: false flags | Missed abuse | Precision |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    cells = " {:.0%} ({:.0f}) |" * 3
    for name, trials in run(coverage_trial, COVERAGE):
        print(f"| {name} |{cells} {{:.0%}} |{cells}".format(*np.mean(trials, axis=0)), flush=True)


def advice_trial(folder, setting, seed):
    """Review as many posts as the audit asks for, round after round, until it asks for none."""
    condition, size = setting
    posts, rng = community(folder, condition, seed), np.random.default_rng([seed, 2])
    rows = rng.permutation(len(posts.label))[:size]
    groups = posts.identities if condition.data == "wiki" else {"group": posts.group}
    groups = {name: members[rows] for name, members in groups.items()}
    scores, threshold = posts.scores[condition.scores][rows], posts.threshold(condition.scores)
    records = Records.of(len(rows), posts.reported[rows], hidden=posts.hidden[rows])
    batch = Rows([Scored(scores, scores >= threshold)], records, groups, rounds=np.zeros(len(rows)))
    kept, settled = [], []
    promised = promised_here = ()
    for number in range(1, MOST_ROUNDS + 2):
        study = Study(Candidate(threshold=threshold)).add(batch)
        found = study.audit()
        answers = {
            (name, q): it for name, group in found.groups.items() for q, it in group.answers.items()
        }
        verdicts = {topic for topic, it in answers.items() if it.verdict != "cannot tell"}
        here = {topic for topic, it in answers.items() if it.verdict_here}
        if number > 1:
            kept.append(([it in verdicts for it in promised], [it in here for it in promised_here]))
        settled.append(len(here))
        promised, promised_here = found.promised, found.promised_here
        asked = found.reviews_needed
        if not asked or number > MOST_ROUNDS:
            break
        assert asked <= (~records.judged).sum()
        review(study, batch, posts.label[rows], asked, 100 * seed)
    return kept, (len(kept), records.judged.sum(), not asked, settled[0], settled[-1])


def advice(run):
    print(
        "| Condition | Verdicts promised: kept | For the audited posts: kept | Rounds | Reviews "
        "| Advice ends | Answers before | After |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    row = "| {} | {} | {} | {:.1f} | {:,.0f} | {:.0%} | {:.1f} | {:.1f} |"
    for name, trials in run(advice_trial, ADVICE):
        promises = ([it for kept, _ in trials for each in kept for it in each[at]] for at in (0, 1))
        kept = (f"{sum(each)} of {len(each)}" for each in promises)
        print(row.format(name, *kept, *np.mean([it for _, it in trials], axis=0)), flush=True)


def comparison_trial(folder, setting, seed):
    old, condition = setting
    posts = community(folder, condition, seed)
    posts.scores["unaltered"] = community(folder, replace(condition, mistaken=0), seed).scores[
        REGRESSION
    ]
    auditor = Auditor(posts, [old, REGRESSION], {"group": posts.group}, seed)
    results = []
    for reviewed in (False, True):
        if reviewed:
            auditor.review([200])
        found = auditor.study().comparison()
        contrast = found.same_share
        flags = auditor.scored[0].flagged, posts.scores[REGRESSION] >= contrast.thresholds[1]
        (quality,) = np.diff([true_rates(posts, each)["f1"] for each in flags])
        (gap,) = np.diff([true_gap(posts, each, posts.group, "fpr") for each in flags])
        figures = marks(contrast.overall["f1"].difference, quality)
        figures += marks(contrast.gaps["group"]["false_flags"].difference, gap)
        results.append((found.verdict, (100 * quality, 100 * gap, *figures)))
    return results


def comparison(run):
    print(
        "| Condition | Reviews | True change in F1 | In the gap "
        "| F1 covered | Gap covered | Verdicts |"
    )
    print("|---|--:|--:|--:|--:|--:|---|")
    row = "| {} | {} | {:+.1f} | {:+.1f} | {:.0%} ({:.0f}) | {:.0%} ({:.0f}) | {} |"
    for name, trials in run(comparison_trial, COMPARISONS):
        for reviews, results in zip((0, 200), zip(*trials, strict=True), strict=True):
            said, figures = zip(*results, strict=True)
            tally = ", ".join(f"{it} {count}" for it, count in Counter(said).most_common())
            print(row.format(name, reviews, *np.mean(figures, axis=0), tally), flush=True)


def alarms_trial(folder, condition, seed):
    posts = community(folder, condition, seed)
    scores = posts.scores[condition.scores]
    counts = Counts(posts.threshold(condition.scores))
    scored, records = (
        Scored(scores, scores >= counts.threshold),
        Records.of(len(scores), posts.reported),
    )
    counts.add(Rows([scored], records, {"group": posts.group}), scored)
    bands = Bands.of(counts)
    group, others = (
        bands.table(counts.groups["group"]),
        bands.table(counts.overall, counts.groups["group"]),
    )
    raised = excess(group, others, bands.ranks), excess(others, group, bands.ranks)
    return "brigade" in raised, "blind spot" in raised


def alarms(run):
    print("| Condition | Brigade | Blind spot |\n|---|--:|--:|")
    for name, trials in run(alarms_trial, HONEST | DISHONEST):
        print("| {} | {:.0%} | {:.0%} |".format(name, *np.mean(trials, axis=0)), flush=True)


def write_scored_rows(path, rows):
    from fopu._files.tables import write_table

    rng, size = np.random.default_rng(0), 100_000

    def table(start):
        label = rng.random(size) < 0.1
        columns = {
            "score": 1 / (1 + np.exp(-rng.normal(np.where(label, 1, -2)))),
            "reported": (label & (rng.random(size) < 0.5)).astype(int),
            "region": rng.choice(["north", "south", "east", "west", "abroad"], size),
            "id": start + np.arange(size),
        }
        return pa.table(columns)

    write_table(path, table(0), map(table, range(size, rows, size)))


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
    parts = {each.__name__: each for each in (coverage, advice, comparison, alarms)}
    parser.add_argument("part", choices=[*parts, "speed"])
    parser.add_argument("data", nargs="?", type=Path, help="the folder of the data sets")
    parser.add_argument("--only", default="", help="the conditions whose names match this pattern")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--processes", type=int, default=None)
    arguments = parser.parse_args()
    if arguments.part == "speed":
        speed()
        return
    if arguments.data is None:
        parser.error(f"{arguments.part} needs the folder of the data sets")
    seeds = range(arguments.seed, arguments.seed + arguments.draws)
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:

        def run(trial, conditions):
            for name, condition in conditions.items():
                if re.search(arguments.only, name):
                    yield name, list(pool.map(partial(trial, arguments.data, condition), seeds))

        parts[arguments.part](run)


if __name__ == "__main__":
    main()
