"""How much abuse is still caught in markup and disguises, and how soon spam is known by its link.

python benchmarks/reading.py wiki.parquet --spam sms.parquet

Half the positives are reported, at random. The labels only measure the result.
"""

import argparse
import html
import re
import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from _trials import Condition, Corpus, Stream, f1, mcc, print_table, splits
from robustness import padded
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from fopu import FopuWarning, Moderator

FOLDS = 3
SHORT = 200  # characters
CIVIL = "Please keep it civil. I have restored the paragraph and added a source."
Form = Callable[[str], str]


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
REPORTS, HARMLESS, LAST_POSTS = (1, 3, 5, 8), 100, 2000


def learned(model: Moderator, corpus: Corpus, stream: Stream) -> Moderator:
    return model.learn(corpus.texts.take(stream.rows), stream.reported)


def kept(model: Moderator, abuse: list[str]) -> dict[str, float]:
    """Of the short posts that are caught as plain text, the share that still reaches review."""
    short = [" ".join(text.split()) for text in abuse if len(text) < SHORT]
    caught = [text for text, flagged in zip(short, model.flag(short), strict=True) if flagged]
    found = {
        name: (model.decide(list(map(form, caught))).outcome != "allow").mean()
        for name, form in FORMS.items()
    }
    for name, quote in QUOTES.items():
        replies = model.decide([*caught, *(quote(text) + CIVIL for text in caught)])
        found[f"a civil reply to a real quote, {name}"] = (
            replies.outcome[len(caught) :] != "allow"
        ).mean()
    return found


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
        folds.append(kept(model, corpus.texts.take(held[corpus.label[held]]).to_pylist()))
    rows = ([name, np.mean([fold[name] for fold in folds])] for name in folds[0])
    print_table("Forms", ["the abuse stands in, or with", "goes to review"], rows)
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
