"""A frozen pretrained Transformer as an encoder (§5.3)."""

import threading
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from typing import Any, Literal

from fopu._base.arrays import State, Vectors
from fopu._base.errors import FopuError
from fopu._text import Texts
from fopu._text.encoders.base import CHARACTERS_PER_TOKEN, check_limits
from fopu._text.encoders.cache import VectorCache
from fopu._text.pretrained import Pretrained, best_hardware, outputs, pooled, source_of

PAPER_MODELS = {
    "bert": "google-bert/bert-base-uncased",
    "distilbert": "distilbert/distilbert-base-uncased",
}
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
        check_limits(self, max_tokens=(3, 2**31))
        if self.model not in PAPER_MODELS:
            object.__setattr__(self, "model", source_of(self.model))

    @property
    def name(self) -> str:
        return self.model

    @property
    def width(self) -> int:
        return self._network().width

    def encode(self, texts: Any) -> Vectors:
        network, most = self._network(), self.max_tokens
        pooling = self.pooling or ("cls" if network.source in PAPER_MODELS.values() else "mean")

        def compute(new: list[str]) -> Vectors:
            tokens = network.tokens(new, most)["input_ids"]
            pool = partial(pooled, network.model, first=pooling == "cls")
            return outputs(tokens, network.width, lambda rows: pool([tokens[at] for at in rows]))

        identity = f"{network.revision} {network.model.dtype} {pooling} {most}"
        openings = [text[: most * CHARACTERS_PER_TOKEN] for text in Texts.of(texts).strings()]
        return VectorCache(identity, network.width).vectors(openings, compute)

    def state(self) -> State:
        return {"kind": "transformer", **asdict(self), "revision": self._network().revision}

    def _network(self) -> Pretrained:
        with _LOADING:
            return _load(PAPER_MODELS.get(self.model, self.model), self.revision)


@lru_cache(maxsize=2)
def _load(source: str, revision: str | None) -> Pretrained:
    network = Pretrained(source, "encoder", revision, best_hardware()[1])
    if network.model.config.is_encoder_decoder:
        network.model = network.model.get_encoder()
    return network
