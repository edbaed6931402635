"""How fast fopu and its peers learn from the same raw text, with F1 beside the speed.

All times are processor time, summed over threads.

python benchmarks/speed.py FILE     (FILE has the columns `text` and `label`)
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import vowpalwabbit
from _commands import reported_posts, run, run_fopu
from _trials import f1, print_table
from river import feature_extraction, linear_model, optim
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import precision_recall_curve

import fopu
from fopu._files.tables import write_table

COMMANDS = {
    "`fopu train`, Parquet": ("many.parquet", "hashed"),
    "`fopu train`, CSV": ("many.csv", "hashed"),
    "`fopu train --encoder words`, Parquet": ("many.parquet", "words"),
}
VOWPAL_FLAGS = ["--quiet", "-b", "20", "--ngram", "2", "--loss_function", "logistic"]
VOWPAL_SYNTAX = re.compile(r"\W+")

Scorer = Callable[[list[str]], np.ndarray]


def scikit_learn(texts: list[str], reported: list[bool], **features: object) -> Scorer:
    vectorizer = HashingVectorizer(binary=True, alternate_sign=False, **features)
    model = SGDClassifier(loss="log_loss", alpha=1e-5, random_state=0)
    for start in range(0, len(texts), 2000):
        rows = slice(start, start + 2000)
        model.partial_fit(vectorizer.transform(texts[rows]), reported[rows], classes=[False, True])
    return lambda unseen: model.decision_function(vectorizer.transform(unseen))


def river(texts: list[str], reported: list[bool]) -> Scorer:
    words = feature_extraction.BagOfWords(ngram_range=(1, 2))
    model = linear_model.LogisticRegression(optim.AdaGrad(0.1))
    for text, flag in zip(texts, reported, strict=True):
        model.learn_one(words.transform_one(text), flag)
    return lambda unseen: np.array(
        [model.predict_proba_one(words.transform_one(text))[True] for text in unseen]
    )


def vowpal_line(text: str, reported: bool = False) -> str:
    return f"{1 if reported else -1} | {VOWPAL_SYNTAX.sub(' ', text.lower())}"


def vowpal_from_python(texts: list[str], reported: list[bool]) -> Scorer:
    model = vowpalwabbit.Workspace(arg_list=VOWPAL_FLAGS)
    for line in map(vowpal_line, texts, reported):
        model.learn(line)
    return lambda unseen: np.array([model.predict(vowpal_line(text)) for text in unseen])


PEERS = {
    "scikit-learn, character 3- to 5-grams": partial(
        scikit_learn, analyzer="char_wb", ngram_range=(3, 5)
    ),
    "scikit-learn, words and pairs": partial(scikit_learn, ngram_range=(1, 2)),
    "River, words and pairs": river,
    "Vowpal Wabbit from Python, words and pairs": vowpal_from_python,
}


def best_f1(labels: np.ndarray, scores: np.ndarray) -> float:
    """The peers cannot choose a threshold from reports, so they get the best one for free."""
    precision, recall, _ = precision_recall_curve(labels, scores)
    return float(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12)))


def learning(seen: pa.Table, unseen: list[str], labels: np.ndarray, copies: int) -> None:
    many = pa.concat_tables([seen] * copies)
    found: dict[str, tuple[int, float, float]] = {}
    write_table("once.parquet", seen)
    for suffix in ("parquet", "csv"):
        write_table(f"many.{suffix}", many)
    qualities = {}
    for encoder in ("hashed", "words"):
        run_fopu("train", "once.parquet", "-o", f"{encoder}.fopu", "--encoder", encoder)
        qualities[encoder] = f1(labels, fopu.load(f"{encoder}.fopu").flag(unseen))
    for name, (file, encoder) in COMMANDS.items():
        cost = run_fopu("train", file, "-o", "many.fopu", "--encoder", encoder)
        found[name] = len(many), cost.processor_seconds, qualities[encoder]

    texts, reported = seen["text"].to_pylist(), seen["reported"].to_pylist()
    for name, learn in PEERS.items():
        start = time.process_time()
        scorer = learn(texts, reported)
        found[name] = len(seen), time.process_time() - start, best_f1(labels, scorer(unseen))

    Path("many.vw").write_text(("\n".join(map(vowpal_line, texts, reported)) + "\n") * copies)
    cost = run(sys.executable, "-m", "vowpalwabbit", *VOWPAL_FLAGS, "-d", "many.vw", "-f", "vw")
    same_model = found["Vowpal Wabbit from Python, words and pairs"][2]
    found["Vowpal Wabbit from its own file, words and pairs"] = (
        len(many),
        cost.processor_seconds,
        same_model,
    )

    speeds = {name: rows / seconds for name, (rows, seconds, _) in found.items()}
    base = speeds[next(iter(PEERS))]
    print_table(
        "Learning",
        ["learner", "rows", "rows a second", "relative", "F1"],
        (
            [name, f"{rows:,}", f"{speeds[name]:,.0f}", f"{speeds[name] / base:.1f}", quality]
            for name, (rows, _, quality) in found.items()
        ),
    )


def waiting(texts: list[str]) -> None:
    model = fopu.load("hashed.fopu")
    model.score(texts[0])
    waits = []
    for text in texts:
        start = time.process_time()
        model.score(text)
        waits.append(1e6 * (time.process_time() - start))
    median, tail = np.percentile(waits, [50, 99])
    rows = [["`model.score(text)`", f"{median:.0f} µs; 99th percentile {tail:.0f} µs"]]

    write_table("one.csv", pa.table({"text": texts[:1]}))
    commands = {
        "`fopu --help`": ["--help"],
        "`fopu score` on one row": ["score", "hashed.fopu", "one.csv"],
    }
    for name, arguments in commands.items():
        seconds = statistics.median(run_fopu(*arguments).processor_seconds for _ in range(3))
        rows.append([name, f"{seconds:.2f} s"])
    print_table("Waiting", ["what", "median"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, help="use only this many of the file's rows")
    parser.add_argument("--copies", type=int, default=10)
    arguments = parser.parse_args()
    posts, labels = reported_posts(arguments.file, arguments.rows)
    cut = len(posts) * 4 // 5
    unseen = posts["text"][cut:].to_pylist()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        learning(posts[:cut], unseen, labels[cut:], arguments.copies)
        waiting(unseen)


if __name__ == "__main__":
    main()
