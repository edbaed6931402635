"""Hugging Face models, from the Hub or a folder: only safetensors, and none of their own code."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from fopu._base.arrays import Vectors
from fopu._base.errors import FopuError, require

Role = Literal["encoder", "base", "entailment model"]

_SUFFIXES = (".json", ".model", ".safetensors", ".txt")  # of the files that decide a model's output
_TOKENS_PER_BATCH = {"cpu": 1024, "accelerator": 16_384}
# One batch at a time, since PyTorch fills the cores itself. A short request can slip in between
# the batches of a long one.
_RUNNING = threading.Lock()


class Pretrained:
    """A model on the best device, its tokenizer, and the Hub's commit or a hash of its folder."""

    def __init__(self, source: str, role: Role, revision: str | None, dtype: Any = None) -> None:
        self.source, self._tokenizing = source, threading.Lock()
        self.tokenizer, model, self.revision = _load(source, role, revision, dtype)
        self.model, self.width = model.to(best_hardware()[0]), int(model.config.hidden_size)
        self.positions = getattr(model.config, "max_position_embeddings", None) or np.inf

    def tokens(self, texts: list[str], most: int, hypothesis: str | None = None) -> Any:
        longest = int(min(most, self.positions, self.tokenizer.model_max_length))
        pairs = None if hypothesis is None else [hypothesis] * len(texts)
        with self._tokenizing:  # setting a length changes the tokenizer
            return self.tokenizer(texts, pairs, truncation=True, max_length=longest)


def source_of(model: str | os.PathLike[str]) -> str:
    """A folder gets its full path, since a saved model may be loaded from anywhere."""
    return str(Path(model).resolve() if Path(model).is_dir() else model)


def _load(source: str, role: Role, revision: str | None, dtype: Any) -> tuple[Any, Any, str]:
    """Transformers would make up whatever part a model lacks, so each is checked."""
    # Otherwise it asks an outside service to convert other weights, and loads the result.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    torch, transformers = require("torch", "transformers"), require("transformers", "transformers")
    failure = f"The {role} {source!r} could not be loaded"
    is_folder, is_encoder = Path(source).is_dir(), role == "encoder"
    kind = transformers.AutoModel if is_encoder else transformers.AutoModelForSequenceClassification
    commit = None if is_folder else revision
    options = {"trust_remote_code": False, "revision": commit}
    weights = {"use_safetensors": True, "dtype": dtype or torch.float32}
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # Else it lists the unused pretraining head.
    transformers.logging.disable_progress_bar()
    try:
        config, _ = transformers.PreTrainedConfig.get_config_dict(source, revision=commit)
        if config.get("auto_map"):
            raise ValueError("it needs code of its own, and fopu runs none")
        model, report = kind.from_pretrained(source, output_loading_info=True, **weights, **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    except Exception as error:  # The Hub client and each file format raise their own.
        reason = str(error).strip().partition("\n")[0]
        wanted = f" at revision {revision[:12]}" if revision else ""
        raise FopuError(
            f"{failure}{wanted}: {reason.rstrip('.')}. Check its name on huggingface.co, or give "
            "a folder that holds it with safetensors weights."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    missing = [name for name in report["missing_keys"] if not (is_encoder and "pooler" in name)]
    if missing:
        raise FopuError(f"{failure}: it has no weights for {min(missing)}.")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise FopuError(f"{failure}: it has no tokenizer files.")
    found = _hash_of(Path(source)) if is_folder else revision or _cached_commit(source)
    if revision not in (None, found):
        raise FopuError(
            f"The {role} in {source} has changed since this model learned from it, so scores "
            "would differ. Put the earlier files back, or train a new model."
        )
    return tokenizer, model.eval(), found


@cache
def best_hardware() -> tuple[str, Any]:
    """A GPU where there is one, and bfloat16 only where it is native: emulated, it is slower."""
    torch = require("torch", "transformers")
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", torch.bfloat16 if native else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    features: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return "cpu", torch.bfloat16 if native else torch.float32


def outputs(tokens: list[list[int]], width: int, run: Callable[[list[int]], Any]) -> Vectors:
    """A row of a network's output for each text. `run` gives those of the rows of one batch."""
    found = np.zeros((len(tokens), width), np.float32)
    for rows in batches_by_length(tokens, best_hardware()[0]):
        with _RUNNING, require("torch", "transformers").inference_mode():
            found[rows] = run(rows).float().cpu().numpy()
    return found


def batches_by_length(tokens: list[list[int]], device: str) -> Iterator[list[int]]:
    """Rows of similar length, so that little is padding. Texts with no token are left out."""
    budget = _TOKENS_PER_BATCH["cpu" if device == "cpu" else "accelerator"]
    lengths = list(map(len, tokens))
    batch: list[int] = []
    for row in sorted(np.flatnonzero(lengths).tolist(), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[row] > budget:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def pooled(encoder: Any, tokens: list[list[int]], *, first: bool = False) -> Any:
    """The mean of each text's vectors in the encoder's last layer, or its `first` token's."""
    torch = require("torch", "transformers")
    lengths = np.array(list(map(len, tokens)))
    present = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(present.shape, getattr(encoder.config, "pad_token_id", None) or 0)
    ids[present] = np.concatenate(tokens)
    ids, mask = (torch.from_numpy(each).long().to(encoder.device) for each in (ids, present))
    states = encoder(ids, attention_mask=mask).last_hidden_state.float()
    return states[:, 0] if first else (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def _hash_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _SUFFIXES and path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _cached_commit(name: str) -> str:
    hub = require("huggingface_hub", "transformers")
    return Path(hub.try_to_load_from_cache(name, "config.json")).parent.name
