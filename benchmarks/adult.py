"""FOPUClassifier on the UCI Adult table, where only some of the high incomes are known.

The labels simulate the reports and measure the result. Only the rows named oracle learn from them.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _trials import calibration_error, f1, gap, print_table
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fopu import FOPUClassifier, FopuWarning

GROUPS = ["sex", "race"]


def models(train: pd.DataFrame, X: np.ndarray, report_rate: float, seed: int):
    """Each model's name, and the model once fitted."""
    random = np.random.default_rng(seed)
    label = train.label.to_numpy() == 1
    reported = label & (random.random(len(train)) < report_rate)

    def logistic(y, **settings):
        return make_pipeline(StandardScaler(), LogisticRegression(**settings)).fit(X, y)

    def fopu(y, groups=train[GROUPS], **settings):
        return FOPUClassifier(random_state=seed, **settings).fit(X, y, sensitive_features=groups)

    yield "logistic regression on reports", logistic(reported)
    yield "the same, class-balanced", logistic(reported, class_weight="balanced")
    yield 'fopu, `fairness="none"`', fopu(reported, fairness="none")
    yield "fopu", fopu(reported)
    yield 'fopu, `threshold="f1"`', fopu(reported, threshold="f1")
    yield 'fopu, `fairness="dp"`', fopu(reported, fairness="dp")
    yield "oracle: logistic regression", logistic(label)
    yield 'oracle: fopu, `labels="true"`', fopu(label, labels="true")


def figures(model, test: pd.DataFrame, X: np.ndarray) -> list[float]:
    label, flagged = test.label.to_numpy() == 1, model.predict(X)
    women, black = (test.sex == "Female").to_numpy(), (test.race == "Black").to_numpy()
    return [
        f1(label, flagged),
        gap(label, flagged, women),
        gap(label, flagged, black),
        abs(flagged[women].mean() - flagged[~women].mean()),
        calibration_error(label, model.predict_proba(X)[:, 1]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="Parquet, with the columns label, split, sex, race")
    parser.add_argument("--report-rate", type=float, default=0.5)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)

    people = pd.read_parquet(options.file)
    train, test = people[people.split == "train"], people[people.split == "test"]
    # The numbers stay in their own units, and the models never see sex or race as features.
    hidden = ["label", "split", *GROUPS]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    words = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((one_hot, words), remainder="passthrough")
    X_train = encoder.fit_transform(train.drop(columns=hidden))
    X_test = encoder.transform(test.drop(columns=hidden))

    results: dict[str, list[list[float]]] = {}
    for seed in range(options.seeds):
        for name, model in models(train, X_train, options.report_rate, seed):
            results.setdefault(name, []).append(figures(model, test, X_test))
    header = [
        "model",
        "F1",
        "gap, women",
        "gap, Black",
        "flag rate gap, women",
        "calibration error",
    ]
    rows = ([name, *np.mean(runs, axis=0)] for name, runs in results.items())
    print_table(f"Adult, {options.report_rate:.0%} of the high incomes known", header, rows)


if __name__ == "__main__":
    main()
