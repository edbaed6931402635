"""Communities to audit: real posts, two models' held-out scores, and simulated or real readers."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from joblib import Memory
from platformdirs import user_cache_path

from fopu import Lexicon

# The group whose gaps are measured: a value of a column, or a pattern in the text.
GROUPS = {
    "wiki": ("text", "gay|lesbian|bisexual|homosexual|straight|heterosexual"),
    "news": ("leaning", "right"),
    "hatexplain": ("dialect", "aae"),
    "davidson": ("dialect", "aae"),
    "toldbr": ("text", r"\b(mulher|menina|garota|ela)"),
    "germs": ("text", "frau"),
}


@dataclass(frozen=True)
class Condition:
    data: str = "wiki"
    scores: str = "logistic regression"
    shift: float = 0.0  # added to the group's Gaussian scores
    rate: float = 0.5
    group_rate: float | None = None
    false_share: float = 0.0  # of all reports
    brigade: float = 0.0  # share of the group's harmless posts that get reported
    blatancy: float = 0.0  # the report rate runs from 1 - this to 1 + this times its mean
    mistaken: float = 0.0  # share of the group's harmless posts that score as its abuse does
    blind: bool = False  # the group's abuse scores as harmless posts do
    hidden_by: str | None = None  # this model's flags hide a post before anyone can report it
    prevalence: float | None = None  # reached by dropping abuse


class Community(NamedTuple):
    label: np.ndarray
    reported: np.ndarray
    hidden: np.ndarray
    group: np.ndarray
    identities: dict[str, np.ndarray]
    scores: dict[str, np.ndarray]

    def threshold(self, model: str, times: float = 1.0) -> float:
        """Flag about as many posts as are abusive, or that many `times`."""
        if model in ("gaussian", "perfect", "decisions"):
            return 0.5
        return float(np.quantile(self.scores[model], 1 - 0.94 * times * self.label.mean()))


def community(folder: Path, condition: Condition, seed: int) -> Community:
    rng = np.random.default_rng(seed)
    votes, group, identities, scores = _corpus(folder, condition.data)
    objects, label = _reader_and_truth(votes, rng)
    kept = np.ones(len(label), bool)
    if condition.prevalence:
        kept = ~label | (rng.random(len(label)) < _odds(condition.prevalence) / _odds(label.mean()))
    label, objects, group = label[kept], objects[kept], group[kept]
    scores = {name: each[kept] for name, each in scores.items()}
    identities = {name: each[kept] for name, each in identities.items()}
    posts = Community(label, label, np.zeros(len(label), bool), group, identities, scores)
    scores[condition.scores] = _scores(posts, condition, rng)
    if condition.hidden_by:
        hidden = scores[condition.hidden_by] >= posts.threshold(condition.hidden_by)
        posts = posts._replace(hidden=hidden)
    return posts._replace(reported=_reports(posts, objects, condition, rng) & ~posts.hidden)


def _reader_and_truth(votes, rng):
    """One annotator is the reader, and the others' majority is the truth."""
    positive, cast = votes.T
    objects = rng.random(len(cast)) < positive / cast
    others = np.where(cast > 1, (positive - objects) / np.maximum(cast - 1, 1), objects)
    return objects, (others > 0.5) | ((others == 0.5) & (rng.random(len(cast)) < 0.5))


def _scores(posts, condition, rng):
    label, group = posts.label, posts.group
    if condition.scores == "gaussian":
        return 1 / (1 + np.exp(-rng.normal(np.where(label, 1, -2) + condition.shift * group)))
    if condition.scores == "perfect":
        return 0.6 * label + 0.4 * rng.random(len(label))
    if condition.scores == "decisions":
        return 1.0 * (posts.scores["logistic regression"] >= posts.threshold("logistic regression"))
    scores = posts.scores[condition.scores].copy()
    mistaken = group & ~label & (rng.random(len(label)) < condition.mistaken)
    scores[mistaken] = rng.choice(scores[group & label], mistaken.sum())
    if condition.blind:
        scores[group] = rng.choice(scores[~label], group.sum())
    return scores


def _reports(posts, objects, condition, rng):
    true = np.where(posts.group, condition.group_rate or condition.rate, condition.rate)
    ranks = posts.scores[condition.scores][objects].argsort().argsort() / objects.sum()
    true[objects] *= 1 + condition.blatancy * (2 * ranks - 1)
    false = condition.rate * _odds(posts.label.mean()) * _odds(condition.false_share)
    return rng.random(len(true)) < np.where(objects, true, false + condition.brigade * posts.group)


def _odds(share):
    return share / (1 - share)


@cache
@Memory(user_cache_path("fopu") / "benchmarks", verbose=0).cache
def _corpus(folder, name):
    """Each post's positive and total votes, its groups, and two models' held-out scores."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.naive_bayes import MultinomialNB

    table, rng = pq.read_table(folder / f"{name}.parquet"), np.random.default_rng(0)
    if "votes" in table.column_names:
        votes = np.array([(sum(each), len(each)) for each in table["votes"].to_pylist()])
    else:
        votes = np.column_stack([table["label"].to_numpy(), np.ones(len(table), int)])
    reported = _reader_and_truth(votes, rng)[0] & (rng.random(len(votes)) < 0.5)
    vectorizer = HashingVectorizer(n_features=2**16, binary=True, alternate_sign=False, norm=None)
    words = vectorizer.transform(text[:1000] for text in table["text"].to_pylist())

    def held_out(model, features):
        folds = KFold(2, shuffle=True, random_state=0)
        return cross_val_predict(model, features, reported, cv=folds, method="predict_proba")[:, 1]

    regression = LogisticRegression(C=3, solver="liblinear")
    scores = {
        "logistic regression": held_out(regression, TfidfTransformer().fit_transform(words)),
        "naive Bayes": held_out(MultinomialNB(alpha=0.3), words),
    }
    column, pattern = GROUPS[name]
    group = pc.match_substring_regex(table[column], pattern, ignore_case=True).to_numpy()
    lexicon = Lexicon.identity()
    identities = dict(zip(lexicon.names, lexicon.match(table["text"]).T, strict=True))
    return votes, group, identities, scores
