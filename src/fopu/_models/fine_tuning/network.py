"""A pretrained encoder with one output, and how all of it is kept in a model file."""

import json
from typing import Any, Self

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._text.pretrained import Pretrained, pooled

# Abuse tends to open a post or to close it, so a long one is read at both ends.
_OPENING, _CLOSING = 44, 20
_MOST_CHARACTERS = 32 * (_OPENING + _CLOSING)
# These settings of a configuration make Transformers fetch code.
_UNSAFE = ("auto_map", "implementation", "quantization")


class Network(torch.nn.Module):
    """Its table of word vectors never learns, and is kept at half precision."""

    def __init__(self, encoder: Any, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.encoder, self.tokenizer = encoder, tokenizer
        self.head = torch.nn.Linear(encoder.config.hidden_size, 1)
        for weights in self.head.parameters():
            torch.nn.init.zeros_(weights)
        self.table = encoder.get_input_embeddings().weight.requires_grad_(False)
        self.table.copy_(self.table.half())
        tokenizer.no_padding()
        tokenizer.no_truncation()

    @classmethod
    def pretrained(cls, source: str) -> Self:
        found = Pretrained(source, "encoder", None)
        if found.model.config.is_encoder_decoder or found.positions < _OPENING + _CLOSING:
            raise FopuError(
                f"{source} cannot be fine-tuned. That takes an encoder like BERT, which reads at "
                f"least {_OPENING + _CLOSING} tokens."
            )
        if not hasattr(found.tokenizer, "backend_tokenizer"):
            raise FopuError(f"{source} cannot be fine-tuned: it has no tokenizer.json.")
        return cls(found.model, Tokenizer.from_str(found.tokenizer.backend_tokenizer.to_str()))

    def tokens(self, texts: list[str]) -> list[list[int]]:
        ends = [
            f"{text[:_MOST_CHARACTERS]} {text[-_MOST_CHARACTERS:]}"
            if len(text) > 2 * _MOST_CHARACTERS
            else text
            for text in texts
        ]
        found = (each.ids or [0] for each in self.tokenizer.encode_batch_fast(ends))
        return [ids[:_OPENING] + ids[_OPENING:][-_CLOSING:] for ids in found]

    def forward(self, tokens: list[list[int]]) -> Any:
        return self.head(pooled(self.encoder, tokens)).float()

    def state(self) -> State:
        return {
            "config": _safe(json.loads(self.encoder.config.to_json_string(use_diff=False))),
            "tokenizer": np.frombuffer(self.tokenizer.to_str().encode(), np.uint8),
            "weights": {
                name: (weights.half() if weights is self.table else weights).detach().cpu().numpy()
                for name, weights in self.named_parameters()
            },
        }

    @classmethod
    def restore(cls, state: State) -> Self:
        saved = {name: torch.from_numpy(weights) for name, weights in state["weights"].items()}
        try:
            tokenizer = Tokenizer.from_str(state["tokenizer"].tobytes().decode())
            config = transformers.AutoConfig.for_model(**_safe(state["config"]))
            if config.num_hidden_layers > len(saved):
                raise ValueError("it has more layers than weights")
            # First with no memory behind it, since the file may claim any size.
            with torch.device("meta"):
                wanted = _shapes(cls(_encoder_of(config), tokenizer).named_parameters())
            if wanted != _shapes(saved.items()):
                raise ValueError("its weights have other shapes")
            network = cls(_encoder_of(config), tokenizer)
        except Exception as error:  # each library raises its own
            raise ValueError(f"its Transformer cannot be built: {error}") from error
        if not all(weights.isfinite().all() for weights in saved.values()):
            raise ValueError("its Transformer's weights are not all finite")
        if max(tokenizer.get_vocab().values(), default=0) >= len(network.table):
            raise ValueError("its tokenizer is not for its Transformer")
        network.load_state_dict(saved, strict=False)
        return network


def _encoder_of(config: Any) -> Any:
    automatic: Any = transformers.AutoModel
    return automatic.from_config(config, trust_remote_code=False, dtype=torch.float32)


def _shapes(weights: Any) -> dict[str, torch.Size]:
    return {name: each.shape for name, each in weights}


def _safe(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    return {
        name: _safe(value)
        for name, value in config.items()
        if not name.startswith("_") and not any(word in name for word in _UNSAFE)
    }
