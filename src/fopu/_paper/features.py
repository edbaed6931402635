"""Texts as each of the paper's models sees them. No label is read here."""

import hashlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from fopu._base import modelfile
from fopu._base.arrays import Vectors
from fopu._text.encoders.cache import cache_folder
from fopu._text.encoders.doc2vec import Doc2Vec
from fopu._text.encoders.transformer import Transformer

_TEXTS_PER_UPDATE = 1000


def transformer_vectors(texts: pa.Array, model: str, advance: Callable[[int], None]) -> Vectors:
    encoder, pieces = Transformer(model), []
    for start in range(0, len(texts), _TEXTS_PER_UPDATE):
        pieces.append(encoder.encode(texts[start : start + _TEXTS_PER_UPDATE]))
        advance(len(pieces[-1]))
    return np.concatenate(pieces)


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
