"""The paper's measures of a classifier. What has no rows to be measured on is NaN."""

import numpy as np

from fopu._base.arrays import Bools, Floats


def f1(flagged: Bools, positive: Floats | Bools) -> float:
    """`positive` holds true labels, or label weights from reports."""
    total = float(flagged.sum() + positive.sum())
    return 2 * float(positive[flagged].sum()) / total if total else 0.0


def best_cut(scores: Floats, positive: Floats | Bools) -> float:
    """The score above which flagging gives the best F1."""
    order = np.argsort(-scores)
    ranked, found = scores[order], np.cumsum(positive[order])
    f1_by_count = found / (np.arange(1, len(scores) + 1) + found[-1])
    below = np.append(ranked[1:], ranked[-1] - 1)
    last = int(np.argmax(np.where(ranked > below, f1_by_count, -1)))  # ties are flagged together
    return float(ranked[last] + below[last]) / 2


def measure(flagged: Bools, labels: Bools, group: Bools) -> dict[str, float]:
    def rate(rows: Bools) -> float:
        return float(flagged[rows].mean()) if rows.any() else np.nan

    rates = {
        f"{name}_{side}": rate(in_class & on_side)
        for name, in_class in (("tpr", labels), ("fpr", ~labels))
        for side, on_side in (("group", group), ("rest", ~group))
    }
    return {
        "f1": f1(flagged, labels),
        "dp": abs(rate(group) - rate(~group)),
        "eod": sum(abs(rates[f"{name}_group"] - rates[f"{name}_rest"]) for name in ("tpr", "fpr")),
        "recall": rate(labels),
        **rates,
    }
