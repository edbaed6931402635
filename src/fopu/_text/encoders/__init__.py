"""From texts to rows of numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from fopu._base.arrays import State
from fopu._base.errors import FopuError
from fopu._text.encoders.base import Encoder
from fopu._text.encoders.doc2vec import Doc2Vec
from fopu._text.encoders.hashed import Hashed
from fopu._text.encoders.sentences import SENTENCE_MODELS, Sentences
from fopu._text.encoders.tokens import Tokens
from fopu._text.encoders.transformer import Transformer
from fopu._text.functions import EncoderFunction

Part: TypeAlias = Hashed | Encoder
_Choice: TypeAlias = str | Part | Callable[[list[str]], Any]
EncoderChoice: TypeAlias = _Choice | tuple[str, _Choice]

# Each takes the rest of its state as arguments.
_KINDS: dict[str, Callable[..., Part]] = {
    "hashed": Hashed,
    "words": partial(Hashed, characters=False),
    "tokens": Tokens,
    "doc2vec": Doc2Vec,
    "transformer": Transformer,
    **{name: partial(Sentences, name) for name in SENTENCE_MODELS},
}


def encoder_parts(encoder: EncoderChoice) -> tuple[Part, ...]:
    """One encoder, or two for a pair such as `hashed+minilm` or `("hashed", function)`."""
    if isinstance(encoder, str) and encoder.startswith(("hashed+", "words+")):
        encoder = encoder.partition("+")[::2]
    if not isinstance(encoder, tuple):
        return (_part(encoder),)
    if len(encoder) != 2 or encoder[0] not in ("hashed", "words"):
        raise FopuError("A pair of encoders starts with 'hashed' or 'words'.")
    first, second = map(_part, encoder)
    if isinstance(second, Hashed | Tokens):
        raise FopuError(f"After '{first.name}+' comes an encoder of meaning, such as minilm.")
    return first, second


def restore_part(state: State, function: Callable[..., Any] | None = None) -> Part:
    """`function` is the user's, for a model whose encoder was one."""
    settings = state.copy()
    if (kind := settings.pop("kind")) == "function":
        return EncoderFunction.restore(state, function)
    return Doc2Vec.restore(state) if kind == "doc2vec" else _KINDS[kind](**settings)


def _part(choice: Any) -> Part:
    if isinstance(choice, str):
        return _KINDS[choice]() if choice in _KINDS else Transformer(choice)
    if not (hasattr(choice, "width") or callable(choice)):
        raise FopuError(f"The encoder is a name, a function or an encoder object, not {choice!r}.")
    part: Part = choice if hasattr(choice, "width") else EncoderFunction(choice)
    return part
