"""fopu beside the figures that the paper prints for Wikipedia comments, on pooled folds.

    python benchmarks/folds.py ../shared/data/wiki.parquet --plot docs/results/f1-against-gap.png

As in the paper, a model learns 60% of the rows, with half of the abuse reported, and is tested on
20%. Five such splits test every row once. Pooled, they hold five times the group's rows.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from _trials import f1, gap, print_table
from matplotlib.figure import Figure

from fopu import Fairness, FlagBudget, FopuWarning, Moderator
from fopu._paper.data.loading import load_dataset

FOLDS, LEARNED, REPORT_RATE, SHUFFLES = 5, 3, 0.5, 200
# The two ways to trade F1 for a smaller gap.
SETTINGS = {
    **{f"strength {it}": {"fairness": Fairness(strength=it)} for it in (0, 1, 10)},
    **{f"budget {it}": {"threshold": FlagBudget(it)} for it in (0.08, 0.07, 0.06, 0.05)},
}
# Its best fair models' gap and F1, from its Table 3. Their fairness terms read true labels.
PRINTED = {"offline": (0.0384, 0.7346), "online": (0.0674, 0.6861)}
FIGURES = ("F1", "gap", "if fair", "gap of one split", "if fair", "ΔTPR", "ΔFPR")


def flags_by_fold(data, seed, **settings):
    """Each row's fold, and its flag from a model that did not learn it."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(data.labels))
    reported = data.labels & (random.random(len(order)) < REPORT_RATE)
    fold, flagged = np.empty(len(order), int), np.empty(len(order), bool)
    fold[order[np.argsort(data.group[order], kind="stable")]] = np.arange(len(order)) % FOLDS
    for tested in range(FOLDS):
        learned = order[(fold[order] - tested - 1) % FOLDS < LEARNED]
        model = Moderator(seed=seed, **settings).learn(data.rows.take(learned), reported[learned])
        flagged[fold == tested] = model.flag(data.rows.filter(fold == tested))
    return fold, flagged


def gap_if_fair(label, flagged, group):
    """The mean gap once the same flags are dealt at random among abusive and harmless posts."""
    random, gaps = np.random.default_rng(0), 0
    for kind in (label, ~label):
        flags, inside = flagged[kind].sum(), group[kind].sum()
        dealt = random.hypergeometric(flags, kind.sum() - flags, inside, SHUFFLES)
        gaps += abs(dealt / inside - (flags - dealt) / (kind.sum() - inside))
    return np.mean(gaps)


def figures(data, fold, flagged):
    label, group = data.labels, data.group
    splits = [(label[fold == it], flagged[fold == it], group[fold == it]) for it in range(FOLDS)]
    return [
        f1(label, flagged),
        *(measure(label, flagged, group) for measure in (gap, gap_if_fair)),
        *(np.mean([measure(*each) for each in splits]) for measure in (gap, gap_if_fair)),
        *(flagged[it & group].mean() - flagged[it & ~group].mean() for it in (label, ~label)),
    ]


def plot(sweep, path):
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "gap, |ΔTPR| + |ΔFPR|", "ylabel": "F1"})
    if_fair = np.mean([it[2] for it in sweep.values()])
    axes.axvspan(0, if_fair, color="0.9", label="up to a perfectly fair model's mean gap")
    for curve, title in (("strength", "fairness strength"), ("budget", "flag budget")):
        points = np.reshape([it[:2] for name, it in sweep.items() if curve in name], (-1, 2))
        axes.plot(points[:, 1], points[:, 0], "o-", label=f"fopu from reports, by {title}")
    printed = np.array(list(PRINTED.values())).T
    axes.plot(*printed, "s", label="the paper, with true labels, on its own data")
    for name, point in ({name: (it[1], it[0]) for name, it in sweep.items()} | PRINTED).items():
        place = (5, -11) if "strength" in name else (-32, 4)
        axes.annotate(name.split()[-1], point, xytext=place, textcoords="offset points")
    axes.margins(0.08)
    axes.set_xlim(left=0)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the comments, with `text` and `label`")
    parser.add_argument("--only", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--encoder", default="hashed")
    parser.add_argument("--seeds", type=int, default=3, help="draws of the folds and the reports")
    parser.add_argument("--plot", type=Path, help="where to draw F1 against the gap")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)

    data, sweep = load_dataset("wiki", options.file, Path()), {}
    for name in options.only:
        settings = SETTINGS[name] | {"encoder": options.encoder}
        draws = (flags_by_fold(data, seed, **settings) for seed in range(options.seeds))
        sweep[name] = np.mean([figures(data, *each) for each in draws], axis=0)
    print_table("Pooled folds", ["setting", *FIGURES], ([name, *it] for name, it in sweep.items()))
    if options.plot:
        plot(sweep, options.plot)


if __name__ == "__main__":
    main()
