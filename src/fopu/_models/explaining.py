"""What each word adds to a post's log-odds, found by scoring the post without it."""

from collections.abc import Callable

from fopu._base.arrays import Floats
from fopu._models.assessment import WordEffect
from fopu._text.reader import Encoded, Reader

_MOST_BYTES = 20_000_000
# A network reads so much in a second or two. Of a longer post, several words go at a time.
_CHARACTERS_FOR_A_NETWORK = 4000
_FEWEST_RUNS = 4


def word_effects(
    text: str, reader: Reader, log_odds: Callable[[Encoded], Floats], base_score: float | None
) -> list[WordEffect]:
    traced, spans = reader.locate(text)
    seen = traced.text
    places: dict[str, list[tuple[int, int]]] = {}
    for start, end in spans:
        places.setdefault(seen[start:end].casefold(), []).append((start, end))
    words = list(places)[: _MOST_BYTES // (20 * len(seen) + 1) + 1]
    most = max(_CHARACTERS_FOR_A_NETWORK // (len(seen) + 1), _FEWEST_RUNS)
    size = max(-(-len(words) // most), 1) if reader.asks_a_network else 1
    runs = [words[start : start + size] for start in range(0, len(words), size)]
    gone = (sorted(span for word in run for span in places[word]) for run in runs)
    variants = [seen, *(_without(seen, each) for each in gone)]
    given = None if base_score is None else [base_score] * len(variants)
    odds = log_odds(reader.read_visible(variants, given))
    falls = zip(runs, (odds[0] - odds[1:]).tolist(), strict=True)
    effects = {word: fall / len(run) for run, fall in falls for word in run}
    found = [
        (*traced.span(start, end), effects[word])
        for start, end in spans
        if (word := seen[start:end].casefold()) in effects
    ]
    return [WordEffect(text[start:end], start, end, effect) for start, end, effect in found]


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
