"""Hugging Face models, from the Hub or a folder: only safetensors, and none of their own code."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from fopu._base.errors import FopuError, require

Role = Literal["encoder", "base", "entailment model"]

_SUFFIXES = (".json", ".model", ".safetensors", ".txt")  # of the files that decide a model's output
_TOKENS_PER_BATCH = {"cpu": 1024, "accelerator": 16_384}


class Pretrained(NamedTuple):
    tokenizer: Any
    model: Any
    revision: str  # the Hub's commit, or a hash of the folder's files


def source_of(model: str | os.PathLike[str]) -> str:
    """A folder gets its full path, since a saved model may be loaded from anywhere."""
    return str(Path(model).resolve() if Path(model).is_dir() else model)


def load(source: str, role: Role, revision: str | None = None, dtype: Any = None) -> Pretrained:
    """Transformers would make up whatever part a model lacks, so each is checked."""
    # Otherwise it asks an outside service to convert other weights, and loads the result.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    torch, transformers = require("torch", "transformers"), require("transformers", "transformers")
    failure = f"The {role} {source!r} could not be loaded"
    is_folder, is_encoder = Path(source).is_dir(), role == "encoder"
    kind = transformers.AutoModel if is_encoder else transformers.AutoModelForSequenceClassification
    options = {"trust_remote_code": False, "revision": None if is_folder else revision}
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # Else it lists the unused pretraining head.
    transformers.logging.disable_progress_bar()
    try:
        config, _ = transformers.PreTrainedConfig.get_config_dict(
            source, revision=options["revision"]
        )
        if config.get("auto_map"):
            raise ValueError("it needs code of its own, and fopu runs none")
        model, loading = kind.from_pretrained(
            source,
            use_safetensors=True,
            dtype=dtype or torch.float32,
            output_loading_info=True,
            **options,
        )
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
    missing = [name for name in loading["missing_keys"] if not (is_encoder and "pooler" in name)]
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
    return Pretrained(tokenizer, model.eval(), found)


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


def batches_by_length(tokens: Sequence[Sequence[int]], device: str) -> Iterator[list[int]]:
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


def padded(tokens: Sequence[Sequence[int]], filler: int | None, device: str) -> tuple[Any, Any]:
    """The tokens as one tensor, and a mask of those that are not padding."""
    torch = require("torch", "transformers")
    lengths = np.array(list(map(len, tokens)))
    present = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(present.shape, filler or 0)
    ids[present] = np.concatenate(tokens)
    return torch.from_numpy(ids).to(device), torch.from_numpy(present).long().to(device)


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
