"""Sentence vectors from all-MiniLM-L6-v2, on ONNX Runtime."""

import os
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from fopu._base.arrays import State, Vectors
from fopu._base.errors import FopuError, require
from fopu._text.encoders.cache import VectorCache

if TYPE_CHECKING:
    import pyarrow as pa

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MOST_TOKENS = 128
_MOST_CHARACTERS = 32 * _MOST_TOKENS


@dataclass(frozen=True)
class MiniLM:
    """Unit vectors for the meaning of each text's first 128 tokens. The model knows English."""

    name = "minilm"
    width = 384

    def encode(self, texts: "pa.Array") -> Vectors:
        stored = VectorCache(f"{_REPOSITORY} mean {_MOST_TOKENS}", self.width)
        return stored.vectors(texts.to_pylist(), _compute)

    def state(self) -> State:
        return {"kind": self.name}


def _compute(texts: list[str]) -> Vectors:
    # One text at a time: on a CPU that is as fast as a padded batch, and no text affects another.
    tokenizer, session = _model()
    vectors = np.empty((len(texts), MiniLM.width), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        ids = np.array([tokenizer.encode(text[:_MOST_CHARACTERS]).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        vector[:] = mean / np.linalg.norm(mean)
    return vectors


@cache
def _model() -> tuple[Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # else it sends usage data to its makers
    runtime, tokenizers = require("onnxruntime", "minilm"), require("tokenizers", "minilm")
    tokenizer = tokenizers.Tokenizer.from_file(_download("tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # callers run batches side by side
    return tokenizer, runtime.InferenceSession(_download("onnx/model.onnx"), options)


def _download(file: str) -> str:
    hub = require("huggingface_hub", "minilm")
    if isinstance(kept := hub.try_to_load_from_cache(_REPOSITORY, file), str):
        return kept
    try:
        return str(hub.hf_hub_download(_REPOSITORY, file))
    except Exception as error:  # the hub's client passes on those of its HTTP library
        raise FopuError(f"Cannot download {_REPOSITORY} from Hugging Face: {error}") from error
