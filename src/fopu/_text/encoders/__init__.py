"""From texts to rows of numbers."""

from importlib import import_module
from typing import Any, TypeAlias

from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._text.encoders.base import Encoder
from fopu._text.encoders.hashed import Hashed
from fopu._text.encoders.sentences import SENTENCE_MODELS, Sentences

__all__ = ["Encoder", "Hashed", "Part", "Sentences", "encoder_parts", "restore_part"]

Part: TypeAlias = Hashed | Encoder

# The paper's encoders, by kind. They are imported only when used.
_CLASSES = {"transformer": "Transformer", "doc2vec": "Doc2Vec", "tokens": "Tokens"}


def encoder_parts(encoder: str | Part) -> tuple[Part, ...]:
    """The encoder that a name stands for; two for a name such as `hashed+minilm`."""
    if not isinstance(encoder, str):
        if not hasattr(encoder, "width"):
            raise FopuError(f"The encoder is a name or an encoder object, not {encoder!r}.")
        return (encoder,)
    first, plus, second = encoder.partition("+")
    if not (plus and first in ("hashed", "words")):
        return (_named(encoder),)
    if second in ("hashed", "words", "tokens"):
        raise FopuError(f"After '{first}+' comes an encoder of meaning, such as minilm.")
    return _named(first), _named(second)


def restore_part(state: State) -> Part:
    if state["kind"] in ("hashed", "words", *SENTENCE_MODELS):
        return _named(state["kind"])
    part: Part = _class(state["kind"]).restore(state)
    return part


def _named(name: str) -> Part:
    if name in ("hashed", "words"):
        return Hashed(characters=name == "hashed")
    if name in SENTENCE_MODELS:
        return Sentences(name)
    part: Part = _class(name)() if name in ("doc2vec", "tokens") else _class("transformer")(name)
    return part


def _class(kind: str) -> Any:
    name = _CLASSES[kind]
    return getattr(import_module(f"fopu._text.encoders.{kind}"), name)
