"""A Hugging Face sequence classifier in memory, and what it has said of each text so far."""

import threading
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Floats, Vectors
from fopu._base.errors import require
from fopu._text.encoders.cache import VectorCache
from fopu._text.pretrained import Role, batches_by_length, best_hardware, load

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
# One batch at a time, since PyTorch fills the cores itself. A short request can slip in between
# the batches of a long one.
_RUNNING = threading.Lock()


class Output(NamedTuple):
    logits: Floats  # a column for each label
    vectors: Vectors  # what the network made of each text on its way there


class Network:
    def __init__(self, name: str, role: Role, revision: str | None) -> None:
        self._torch = require("torch", "transformers")
        self._tokenizer, self._model, self.revision = load(name, role, revision)
        self._tokenizing = threading.Lock()  # Setting a length changes the tokenizer.
        config = self._model.config
        self.labels = [str(label) for _, label in sorted(config.id2label.items())]
        self.is_exclusive = (
            len(self.labels) > 1 and config.problem_type != "multi_label_classification"
        )
        self.width = int(config.hidden_size)
        positions = getattr(config, "max_position_embeddings", _MOST_TOKENS)
        self._longest = min(_MOST_TOKENS, positions, self._tokenizer.model_max_length)
        device, dtype = best_hardware()
        self._model.to(device)
        if dtype != self._model.dtype and not self._keeps_scores_in(dtype):
            self._model = load(name, role, self.revision).model.to(device)

    @property
    def entailment(self) -> int | None:
        """The column of that label, if this is an entailment model."""
        names = [label.lower() for label in self.labels]
        return next((at for at, name in enumerate(names) if name.startswith("entail")), None)

    def read(self, texts: list[str], hypothesis: str | None = None) -> Output:
        """Each text goes through the network once. After that it is in the cache."""
        identity = f"classifier {self.revision} {self._model.dtype} {hypothesis!r}"
        rows = _cache(identity, len(self.labels) + self.width).vectors(
            [text[:_MOST_CHARACTERS] for text in texts], lambda new: self._run(new, hypothesis)
        )
        logits, vectors = np.split(rows, [len(self.labels)], axis=1)
        return Output(logits.astype(np.float64), vectors)

    def gists(self, texts: list[str]) -> Vectors:
        """The sum of each text's word vectors, which takes microseconds. Each counts once."""
        found = np.zeros((len(texts), self.width), np.float32)
        tokens = (
            self._tokens([text[:_MOST_CHARACTERS] for text in texts])["input_ids"] if texts else ()
        )
        for gist, words in zip(found, tokens, strict=True):
            vectors = self._words[np.unique(np.array(words, np.intp))]
            gist[: vectors.shape[1]] = vectors.sum(0, np.float32) / np.sqrt(len(vectors) or 1)
        return found

    @cached_property
    def _words(self) -> NDArray[np.float16]:
        table = self._model.get_input_embeddings().weight.detach().float().cpu()[:, : self.width]
        return np.asarray(self._torch.nn.functional.normalize(table - table.mean(0)).half())

    def _tokens(self, texts: list[str], hypothesis: str | None = None) -> Any:
        pairs = None if hypothesis is None else [hypothesis] * len(texts)
        with self._tokenizing:
            return self._tokenizer(texts, pairs, truncation=True, max_length=self._longest)

    def _run(self, texts: list[str], hypothesis: str | None) -> Vectors:
        tokens = self._tokens(texts, hypothesis)
        found = np.zeros((len(texts), len(self.labels) + self.width), np.float32)
        for rows in batches_by_length(tokens["input_ids"], self._model.device.type):
            batch = {name: [column[row] for row in rows] for name, column in tokens.items()}
            found[rows] = self._run_batch(self._tokenizer.pad(batch, return_tensors="pt"))
        return found

    def _run_batch(self, batch: Any) -> Vectors:
        with _RUNNING, self._torch.inference_mode():
            output = self._model(**batch.to(self._model.device), output_hidden_states=True)
            layers = output.get("hidden_states") or output["encoder_hidden_states"]
            present = batch["attention_mask"][..., None]
            # The last layer keeps little but the network's own task, so all of them count.
            states = sum(layer.float() for layer in layers[1:]) / (len(layers) - 1)
            vectors = (states * present).sum(1) / present.sum(1)
            return np.asarray(self._torch.cat([output.logits.float(), vectors], 1).cpu().numpy())

    def _keeps_scores_in(self, dtype: Any) -> bool:
        """Convert the weights, and see that the scores stay. Some networks overflow."""
        probes = [*HARMLESS_PROBES, "Shut up, you stupid idiot.", "You will regret this."]
        exact = self._run(probes, None)
        self._model.to(dtype)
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
