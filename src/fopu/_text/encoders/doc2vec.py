"""The paper's text vectors (App. G): spaCy's tokenizer, then Doc2Vec.

gensim trains the word vectors. Its own inference is not used: it draws from the salted `hash()`
and from a random state that all texts share, and its model can only be saved as a pickle.
"""

import hashlib
import re
import threading
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats, State, Vectors
from fopu._base.errors import FopuError, require
from fopu._base.jit import kernel
from fopu._text import Texts
from fopu._text.encoders.base import check_limits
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
    name = "doc2vec"

    def __post_init__(self) -> None:
        check_limits(self, **_LIMITS)

    @property
    def fitted(self) -> bool:
        return self._words is not None

    def fit(self, texts: Any) -> None:
        doc2vec = require("gensim.models.doc2vec", "doc2vec")
        tokens = map(tokenize, Texts.of(texts).strings())
        documents = [doc2vec.TaggedDocument(each, [row]) for row, each in enumerate(tokens)]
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
        names = np.frombuffer(" ".join(model.wv.index_to_key).encode(), np.uint8)
        counts = model.wv.expandos["count"]
        self._words = _Words(self.width, names, counts, model.wv.vectors, model.syn1neg)

    def encode(self, texts: Any) -> Vectors:
        if (words := self._words) is None:
            raise FopuError("Doc2Vec has no vocabulary yet. Learn from some texts first.")
        return VectorCache(f"{self!r} {words.digest}", self.width).vectors(
            Texts.of(texts).strings(),
            lambda new: np.array([self._vector(words, text) for text in new]),
        )

    def state(self) -> State:
        settings = {name: getattr(self, name) for name in _LIMITS}
        return {"kind": "doc2vec", **settings, "words": self._words and self._words.state}

    @classmethod
    def restore(cls, state: State) -> "Doc2Vec":
        encoder = cls(state["width"], state["window"], state["epochs"], state["seed"])
        if state["words"] is not None:
            encoder._words = _Words(encoder.width, **state["words"])
        return encoder

    def _vector(self, words: "_Words", text: str) -> Vectors:
        known = [words.numbers[each] for each in tokenize(text) if each in words.numbers]
        numbers = np.array(known, "<i4")
        rates = np.linspace(_FIRST_RATE, _LAST_RATE, self.epochs)
        seed = zlib.crc32(numbers.tobytes(), self.seed)
        return _infer(numbers, *words.vectors, words.kept, words.noise, self.window, rates, seed)


class _Words:
    """What fitting learned: each word's count, and its vectors as context and as target."""

    def __init__(self, width: int, names: Any, counts: Any, inputs: Any, outputs: Any) -> None:
        """`names` are the UTF-8 of the words, with a blank between."""
        self.state = {"names": names, "counts": counts, "inputs": inputs, "outputs": outputs}
        self.digest = hashlib.sha256(b"".join(map(bytes, self.state.values()))).hexdigest()
        words = names.tobytes().decode().split(" ")
        # The compiled loop does not check its indices.
        shapes_agree = inputs.shape == outputs.shape == (len(words), width)
        if not shapes_agree or counts.shape != (len(words),) or counts.min() < 1:
            raise FopuError("The model's Doc2Vec vocabulary does not match its vectors.")
        self.numbers = {word: number for number, word in enumerate(words)}
        self.vectors = np.asarray(inputs, np.float32), np.asarray(outputs, np.float32)
        # The chance that a use of each word counts: common words are thinned out.
        commonness = counts / (_DOWNSAMPLE_ABOVE * counts.sum())
        self.kept = np.minimum((np.sqrt(commonness) + 1) / commonness, 1.0)
        # Word numbers, each as often as it should be drawn as a wrong answer.
        shares = np.cumsum(counts**_NOISE_EXPONENT)
        places = (np.arange(_NOISE_TABLE_SIZE) + 0.5) / _NOISE_TABLE_SIZE * shares[-1]
        self.noise = np.searchsorted(shares, places).astype(np.int32)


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
