"""A frozen pretrained Transformer as an encoder (§5.3)."""

import threading
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa

from fopu._base.arrays import State, Vectors
from fopu._base.errors import FopuError, require
from fopu._text.encoders.cache import VectorCache
from fopu._text.pretrained import batches_by_length, best_hardware, load, padded, source_of

PAPER_MODELS = {
    "bert": "google-bert/bert-base-uncased",
    "distilbert": "distilbert/distilbert-base-uncased",
}
_MOST_CHARACTERS_PER_TOKEN = 32  # Text beyond this would only be tokenized to be cut off.
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Transformer:
    """One vector for each text from a Hugging Face model, whose weights never change.

    Args:
        model: `"bert"`, `"distilbert"`, any name on the Hugging Face Hub, or a folder.
            Only safetensors weights are read, and no code from the model runs.
        pooling: The first token's vector, or the mean of all. By default the first for the
            paper's two models and the mean for any other.
        max_tokens: The rest of a longer text is ignored.
        revision: A commit on the Hub. By default the latest, which a saved model then keeps.
    """

    model: str = "distilbert"
    pooling: Literal["cls", "mean"] | None = None
    max_tokens: int = 128
    revision: str | None = None

    def __post_init__(self) -> None:
        if self.pooling not in (None, "cls", "mean"):
            raise FopuError(f"pooling must be 'cls' or 'mean', not {self.pooling!r}.")
        if not isinstance(self.max_tokens, int) or self.max_tokens < 3:
            raise FopuError(f"max_tokens must be a whole number from 3, not {self.max_tokens!r}.")
        if self.model not in PAPER_MODELS:
            object.__setattr__(self, "model", source_of(self.model))

    @property
    def name(self) -> str:
        return self.model

    @property
    def width(self) -> int:
        return self._network().width

    def encode(self, texts: pa.Array) -> Vectors:
        network = self._network()
        pooling = self.pooling or ("cls" if network.source in PAPER_MODELS.values() else "mean")
        identity = f"{network.revision} {network.dtype} {pooling} {self.max_tokens}"
        limit = self.max_tokens * _MOST_CHARACTERS_PER_TOKEN
        return VectorCache(identity, network.width).vectors(
            [(text or "")[:limit] for text in texts.to_pylist()],
            lambda new: network.vectors(new, pooling, self.max_tokens),
        )

    def state(self) -> State:
        return {"kind": "transformer", **asdict(self), "revision": self._network().revision}

    @classmethod
    def restore(cls, state: State) -> "Transformer":
        return cls(state["model"], state["pooling"], state["max_tokens"], state.get("revision"))

    def _network(self) -> "_Network":
        with _LOADING:
            return _load(PAPER_MODELS.get(self.model, self.model), self.revision)


class _Network:
    """A model and its tokenizer in memory, shared by every encoder that names them."""

    def __init__(self, source: str, revision: str | None) -> None:
        self._torch = require("torch", "transformers")
        self.source = source
        self._device, self.dtype = best_hardware()
        self._tokenizer, model, self.revision = load(source, "encoder", revision, self.dtype)
        self.width = int(model.config.hidden_size)
        self._positions = getattr(model.config, "max_position_embeddings", None) or np.inf
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        self._model = encoder.to(self._device).eval()
        self._tokenizing = threading.Lock()  # Setting the truncation changes the tokenizer.

    def vectors(self, texts: list[str], pooling: str, max_tokens: int) -> Vectors:
        longest = int(min(max_tokens, self._positions, self._tokenizer.model_max_length))
        with self._tokenizing:
            tokens = self._tokenizer(texts, truncation=True, max_length=longest)["input_ids"]
        vectors = np.zeros((len(texts), self.width), np.float32)
        for rows in batches_by_length(tokens, self._device):
            vectors[rows] = self._pool([tokens[row] for row in rows], pooling)
        return vectors

    def _pool(self, tokens: list[list[int]], pooling: str) -> Vectors:
        torch = self._torch
        ids, mask = padded(tokens, self._tokenizer.pad_token_id, self._device)
        with torch.inference_mode():
            output = self._model(ids, attention_mask=mask)
            states = output.last_hidden_state.float()
            if pooling == "cls":
                pooled = states[:, 0]
            else:
                pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return np.asarray(pooled.cpu().numpy(), np.float32)


_load = lru_cache(maxsize=2)(_Network)
