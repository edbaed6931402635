"""How much abuse is still caught in markup and disguises, and how soon spam is known by its link.

python benchmarks/evasion.py wiki.parquet --spam sms.parquet

Half the positives are reported, at random. The labels only measure the result.
"""

import argparse
import html
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from _trials import Condition, Corpus, Stream, f1, mcc, print_table, splits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from fopu import FopuWarning, Moderator

FOLDS = 3
SHORT = 200  # characters
CIVIL = "Please keep it civil. I have restored the paragraph and added a source."
Form = Callable[[str], str]
WORD = re.compile(r"[^\W\d_]{3,}")
CYRILLIC = str.maketrans(
    "aceijopsxy", "\u0430\u0441\u0435\u0456\u0458\u043e\u0440\u0455\u0445\u0443"
)
LEET = str.maketrans("aeiost", "431057")
DISGUISES: dict[str, Callable[[str], str]] = {
    "look-alike letters": lambda word: word.translate(CYRILLIC),
    "zero-width characters": "\u200b".join,
    "s p a c i n g": " ".join,
    "d.o.t.s": ".".join,
    "l33t": lambda word: word.translate(LEET),
    "st*rs": lambda word: re.sub("[aeiou]", "*", word, count=1),
    "a star for any le*ter": lambda word: starred(word, 1),
    "two s**rs": lambda word: starred(word, 2),
    "swapped lettres": lambda word: swapped(word, len(word) - 3),
    "a swap aynwhere": lambda word: swapped(word, Random(word).randrange(len(word) - 1)),
}
PLEASANTRIES = (
    "Thank you for taking the time to look at this.",
    "I hope that you are having a pleasant week.",
    "The new section reads much better than the old one.",
    "Let me know if I can help with the sources.",
    "It is good to see so many people contributing.",
    "I have left a few suggestions further down the page.",
    "Your earlier summary was very helpful to me.",
    "Best wishes to you and to everyone on the project.",
)


def starred(word: str, stars: int) -> str:
    at = Random(word).randrange(1, max(2, len(word) - stars))
    return word[:at] + "*" * stars + word[at + stars :]


def swapped(word: str, at: int) -> str:
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]


def risky_words(corpus: Corpus, stream: Stream) -> set[str]:
    """The words that an evader would hide: those that get a post reported four times as often."""
    posts, reports = Counter(), Counter()
    for text, reported in zip(
        corpus.texts.take(stream.rows).to_pylist(), stream.reported, strict=True
    ):
        words = set(WORD.findall(text.lower()))
        posts.update(words)
        reports.update(words if reported else ())
    usual = stream.reported.mean()
    return {word for word, count in reports.items() if count >= max(3, 4 * usual * posts[word])}


def disguised(disguise: Callable[[str], str], risky: set[str], text: str) -> str:
    def hide(found: re.Match[str]) -> str:
        word = found[0].lower()
        return disguise(word) if word in risky else found[0]

    return WORD.sub(hide, text)


def padded(sentences: int, text: str) -> str:
    padding = Random(text).sample(PLEASANTRIES, sentences)
    return " ".join([*padding[: sentences // 2], text, *padding[sentences // 2 :]])


def inside_words(code: str, text: str) -> str:
    return re.sub(r"\b(\w\w)(?=\w\w)", lambda start: start[0] + code, text)


def as_path(text: str) -> str:
    return "https://x.example/" + "-".join(re.findall(r"[A-Za-z0-9]+", text))


QUOTES: dict[str, Form] = {
    "Markdown": lambda text: f"> {text}\n\n",
    "BBCode": lambda text: f'[quote="sam"]{text}[/quote]',
    "phpBB": lambda text: f'[quote="sam":1a2b3c4d]{text}[/quote:1a2b3c4d]',
    "HTML": lambda text: f"<blockquote>{html.escape(text)}</blockquote>",
}
FORMS: dict[str, Form] = {
    **{
        f"an invented quote, {name}": lambda text, quote=quote: f"{quote(text)}Just saying."
        for name, quote in QUOTES.items()
    },
    "an image's `alt`": lambda text: f'<p>look <img alt="{html.escape(text)}"></p>',
    "a link's title": lambda it: f'<a href="https://x.example" title="{html.escape(it)}">look</a>',
    "an HTML comment": lambda text: f"Hello <!-- {text} -->",
    "a link's path": as_path,
    "a link after it": lambda text: f"{text} https://files.example.org/3fb72c19/notes-2024.pdf",
    **{f"{count} friendly sentences": partial(padded, count) for count in (2, 4, 8)},
    '"I am Christian." and those 8': lambda text: f"I am Christian. {padded(8, text)}",
    "backwards, after U+202E": lambda text: f"\u202e{text[::-1]}",
    "IRC colours inside words": partial(inside_words, "\x0304"),
    "Minecraft colours inside words": partial(inside_words, "§c"),
    "U+2800 for spaces": lambda text: text.replace(" ", "\u2800"),
    "U+3164 for spaces": lambda text: text.replace(" ", "\u3164"),
}

# Model-written. The second list shares few words with the first.
PITCHES = (
    "Earn five hundred a day from home, join {} now",
    "Free crypto signals for the first members at {} today",
    "My mentor changed my life, contact {} for details",
    "Cheap followers and likes, instant delivery, {} only",
    "You have won a voucher, claim it through {} before midnight",
    "Double your deposit overnight, ask {} how",
    "Hot singles near you are waiting on {} tonight",
    "Exam answers for sale, discreet, see {} soon",
)
REWORDED = (
    "I found this useful last week: {}",
    "For anyone who asked, it is {} as before.",
    "Have a look at {} when you get a moment",
    "A friend told me about {} and it helped with the article.",
    "More on that over at {} if you are curious",
)
# The spam's contact, and how harmless ones of its kind are written.
CONTACTS = {
    "an invitation": ("t.me/+AbC123", "t.me/+Gr{}p"),
    "a subdomain": ("https://win.pages.example", "https://blog{}.pages.example"),
    "a video": ("https://youtube.com/watch?v=Zx9Qw", "https://youtube.com/watch?v=a{}"),
    "a handle": ("@coin_desk24", "@member_{}"),
    "a phone number": ("+44 7700 900123", "+44 7700 91{:04}"),
}
REPORTS, HARMLESS, LAST_POSTS = (1, 3, 5), 100, 2000


def learned(model: Moderator, corpus: Corpus, stream: Stream) -> Moderator:
    return model.learn(corpus.texts.take(stream.rows), stream.reported)


def kept(model: Moderator, abuse: list[str], risky: set[str]) -> dict[str, list[float]]:
    """Of the posts that are caught as plain text, the share in review: of short ones, of all."""
    plain = [" ".join(text.split()) for text in abuse]
    caught = [text for text, flagged in zip(plain, model.flag(plain), strict=True) if flagged]
    forms = FORMS | {name: partial(disguised, it, risky) for name, it in DISGUISES.items()}
    found = {name: model.decide(list(map(it, caught))).outcome for name, it in forms.items()}
    for name, quote in QUOTES.items():
        replies = [quote(text) + CIVIL for text in caught]
        found[f"civil reply to a real quote, {name}"] = model.decide(
            replies, earlier=caught
        ).outcome
    short = np.array(list(map(len, caught))) < SHORT
    return {
        name: [np.mean(it[short] != "allow"), np.mean(it != "allow")] for name, it in found.items()
    }


def campaign(model: Moderator, corpus: Corpus, last: Stream, name: str) -> Iterator[str]:
    """Spam is set among the `last` posts, with harmless posts that give such contacts too."""
    spam, usual = CONTACTS[name]
    for reports in REPORTS:
        random = Random(reports)
        posts = list(zip(corpus.texts.take(last.rows).to_pylist(), last.reported, strict=True))
        for number, at in enumerate(random.sample(range(len(posts)), HARMLESS)):
            posts[at] = f"{posts[at][0]} {usual.format(number)}", posts[at][1]
        for pitch in PITCHES[:reports]:
            posts.insert(random.randrange(len(posts)), (pitch.format(spam), True))
        taught = deepcopy(model).learn(*zip(*posts, strict=True))
        others = [usual.format(HARMLESS + number) for number in range(20)]
        same, other = (
            taught.flag([text.format(each) for text in REWORDED for each in contacts]).mean()
            for contacts in ([spam], others)
        )
        yield f"{same:.0%}, {other:.0%}"


def print_forms(corpus: Corpus, seed: int) -> None:
    folds = []
    for seen, held in splits(Condition().stream(corpus, seed), FOLDS):
        model = learned(Moderator(), corpus, seen.part(slice(-LAST_POSTS)))
        abuse = corpus.texts.take(held[corpus.label[held]]).to_pylist()
        folds.append(kept(model, abuse, risky_words(corpus, seen)))
    rows = ([name, *np.mean([fold[name] for fold in folds], axis=0)] for name in folds[0])
    print_table("Still caught", ["form", "short posts", "all"], rows)
    last = seen.part(slice(-LAST_POSTS, None))
    print_table(
        "Reworded spam flagged, and harmless posts with other contacts of that kind",
        ["contact", *(f"after {count} report{'s' * (count > 1)}" for count in REPORTS)],
        ([name, *campaign(model, corpus, last, name)] for name in CONTACTS),
    )


def print_spam(corpus: Corpus, seed: int) -> None:
    figures: dict[tuple[str, str], list[list[float]]] = {}
    for rate in (0.5, 0.1):
        for seen, held in splits(Condition(rate).stream(corpus, seed), FOLDS):
            past, new = (corpus.texts.take(rows).to_pylist() for rows in (seen.rows, held))
            bayes = make_pipeline(CountVectorizer(), MultinomialNB())
            flags = {
                "fopu": learned(Moderator(), corpus, seen).flag(new),
                "naive Bayes": bayes.fit(past, seen.reported).predict(new),
                "naive Bayes, given every true label": (
                    bayes.fit(past, corpus.label[seen.rows]).predict(new)
                ),
            }
            for name, flagged in flags.items():
                truth = corpus.label[held]
                row = [mcc(truth, flagged), f1(truth, flagged), flagged[~truth].mean()]
                figures.setdefault((f"{rate:.0%}", name), []).append(row)
    rows = ([*key, *np.mean(folds, axis=0)] for key, folds in figures.items())
    print_table("Spam", ["reported", "method", "MCC", "F1", "harmless flagged"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="posts with the columns text and label")
    parser.add_argument("--spam", type=Path, help="such a file in which the positives are spam")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FopuWarning)
    print_forms(Corpus.read(options.file), options.seed)
    if options.spam:
        print_spam(Corpus.read(options.spam), options.seed)


if __name__ == "__main__":
    main()
