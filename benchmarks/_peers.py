"""What people use today, on TF-IDF. Each is tuned on held-out reports, told the true prior."""

import hashlib
from functools import cached_property, partial
from itertools import product
from pathlib import Path

import numpy as np
from _trials import Corpus, Method, Outcome, Stream, mcc
from fairlearn.postprocessing import ThresholdOptimizer
from joblib import Memory
from platformdirs import user_cache_path
from pulearn import NNPUClassifier
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fopu._models.scorer import pu_score

CACHE = user_cache_path("fopu") / "peers"
LOGISTIC_C = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
NNPU_RATES = (3.0, 10.0, 30.0, 100.0)
# Fairlearn maximises accuracy, which on reports means flagging almost nothing; its balanced
# accuracy flags far too much. Repeating each report reaches the points between.
FAIRLEARN_BALANCES = (0.0, 0.25, 0.5, 1.0)
SHARES_FLAGGED = np.geomspace(0.01, 0.6, 25).tolist()


class Peers:
    """Fitted scores are cached on disk, so a rerun costs only fopu's rows."""

    def __init__(self, corpus: Corpus, cache: Path) -> None:
        self._corpus = corpus
        self._digest = hashlib.sha256(repr(corpus.texts.to_pylist()).encode()).hexdigest()
        self._memory = Memory(cache, verbose=0)

    def tuned(self, stream: Stream) -> dict[str, Method]:
        c = self._best(self._logistic, LOGISTIC_C, stream)
        fairlearn = partial(self._fairlearn, c)
        return {
            "logistic": partial(self._logistic, c),
            "nnPU": partial(self._nnpu, self._best(self._nnpu, NNPU_RATES, stream)),
            "Fairlearn": partial(fairlearn, self._best(fairlearn, FAIRLEARN_BALANCES, stream)),
        }

    def tuned_for_correlation(self, stream: Stream) -> dict[str, Method]:
        """Each with the setting, and the share to flag, that correlate best with reports."""
        seen, held = _quarter_held_out(stream)

        def tuned(method, settings) -> Method:
            scores = {each: method(each, seen, held.rows).score for each in settings}
            setting, share = max(
                product(settings, SHARES_FLAGGED),
                key=lambda point: mcc(held.best_labels, _top(scores[point[0]], point[1])),
            )

            def flag_that_share(stream: Stream, rows: np.ndarray) -> Outcome:
                score = method(setting, stream, rows).score
                return Outcome(score, _top(score, share))

            return flag_that_share

        return {
            "logistic": tuned(self._logistic, LOGISTIC_C),
            "nnPU": tuned(self._nnpu, NNPU_RATES),
        }

    @cached_property
    def tfidf(self) -> sparse.csr_matrix:
        common = {"sublinear_tf": True, "min_df": 3, "max_features": 50_000, "dtype": np.float32}
        words = TfidfVectorizer(ngram_range=(1, 2), **common)
        letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), **common)
        texts = self._corpus.texts.to_pylist()
        return sparse.hstack([words.fit_transform(texts), letters.fit_transform(texts)]).tocsr()

    def _oracle_prior(self, stream: Stream) -> float:
        return float(self._corpus.label[stream.rows].mean())

    def _best(self, method, settings, stream: Stream):
        """The setting with the best estimated F1 on the last quarter of the stream."""
        seen, held = _quarter_held_out(stream)

        def estimated_f1(setting) -> float:
            flagged = method(setting, seen, held.rows).flagged
            return pu_score(held.best_labels, flagged, prior=self._oracle_prior(stream))

        return max(settings, key=estimated_f1)

    def _scores(self, fit, stream: Stream, *settings: float) -> np.ndarray:
        cached = self._memory.cache(fit, ignore=["peers"])
        return cached(self, self._digest, stream.rows, stream.best_labels, *settings)

    def _logistic(self, c: float, stream: Stream, rows: np.ndarray) -> Outcome:
        score = self._scores(_fit_logistic, stream, c)[rows]
        return Outcome(score, score > 0.5)

    def _nnpu(self, rate: float, stream: Stream, rows: np.ndarray) -> Outcome:
        score = self._scores(_fit_nnpu, stream, rate, self._oracle_prior(stream))[rows]
        return Outcome(score, score > 0.5)

    def _fairlearn(self, c: float, balance: float, stream: Stream, rows: np.ndarray) -> Outcome:
        """Thresholds are fitted to out-of-fold scores: on training scores they would overfit."""
        score, group = self._scores(_fit_logistic, stream, c), self._corpus.group
        unseen = np.empty(len(stream.rows))
        for start in (0, 1):
            other_half = stream.part(slice(1 - start, None, 2))
            unseen[start::2] = self._logistic(c, other_half, stream.rows[start::2]).score
        sides = group[stream.rows]
        if not all(stream.best_labels[side].any() for side in (sides, ~sides)):
            return self._logistic(c, stream, rows)  # Fairlearn refuses a group with no report
        copies = max(round(balance * (1 / stream.best_labels.mean() - 1)), 1)
        repeated = np.repeat(np.arange(len(unseen)), np.where(stream.best_labels, copies, 1))
        seen = unseen[repeated], stream.best_labels[repeated], sides[repeated]
        return Outcome(score[rows], self._memory.cache(_fit_fairlearn)(*seen, score, group)[rows])


def _quarter_held_out(stream: Stream) -> tuple[Stream, Stream]:
    cut = len(stream.rows) * 3 // 4
    return stream.part(slice(cut)), stream.part(slice(cut, None))


def _top(score: np.ndarray, share: float) -> np.ndarray:
    return score > np.quantile(score, 1 - share)


def _fit_logistic(peers: Peers, digest: str, rows, labels, c: float) -> np.ndarray:
    model = LogisticRegression(
        C=c, class_weight="balanced", solver="liblinear", tol=0.01, random_state=0
    )
    return model.fit(peers.tfidf[rows], labels).predict_proba(peers.tfidf)[:, 1]


def _fit_nnpu(peers: Peers, digest: str, rows, labels, rate: float, prior: float) -> np.ndarray:
    # pulearn takes dense rows only. An SVD of every feature scores far worse than one of the best.
    reduce = make_pipeline(
        SelectKBest(chi2, k=min(2000, peers.tfidf.shape[1])),
        TruncatedSVD(100, n_iter=2, random_state=0),
        StandardScaler(),
    )
    dense = reduce.fit(peers.tfidf[rows], labels).transform(peers.tfidf)
    # Its risk wants the unlabeled sample to be drawn from all rows, the reported ones included.
    positives = rows[labels]
    in_positive_sample = np.arange(len(positives) + len(rows)) < len(positives)
    model = NNPUClassifier(prior, learning_rate=rate, max_iter=150, random_state=0)
    with np.errstate(over="ignore", invalid="ignore"):
        model.fit(dense[np.concatenate([positives, rows])], in_positive_sample.astype(int))
        return model.predict_proba(dense)[:, 1]


def _fit_fairlearn(seen_scores, labels, seen_group, scores, group) -> np.ndarray:
    optimizer = ThresholdOptimizer(
        estimator=_GivenScores().fit(),
        constraints="equalized_odds",
        prefit=True,
        predict_method="predict",
    )
    optimizer.fit(seen_scores[:, None], labels.astype(int), sensitive_features=seen_group)
    return optimizer.predict(scores[:, None], sensitive_features=group, random_state=0) == 1


class _GivenScores(BaseEstimator):
    def fit(self, X=None, y=None):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]
