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
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fopu import FOPUClassifier, FopuWarning

GROUPS = ["sex", "race"]


def features(people: pd.DataFrame) -> pd.DataFrame:
    """The numbers stay in their own units, and no model sees sex or race."""
    return people.drop(columns=["label", "split", *GROUPS])


def one_hot():
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    words = make_column_selector(dtype_exclude="number")
    return make_column_transformer((encoder, words), remainder="passthrough")


def models(train: pd.DataFrame, report_rate: float, seed: int):
    """Each model's name, and the model once fitted."""
    random = np.random.default_rng(seed)
    label = train.label.to_numpy() == 1
    reported = label & (random.random(len(train)) < report_rate)

    X, groups = features(train), train[GROUPS]

    def logistic(y, **settings):
        return make_pipeline(one_hot(), StandardScaler(), LogisticRegression(**settings)).fit(X, y)

    def fopu(y, **settings):
        pipeline = make_pipeline(one_hot(), FOPUClassifier(random_state=seed, **settings))
        return pipeline.fit(X, y, fopuclassifier__sensitive_features=groups)

    def on_trees(**settings):
        trees = HistGradientBoostingClassifier(random_state=seed)
        model = FOPUClassifier(base=trees, random_state=seed, **settings)
        return model.fit(X, reported, sensitive_features=groups)

    yield "logistic regression on reports", logistic(reported)
    yield "the same, class-balanced", logistic(reported, class_weight="balanced")
    yield 'fopu, `fairness="none"`', fopu(reported, fairness="none")
    yield "fopu", fopu(reported)
    yield 'fopu, `threshold="f1"`', fopu(reported, threshold="f1")
    yield 'fopu, `fairness="dp"`', fopu(reported, fairness="dp")
    yield "fopu on boosted trees", on_trees()
    yield 'the same, `fairness="none"`', on_trees(fairness="none")
    yield "oracle: logistic regression", logistic(label)
    yield 'oracle: fopu, `labels="true"`', fopu(label, labels="true")


def figures(model, test: pd.DataFrame) -> list[float]:
    X = features(test)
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
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)

    people = pd.read_parquet(options.file)
    people = people.astype(dict.fromkeys(people.select_dtypes(exclude="number"), "category"))
    train, test = people[people.split == "train"], people[people.split == "test"]

    results: dict[str, list[list[float]]] = {}
    for seed in range(options.seeds):
        for name, model in models(train, options.report_rate, seed):
            results.setdefault(name, []).append(figures(model, test))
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
