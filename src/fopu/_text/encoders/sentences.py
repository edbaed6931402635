"""Frozen sentence vectors from a MiniLM, on ONNX Runtime."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fopu._base.arrays import State, Vectors
from fopu._base.errors import FopuError, require
from fopu._text.encoders.cache import VectorCache

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_TOKENS = 128
_MOST_CHARACTERS = 32 * _MOST_TOKENS
_ONNX_FILE = "onnx/model.onnx"


class SentenceModel(NamedTuple):
    repository: str  # with the weights that are fine-tuned
    onnx_repository: str


_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SENTENCE_MODELS = {
    "minilm": SentenceModel("sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"),
    "multilingual": SentenceModel(_MULTILINGUAL, _MULTILINGUAL),
}


@dataclass(frozen=True)
class Sentences:
    """Unit vectors for the meaning of each text's first 128 tokens.

    "minilm" knows English, and "multilingual" about fifty languages.
    """

    name: str
    width = 384

    def encode(self, texts: "pa.Array") -> Vectors:
        repository, onnx_repository = SENTENCE_MODELS[self.name]
        if not _ships_onnx(onnx_repository):
            from fopu._text.encoders.transformer import Transformer

            vectors = Transformer(repository, "mean", _MOST_TOKENS).encode(texts)
            return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
        stored = VectorCache(f"{onnx_repository} mean {_MOST_TOKENS}", self.width)
        return stored.vectors(texts.to_pylist(), lambda new: _compute(onnx_repository, new))

    def state(self) -> State:
        return {"kind": self.name}


def _compute(repository: str, texts: list[str]) -> Vectors:
    # One text at a time: on a CPU that is as fast as a padded batch, and no text affects another.
    tokenizer, session = _model(repository)
    vectors = np.empty((len(texts), Sentences.width), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        ids = np.array([tokenizer.encode(text[:_MOST_CHARACTERS]).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        wanted = {each.name: inputs[each.name] for each in session.get_inputs()}
        mean = session.run(None, wanted)[0][0].mean(axis=0)
        vector[:] = mean / np.linalg.norm(mean)
    return vectors


@cache
def _model(repository: str) -> tuple[Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # else it sends usage data to its makers
    runtime, tokenizers = require("onnxruntime", "minilm"), require("tokenizers", "minilm")
    tokenizer = tokenizers.Tokenizer.from_file(_download(repository, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # callers run batches side by side
    return tokenizer, runtime.InferenceSession(_download(repository, _ONNX_FILE), options)


@cache
def _ships_onnx(repository: str) -> bool:
    """Some mirrors of the Hub leave that file out. PyTorch then gives the same vectors."""
    _download(repository, "tokenizer.json")
    with suppress(FopuError):
        return bool(_download(repository, _ONNX_FILE))
    return False


def _download(repository: str, file: str) -> str:
    hub = require("huggingface_hub", "minilm")
    if isinstance(kept := hub.try_to_load_from_cache(repository, file), str):
        return kept
    try:
        return str(hub.hf_hub_download(repository, file))
    except Exception as error:  # the hub's client passes on those of its HTTP library
        raise FopuError(f"Cannot download {repository} from Hugging Face: {error}") from error
