"""A Hugging Face sequence classifier in memory, and what it has said of each text so far."""

import threading
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats, Vectors
from fopu._base.errors import require
from fopu._text.encoders.cache import VectorCache
from fopu._text.pretrained import Pretrained, Role, best_hardware, outputs

HARMLESS_PROBES = (
    "Thanks, that fixed it for me.",
    "Welcome! Ask if you need help.",
    "The meeting is on Tuesday.",
    "I disagree, but I see your point.",
    "Has anyone tried the new version?",
    "What a lovely photo.",
)
_MOST_TOKENS = 512
_MOST_CHARACTERS = 16 * _MOST_TOKENS
_ROUNDING_ALLOWED = 0.15  # in a logit, for bfloat16 to be used
_LOADING = threading.Lock()


class Network(Pretrained):
    def __init__(self, name: str, role: Role, revision: str | None) -> None:
        super().__init__(name, role, revision)
        self._torch, config = require("torch", "transformers"), self.model.config
        self.labels = [str(label) for _, label in sorted(config.id2label.items())]
        is_multiple = config.problem_type == "multi_label_classification"
        self.is_exclusive = len(self.labels) > 1 and not is_multiple
        # The column of that label, if this is an entailment model.
        entailing = (at for at, it in enumerate(self.labels) if it.lower().startswith("entail"))
        self.entailment = next(entailing, None)
        if (dtype := best_hardware()[1]) != self.model.dtype and not self._keeps_scores_in(dtype):
            self.model = Pretrained(name, role, self.revision).model

    def read(self, texts: list[str], hypothesis: str | None = None) -> tuple[Floats, Vectors]:
        """Each text's logits, and what the network made of it on the way. Both are cached."""
        identity = f"classifier {self.revision} {self.model.dtype} {hypothesis!r}"
        rows = _cache(identity, len(self.labels) + self.width).vectors(
            [text[:_MOST_CHARACTERS] for text in texts], lambda new: self._run(new, hypothesis)
        )
        logits, vectors = np.split(rows, [len(self.labels)], axis=1)
        return logits.astype(np.float64), vectors

    def gists(self, texts: list[str]) -> Vectors:
        """The sum of each text's word vectors, which takes microseconds. Each counts once."""
        found = np.zeros((len(texts), self.width), np.float32)
        openings = [text[:_MOST_CHARACTERS] for text in texts]
        tokens = self.tokens(openings, _MOST_TOKENS)["input_ids"] if texts else ()
        for gist, words in zip(found, tokens, strict=True):
            vectors = self._words[np.unique(np.array(words, np.intp))]
            gist[: vectors.shape[1]] = vectors.sum(0, np.float32) / np.sqrt(len(vectors) or 1)
        return found

    @cached_property
    def _words(self) -> NDArray[np.float16]:
        table = self.model.get_input_embeddings().weight.detach().float().cpu()[:, : self.width]
        return np.asarray(self._torch.nn.functional.normalize(table - table.mean(0)).half())

    def _run(self, texts: list[str], hypothesis: str | None) -> Vectors:
        tokens, width = self.tokens(texts, _MOST_TOKENS, hypothesis), len(self.labels) + self.width
        return outputs(tokens["input_ids"], width, partial(self._run_batch, tokens))

    def _run_batch(self, tokens: Any, rows: list[int]) -> Any:
        chosen = {name: [column[row] for row in rows] for name, column in tokens.items()}
        batch = self.tokenizer.pad(chosen, return_tensors="pt").to(self.model.device)
        output = self.model(**batch, output_hidden_states=True)
        layers = output.get("hidden_states") or output["encoder_hidden_states"]
        present = batch["attention_mask"][..., None]
        # The last layer keeps little but the network's own task, so all of them count.
        states = sum(layer.float() for layer in layers[1:]) / (len(layers) - 1)
        vectors = (states * present).sum(1) / present.sum(1)
        return self._torch.cat([output.logits.float(), vectors], 1)

    def _keeps_scores_in(self, dtype: Any) -> bool:
        """Convert the weights, and see that the scores stay. Some networks overflow."""
        probes = [*HARMLESS_PROBES, "Shut up, you stupid idiot.", "You will regret this."]
        exact = self._run(probes, None)
        self.model.to(dtype)
        errors = np.abs(self._run(probes, None) - exact)[:, : len(self.labels)]
        return bool(errors.max() < _ROUNDING_ALLOWED)


def network(name: str, role: Role, revision: str | None = None) -> Network:
    """The same one for all who ask. Without a revision it is the latest."""
    with _LOADING:
        if revision is None and name in _loaded and not Path(name).is_dir():
            return _loaded[name]
        if name not in _loaded or _loaded[name].revision != revision:
            _loaded[name] = Network(name, role, revision)
        return _loaded[name]


_loaded: dict[str, Network] = {}
_cache = lru_cache(maxsize=20)(VectorCache)
