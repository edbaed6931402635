"""What each word adds to a post's log-odds, found by scoring the post without it."""

from itertools import chain
from typing import NamedTuple

from fopu._models.categories import Categories
from fopu._text import Edit, Texts, edited, tokenize

_MOST_BYTES = 20_000_000
# A network reads so much in a second or two. Of a longer post, several words go at a time.
_CHARACTERS_FOR_A_NETWORK = 4000
_FEWEST_RUNS = 4


class WordEffect(NamedTuple):
    word: str
    start: int
    end: int
    effect: float  # how much higher the log-odds are than without this word


def word_effects(
    text: str, categories: Categories, name: str | None, base_score: float | None
) -> list[WordEffect]:
    reader = categories.reader
    seen = (traced := reader.trace(text)).text
    cuts: dict[str, list[Edit]] = {}
    for start, end in tokenize(Texts.of(seen), reader.edition).spans.tolist():
        cuts.setdefault(seen[start:end].casefold(), []).append((start, end, ""))
    words = list(cuts.values())[: _MOST_BYTES // (20 * len(seen) + 1) + 1]
    most = max(_CHARACTERS_FOR_A_NETWORK // (len(seen) + 1), _FEWEST_RUNS)
    size = max(-(-len(words) // most), 1) if reader.asks_a_network else 1
    runs = [words[start : start + size] for start in range(0, len(words), size)]
    variants = [seen, *(edited(seen, sorted(chain(*run))) for run in runs)]
    given = None if base_score is None else [base_score] * len(variants)
    odds = categories.log_odds(reader.read_visible(variants, given))[name]
    falls = zip(runs, (odds[0] - odds[1:]).tolist(), strict=True)
    effects = sorted((cut[:2], fall / len(run)) for run, fall in falls for cut in chain(*run))
    found = ((*traced.span(*span), effect) for span, effect in effects)
    return [WordEffect(text[start:end], start, end, effect) for start, end, effect in found]
