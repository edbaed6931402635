"""A data set's rows as each model sees them. No label is read here."""

import hashlib
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._base import modelfile
from fopu._base.arrays import Bools, Vectors
from fopu._text.encoders.cache import cache_folder
from fopu._text.encoders.doc2vec import Doc2Vec

_GROUP_SHARE_OF_A_SAMPLE = (0.4, 0.6)


def sample_rows(group: Bools, rows: int | None) -> NDArray[np.intp]:
    """A fixed sample that favours the smaller side of the group, so that a gap stays measurable.

    A larger sample holds every smaller one, so their cached vectors are of use again.
    """
    if rows is None or rows >= len(group):
        return np.arange(len(group))
    order = np.random.default_rng(0).permutation(len(group))
    inside, outside = order[group[order]], order[~group[order]]
    wanted = round(rows * float(np.clip(group.mean(), *_GROUP_SHARE_OF_A_SAMPLE)))
    taken = min(len(inside), max(wanted, rows - len(outside)))
    return np.sort(np.concatenate([inside[:taken], outside[: rows - taken]]))


def standardised(vectors: NDArray[Any]) -> Vectors:
    """Mean 0 and variance 1 in each column, so that one grid of step sizes suits every encoder."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-9), np.float32)


def doc2vec_vectors(texts: pa.Array, epochs: int) -> Vectors:
    """Fitted once on all the texts, and kept in the cache folder for the next run."""
    encoder = Doc2Vec(epochs=epochs)
    digest = hashlib.sha256(repr(encoder).encode())
    for text in texts.to_pylist():
        digest.update(text.encode() + b"\0")
    folder = cache_folder()
    saved = folder / f"doc2vec-{digest.hexdigest()[:16]}.fopu" if folder else None
    if saved and saved.exists():
        return Doc2Vec.restore(modelfile.load(saved)).encode(texts)
    encoder.fit(texts)
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        modelfile.save(saved, encoder.state())
    return encoder.encode(texts)
