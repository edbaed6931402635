"""From texts to rows of numbers."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeAlias

from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._text.encoders.base import Encoder
from fopu._text.encoders.function import EncoderFunction
from fopu._text.encoders.hashed import Hashed
from fopu._text.encoders.sentences import SENTENCE_MODELS, Sentences

__all__ = [
    "Encoder",
    "EncoderChoice",
    "Hashed",
    "Part",
    "Sentences",
    "encoder_parts",
    "restore_part",
]

Part: TypeAlias = Hashed | Encoder
_Choice: TypeAlias = str | Part | Callable[[list[str]], Any]
EncoderChoice: TypeAlias = _Choice | tuple[str, _Choice]

# The paper's encoders, by kind. They are imported only when used.
_CLASSES = {"transformer": "Transformer", "doc2vec": "Doc2Vec", "tokens": "Tokens"}


def encoder_parts(encoder: EncoderChoice) -> tuple[Part, ...]:
    """One encoder, or two for a pair such as `hashed+minilm` or `("hashed", function)`."""
    if isinstance(encoder, str) and encoder.startswith(("hashed+", "words+")):
        encoder = encoder.partition("+")[::2]
    if not isinstance(encoder, tuple):
        return (_part(encoder),)
    if len(encoder) != 2 or encoder[0] not in ("hashed", "words"):
        raise FopuError("A pair of encoders starts with 'hashed' or 'words'.")
    first, second = map(_part, encoder)
    if second.name in ("hashed", "words", "tokens"):
        raise FopuError(f"After '{first.name}+' comes an encoder of meaning, such as minilm.")
    return first, second


def _part(choice: Any) -> Part:
    if isinstance(choice, str):
        return _named(choice)
    if not (hasattr(choice, "width") or callable(choice)):
        raise FopuError(f"The encoder is a name, a function or an encoder object, not {choice!r}.")
    part: Part = choice if hasattr(choice, "width") else EncoderFunction(choice)
    return part


def restore_part(state: State, function: Callable[..., Any] | None = None) -> Part:
    """`function` is the user's, for a model whose encoder was one."""
    if state["kind"] == "function":
        return EncoderFunction.restore(state, function)
    if state["kind"] in ("hashed", "words"):
        return Hashed(state["kind"] == "hashed", bool(state["literal"]))
    if state["kind"] in SENTENCE_MODELS:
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
