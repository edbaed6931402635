"""FOPUClassifier on three tables in which only some positives are known, beside its peers.

    python benchmarks/tables.py ../shared/data

The labels simulate the reports and measure the result. Only the rows named oracle learn from them.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _trials import f1, gap, mcc, print_table
from fairlearn.postprocessing import ThresholdOptimizer
from pulearn import ElkanotoPuClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fopu import FOPUClassifier

# The columns of groups, which no model has among its features. Gaps are measured for one value.
TABLES = {
    "adult": (["sex", "race"], "Female"),
    "fraud": (["Sex"], "Female"),
    "compas": (["race"], "African-American"),
}


def split(rows: pd.DataFrame, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The published split, if there is one."""
    is_test = rows.split == "test" if "split" in rows else random.random(len(rows)) < 0.3
    return rows[~is_test], rows[is_test]


def as_numbers(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    words = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((one_hot, words), remainder=StandardScaler())
    return encoder.fit_transform(train), encoder.transform(test)


def flags(train, test, groups, reported, seed):
    """Each model's name, and its flags on the test rows."""
    X, X_test = (
        it.drop(columns=["label", "split", *groups], errors="ignore") for it in (train, test)
    )
    numbers, test_numbers = as_numbers(X, X_test)

    def logistic(**settings):
        return LogisticRegression(max_iter=1000, **settings)

    def fopu(**settings):
        model = FOPUClassifier(random_state=seed, **settings)
        return model.fit(X, reported, sensitive_features=train[groups])

    def thresholded(y):
        model = ThresholdOptimizer(
            estimator=logistic(), constraints="equalized_odds", objective="balanced_accuracy_score"
        ).fit(numbers, y, sensitive_features=train[groups[0]])
        return model.predict(test_numbers, sensitive_features=test[groups[0]], random_state=seed)

    yield "logistic regression", logistic().fit(numbers, reported).predict(test_numbers)
    elkan_noto = ElkanotoPuClassifier(logistic(), random_state=seed)
    yield "pulearn", elkan_noto.fit(numbers, reported.astype(int)).predict(test_numbers)
    yield 'fopu, `fairness="none"`', fopu(fairness="none").predict(X_test)
    plain, trees = fopu(), fopu(base=HistGradientBoostingClassifier())
    yield "fopu", plain.predict(X_test)
    yield "fopu on boosted trees", trees.predict(X_test)
    yield "by group: fopu", plain.predict(X_test, sensitive_features=test[groups])
    yield "by group: fopu on boosted trees", trees.predict(X_test, sensitive_features=test[groups])
    yield "by group: Fairlearn", thresholded(reported)
    yield "by group: Fairlearn, oracle", thresholded(train.label)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--report-rate", type=float, default=0.5)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    for name in options.only:
        rows, (groups, value) = pd.read_parquet(options.data / f"{name}.parquet"), TABLES[name]
        rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
        results: dict[str, list[list[float]]] = {}
        for seed in range(options.seeds):
            train, test = split(rows, random := np.random.default_rng(seed))
            reported = (train.label == 1).to_numpy() & (
                random.random(len(train)) < options.report_rate
            )
            label, group = (test.label == 1).to_numpy(), (test[groups[0]] == value).to_numpy()
            for model, said in flags(train, test, groups, reported, seed):
                flagged = np.asarray(said) == 1
                figures = [f1(label, flagged), mcc(label, flagged), gap(label, flagged, group)]
                results.setdefault(model, []).append([*figures, flagged.mean()])
        means = ([model, *np.mean(runs, axis=0)] for model, runs in results.items())
        print_table(name, ["model", "F1", "MCC", "gap", "flagged"], means)


if __name__ == "__main__":
    main()
