"""A frozen pretrained Transformer as an encoder (§5.3)."""

import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from fopu._base.arrays import State, Vectors
from fopu._base.errors import FopuError, require
from fopu._text.encoders.cache import VectorCache

PAPER_MODELS = {
    "bert": "google-bert/bert-base-uncased",
    "distilbert": "distilbert/distilbert-base-uncased",
}
_TOKENS_PER_BATCH = {"cpu": 1024, "accelerator": 16_384}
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
    """

    model: str = "distilbert"
    pooling: Literal["cls", "mean"] | None = None
    max_tokens: int = 128

    def __post_init__(self) -> None:
        if self.pooling not in (None, "cls", "mean"):
            raise FopuError(f"pooling must be 'cls' or 'mean', not {self.pooling!r}.")
        if not isinstance(self.max_tokens, int) or self.max_tokens < 3:
            raise FopuError(f"max_tokens must be a whole number from 3, not {self.max_tokens!r}.")
        model = str(self.model)
        if model not in PAPER_MODELS and Path(model).is_dir():
            model = str(Path(model).resolve())  # A saved model may be loaded from anywhere.
        object.__setattr__(self, "model", model)

    @property
    def name(self) -> str:
        return self.model

    @property
    def width(self) -> int:
        return self._network().width

    def encode(self, texts: pa.Array) -> Vectors:
        network = self._network()
        pooling = self.pooling or ("cls" if network.source in PAPER_MODELS.values() else "mean")
        identity = f"{network.source} {network.version} {network.dtype} {pooling} {self.max_tokens}"
        limit = self.max_tokens * _MOST_CHARACTERS_PER_TOKEN
        return VectorCache(identity, network.width).vectors(
            [(text or "")[:limit] for text in texts.to_pylist()],
            lambda new: network.vectors(new, pooling, self.max_tokens),
        )

    def state(self) -> State:
        return {"kind": "transformer", **asdict(self)}

    @classmethod
    def restore(cls, state: State) -> "Transformer":
        return cls(state["model"], state["pooling"], state["max_tokens"])

    def _network(self) -> "_Network":
        with _LOADING:
            return _load(PAPER_MODELS.get(self.model, self.model))


class _Network:
    """A model and its tokenizer in memory, shared by every encoder that names them."""

    def __init__(self, source: str) -> None:
        self._torch = require("torch", "transformers")
        transformers = require("transformers", "transformers")
        self.source = source
        self._device, self.dtype = _best_hardware(self._torch)
        self._tokenizer, model = _pretrained(transformers, source, self.dtype)
        self.version = _version(source)
        self.width = int(model.config.hidden_size)
        self._positions = getattr(model.config, "max_position_embeddings", None) or np.inf
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        self._model = encoder.to(self._device).eval()
        self._tokenizing = threading.Lock()  # Setting the truncation changes the tokenizer.

    def vectors(self, texts: list[str], pooling: str, max_tokens: int) -> Vectors:
        longest = int(min(max_tokens, self._positions, self._tokenizer.model_max_length))
        with self._tokenizing:
            tokens = self._tokenizer(texts, truncation=True, max_length=longest)["input_ids"]
        budget = _TOKENS_PER_BATCH["cpu" if self._device == "cpu" else "accelerator"]
        vectors = np.zeros((len(texts), self.width), np.float32)
        for rows in _batches_by_length([len(row) for row in tokens], budget):
            vectors[rows] = self._pool([tokens[row] for row in rows], pooling)
        return vectors

    def _pool(self, tokens: list[list[int]], pooling: str) -> Vectors:
        torch = self._torch
        lengths = np.array([len(row) for row in tokens])
        present = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(present.shape, self._tokenizer.pad_token_id or 0)
        padded[present] = np.concatenate(tokens)
        mask = torch.from_numpy(present).long().to(self._device)
        with torch.inference_mode():
            output = self._model(torch.from_numpy(padded).to(self._device), attention_mask=mask)
            states = output.last_hidden_state.float()
            if pooling == "cls":
                pooled = states[:, 0]
            else:
                pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return np.asarray(pooled.cpu().numpy(), np.float32)


_load = lru_cache(maxsize=2)(_Network)


def _pretrained(transformers: Any, source: str, dtype: Any) -> tuple[Any, Any]:
    """The tokenizer and the model. Transformers would make up whatever part a folder lacks."""
    failure = f"The encoder {source!r} could not be loaded"
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # Else it lists the unused pretraining head.
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        model, loading = transformers.AutoModel.from_pretrained(
            source,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=dtype,
            output_loading_info=True,
        )
    except Exception as error:  # The Hub client and each file format raise their own.
        reason = str(error).strip().partition("\n")[0]
        raise FopuError(
            f"{failure} from the Hugging Face Hub or a folder with safetensors weights: {reason}"
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
        raise FopuError(f"{failure}: it has no weights for {missing[0]}.")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise FopuError(f"{failure}: it has no tokenizer files.")
    return tokenizer, model


def _batches_by_length(lengths: list[int], budget: int) -> Iterator[list[int]]:
    """Rows of similar length, so that little is padding. Texts with no token are left out."""
    batch: list[int] = []
    for row in sorted(np.flatnonzero(lengths).tolist(), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[row] > budget:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _best_hardware(torch: Any) -> tuple[str, Any]:
    """A GPU where there is one, and bfloat16 only where it is native: emulated, it is slower."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", torch.bfloat16 if native else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    features: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return "cpu", torch.bfloat16 if native else torch.float32


def _version(source: str) -> str:
    """Changes when the weights do, so that cached vectors are not reused after it."""
    if Path(source).is_dir():
        files = sorted(path for path in Path(source).iterdir() if path.is_file())
        return repr([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
    cached = require("huggingface_hub", "transformers").try_to_load_from_cache(
        source, "config.json"
    )
    return Path(cached).parent.name if isinstance(cached, str) else ""
