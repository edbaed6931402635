"""What each word adds to a post's log-odds, found by scoring the post without it."""

from collections.abc import Callable

from fopu._base.arrays import Floats
from fopu._models.assessment import WordEffect
from fopu._text.reader import Encoded, Reader

_MOST_BYTES = 20_000_000
_MOST_WORDS_FOR_A_NETWORK = 100


def word_effects(
    text: str, reader: Reader, log_odds: Callable[[Encoded], Floats], base_score: float | None
) -> list[WordEffect]:
    traced, spans = reader.locate(text)
    seen = traced.text
    places: dict[str, list[tuple[int, int]]] = {}
    for start, end in spans:
        places.setdefault(seen[start:end].casefold(), []).append((start, end))
    words = list(places)[: _MOST_BYTES // (20 * len(seen) + 1) + 1]
    if reader.asks_a_network:
        words = words[:_MOST_WORDS_FOR_A_NETWORK]
    variants = [seen, *(_without(seen, places[word]) for word in words)]
    given = None if base_score is None else [base_score] * len(variants)
    odds = log_odds(reader.read_visible(variants, given))
    effects = dict(zip(words, (odds[0] - odds[1:]).tolist(), strict=True))
    found = [
        (*traced.span(start, end), effects[word])
        for start, end in spans
        if (word := seen[start:end].casefold()) in effects
    ]
    return [WordEffect(text[start:end], start, end, effect) for start, end, effect in found]


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
