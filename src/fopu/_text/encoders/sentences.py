"""Frozen sentence vectors from a MiniLM, on ONNX Runtime."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from fopu._base.arrays import State, Vectors
from fopu._base.errors import FopuError, require
from fopu._text.encoders.base import CHARACTERS_PER_TOKEN
from fopu._text.encoders.cache import VectorCache
from fopu._text.encoders.transformer import Transformer

_MOST_TOKENS = 128
_ONNX_FILE = "onnx/model.onnx"
SENTENCE_MODELS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_ONNX_MODELS = SENTENCE_MODELS | {"minilm": "Xenova/all-MiniLM-L6-v2"}


@dataclass(frozen=True)
class Sentences:
    """Unit vectors for the meaning of each text's first 128 tokens.

    "minilm" knows English, and "multilingual" about fifty languages.
    """

    name: str
    width = 384

    def encode(self, texts: list[str]) -> Vectors:
        if _ships_onnx(repository := _ONNX_MODELS[self.name]):
            stored = VectorCache(f"{repository} mean {_MOST_TOKENS}", self.width)
            return stored.vectors(texts, partial(_compute, repository))
        vectors = Transformer(SENTENCE_MODELS[self.name], "mean", _MOST_TOKENS).encode(texts)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def state(self) -> State:
        return {"kind": self.name}


def _compute(repository: str, texts: list[str]) -> Vectors:
    # One text at a time: on a CPU that is as fast as a padded batch, and no text affects another.
    tokenizer, session = _model(repository)
    vectors = np.empty((len(texts), Sentences.width), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        ids = np.array(
            [tokenizer.encode(text[: _MOST_TOKENS * CHARACTERS_PER_TOKEN]).ids], np.int64
        )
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
