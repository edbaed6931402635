"""The paper's text vectors (App. G): spaCy's tokenizer, then Doc2Vec.

gensim trains the word vectors. Its own inference is not used: it draws from the salted `hash()`
and from a random state that all texts share, and its model can only be saved as a pickle.
"""

import hashlib
import re
import threading
import zlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fopu._base.arrays import Floats, State, Vectors
from fopu._base.errors import FopuError, require
from fopu._base.jit import kernel
from fopu._text.encoders.cache import VectorCache

# gensim's defaults, which training and inference must share.
_NOISE_WORDS = 5
_NOISE_EXPONENT = 0.75
_DOWNSAMPLE_ABOVE = 1e-3
_FIRST_RATE, _LAST_RATE = 0.025, 0.0001

_NOISE_TABLE_SIZE = 1 << 18
_FEWEST_USES = 2
_MOST_WORDS = 100_000
_MOST_CHARACTERS = 50_000
_MOST_REMEMBERED_STRINGS = 1_000_000
_LIMITS = {"width": (1, 1024), "window": (1, 100), "epochs": (1, 1000), "seed": (0, 2**31)}
# spaCy peels punctuation off one mark at a time, in time that is quadratic in a long run of it.
_LONG_RUN = re.compile(r"(\S{64})(?=\S)")
_TOKENIZING = threading.Lock()


@dataclass
class Doc2Vec:
    """Distributed-memory paragraph vectors. The same text always gets the same vector.

    The vocabulary is fitted once, on the first texts learned, and then stays as it is.

    Args:
        width: Numbers in a vector.
        window: Words on each side that predict a word.
        epochs: Passes over the texts when fitting, and over each text when encoding.
        seed: Of the starting weights and the sampling.
    """

    width: int = 100
    window: int = 2
    epochs: int = 100
    seed: int = 0
    _words: "_Words | None" = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            value = getattr(self, name)
            if not isinstance(value, int) or not least <= value <= most:
                raise FopuError(f"{name} must be from {least} to {most:,}, not {value!r}.")

    @property
    def name(self) -> str:
        return "doc2vec"

    @property
    def fitted(self) -> bool:
        return self._words is not None

    def fit(self, texts: pa.Array) -> None:
        doc2vec = require("gensim.models.doc2vec", "doc2vec")
        documents = [
            doc2vec.TaggedDocument(tokenize(text or ""), [row])
            for row, text in enumerate(texts.to_pylist())
        ]
        model = doc2vec.Doc2Vec(
            vector_size=self.width,
            window=self.window,
            min_count=_FEWEST_USES,
            max_final_vocab=_MOST_WORDS,
            negative=_NOISE_WORDS,
            ns_exponent=_NOISE_EXPONENT,
            sample=_DOWNSAMPLE_ABOVE,
            alpha=_FIRST_RATE,
            min_alpha=_LAST_RATE,
            seed=self.seed,
            workers=1,  # Threads race, and the result would differ from run to run.
        )
        if documents:
            model.build_vocab(documents)
        if not len(model.wv):
            raise FopuError("Doc2Vec needs more text to start from: no word occurs twice.")
        model.train(documents, total_examples=len(documents), epochs=self.epochs)
        counts = np.array(model.wv.expandos["count"], np.int64)
        self._words = _Words(model.wv.index_to_key, counts, model.wv.vectors, model.syn1neg)

    def encode(self, texts: pa.Array) -> Vectors:
        if (words := self._words) is None:
            raise FopuError("Doc2Vec has no vocabulary yet. Learn from some texts first.")
        return VectorCache(f"{self!r} {words.digest}", self.width).vectors(
            [text or "" for text in texts.to_pylist()],
            lambda new: np.array([self._vector(words, text) for text in new]),
        )

    def state(self) -> State:
        settings = {name: getattr(self, name) for name in _LIMITS}
        return {"kind": "doc2vec", **settings, "words": self._words and self._words.state()}

    @classmethod
    def restore(cls, state: State) -> "Doc2Vec":
        encoder = cls(state["width"], state["window"], state["epochs"], state["seed"])
        if state["words"] is not None:
            encoder._words = _Words.restore(state["words"], encoder.width)
        return encoder

    def _vector(self, words: "_Words", text: str) -> Vectors:
        numbers = words.numbers(tokenize(text))
        seed = zlib.crc32(numbers.astype("<i4").tobytes(), self.seed)
        rates = np.linspace(_FIRST_RATE, _LAST_RATE, self.epochs)
        vector: Vectors = _infer(
            numbers, words.inputs, words.outputs, words.kept, words.noise, self.window, rates, seed
        )
        return vector


@dataclass(eq=False)
class _Words:
    """What fitting learned: for each word, a vector as context and a vector as target."""

    names: list[str]
    counts: NDArray[np.int64]
    inputs: Vectors
    outputs: Vectors

    def numbers(self, tokens: list[str]) -> NDArray[np.int32]:
        return np.array([self._index[each] for each in tokens if each in self._index], np.int32)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def kept(self) -> Floats:
        """The chance that a use of each word counts: common words are thinned out."""
        commonness = self.counts / (_DOWNSAMPLE_ABOVE * self.counts.sum())
        return np.asarray(np.minimum((np.sqrt(commonness) + 1) / commonness, 1.0))

    @cached_property
    def noise(self) -> NDArray[np.int32]:
        """Word numbers, each as often as it should be drawn as a wrong answer."""
        shares = np.cumsum(self.counts**_NOISE_EXPONENT)
        places = (np.arange(_NOISE_TABLE_SIZE) + 0.5) / _NOISE_TABLE_SIZE * shares[-1]
        return np.asarray(np.searchsorted(shares, places), np.int32)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(" ".join(self.names).encode())
        for array in (self.counts, self.inputs, self.outputs):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def state(self) -> State:
        names = np.frombuffer(" ".join(self.names).encode(), np.uint8)
        return {
            "names": names,
            "counts": self.counts,
            "inputs": self.inputs,
            "outputs": self.outputs,
        }

    @classmethod
    def restore(cls, state: State, width: int) -> "_Words":
        names = state["names"].tobytes().decode().split(" ")
        inputs, outputs = (state[part].astype(np.float32) for part in ("inputs", "outputs"))
        counts = state["counts"].astype(np.int64)
        # The compiled loop does not check its indices.
        shapes_agree = inputs.shape == outputs.shape == (len(names), width)
        if not shapes_agree or counts.shape != (len(names),) or counts.min() < 1:
            raise FopuError("The model's Doc2Vec vocabulary does not match its vectors.")
        return cls(names, counts, inputs, outputs)


def tokenize(text: str) -> list[str]:
    spaced = _LONG_RUN.sub(r"\1 ", " ".join(text[:_MOST_CHARACTERS].lower().split()))
    with _TOKENIZING:
        if len(_tokenizer().vocab) > _MOST_REMEMBERED_STRINGS:
            _tokenizer.cache_clear()  # spaCy keeps every string it has seen.
        return [token.text for token in _tokenizer()(spaced)]


@lru_cache(maxsize=1)
def _tokenizer() -> Any:
    return require("spacy", "doc2vec").blank("en").tokenizer


@kernel
def _infer(
    numbers: NDArray[np.int32],
    inputs: Vectors,
    outputs: Vectors,
    kept: Floats,
    noise: NDArray[np.int32],
    window: int,
    rates: Floats,
    seed: int,
) -> Vectors:
    """The vector that, averaged with each word's neighbours, best tells that word from noise."""
    np.random.seed(seed)  # Numba's own generator, one for each thread.
    width = inputs.shape[1]
    vector = np.zeros(width, np.float32)
    context = np.empty(width, np.float32)
    for rate in rates:
        words = numbers[np.random.random(len(numbers)) < kept[numbers]]
        for at, word in enumerate(words):
            reach = 1 + int(np.random.random() * window)
            first, stop = max(at - reach, 0), min(at + reach + 1, len(words))
            for axis in range(width):
                context[axis] = vector[axis]
            for near in range(first, stop):
                if near != at:
                    neighbour = inputs[words[near]]
                    for axis in range(width):
                        context[axis] += neighbour[axis]
            for draw in range(1 + _NOISE_WORDS):
                answer = noise[int(np.random.random() * len(noise))] if draw else word
                if draw and answer == word:
                    continue
                target = outputs[answer]
                belief = 1 / (1 + np.exp(-np.dot(context, target) / (stop - first)))
                step = np.float32(rate * ((draw == 0) - belief))
                for axis in range(width):
                    vector[axis] += step * target[axis]
    return vector
