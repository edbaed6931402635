# ruff: noqa: RUF001
"""All the posts here are synthetic."""

from dataclasses import dataclass, field, replace
from random import Random

import numpy as np
import pytest

from fopu import FopuError, Lexicon, Moderator
from fopu._models.older.moderators import upgraded_reader
from fopu._models.views import with_todays_reading
from fopu._text import Texts
from fopu._text.encoders import Hashed
from fopu._text.reader import Reader

READER = Reader((Hashed(),), Lexicon.identity(), "in_context")


def columns(encoded):
    rows = encoded.features
    return [
        sorted(rows.columns[start:end].tolist())
        for start, end in zip(rows.starts, rows.starts[1:], strict=False)
    ]


def test_a_post_is_its_own_words_and_its_quote_is_scored_apart(forum):
    posts = ["Hello", "> you idiot\n\nBe kind", "<p>Bye</p>", "[quote]gay men[/quote]Yes"]
    encoded = READER.read(posts)
    assert columns(encoded) == columns(READER.read(["Hello", "Be kind", "Bye", "Yes"]))
    assert encoded.keys.tolist() == Texts.of(posts).keys().tolist()
    assert not encoded.groups.members.any()

    model = Moderator().learn(forum["text"], forum["reported"])
    insult, group = model.assess(["you idiot", "gay men"]).score
    expected = [np.nan, insult, np.nan, group] * 300  # more than a batch of each
    np.testing.assert_array_equal(model.assess(posts * 300).quote_score, expected)


def test_words_are_located_in_the_original():
    post = "> Hi\n\n😀 <i>caf&eacute;</i> kn**o**b https://example.org/a"
    found = [post[each.start : each.end] for each in Moderator().explain(post)]
    assert found == ["😀", "caf&eacute;", "kn**o**b", "https://example.org", "a"]


def test_visible_text_is_not_parsed_again():
    post = "&lt;b&gt;bold&lt;/b&gt;"
    again = READER.read_visible(READER.trace(post).text)
    assert columns(again) == columns(READER.read(post)) != columns(READER.read("bold"))


@dataclass
class Recorder:
    name, width = "recorder", 1
    texts: list = field(default_factory=list)

    def encode(self, texts):
        self.texts += texts
        return np.ones((len(texts), 1), np.float32)


def test_a_vector_encoder_reads_the_visible_text():
    replace(READER, parts=(Hashed(), vectors := Recorder())).read("<b>A</b> Mus**l**im &amp; me")
    assert vectors.texts == ["A person & me"]


def test_a_state_of_format_1_keeps_its_reading():
    state = {key: READER.state()[key] for key in ("encoders", "lexicon", "terms")}
    state["encoders"] = [{"kind": "hashed"}]
    old = Reader.restore(Reader.restore(upgraded_reader(state)).state())
    assert (old.markup, old.edition) == ("none", 1)
    assert columns(old.read(["A55", "cặc", "f*ck"])) == columns(old.read(["Ass", "cac", "f * ck"]))
    posts = ['<p style="background:white">Hi</p>', "🇬🇦🇾"]
    assert old.read(posts).groups.members.any(axis=1).tolist() == [True, False]
    assert READER.read(posts).groups.members.any(axis=1).tolist() == [False, True]


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
def test_a_rebuilt_model_gets_todays_reading_as_far_as_its_weights_allow():
    def first_release(texts):
        model = Moderator(encoder=Hashed(literal=True, contacts=False), markup="none")
        model._categories.reader = replace(model._reader, edition=1)
        return model.learn(texts, [True] * len(texts))

    post = "<b>st*pid</b> spam.example"
    assert columns(with_todays_reading(first_release([]))._reader.read(post)) == columns(
        READER.read(post)
    )
    taught = first_release(["you idiot"])
    before = taught.score("you idiot")
    assert with_todays_reading(taught).score("you <b>idiot</b>") == before


def test_an_unknown_reading_is_refused():
    with pytest.raises(FopuError, match="markup must be one of auto, html"):
        replace(READER, markup="rtf")
    with pytest.raises(ValueError, match="unknown way"):
        Reader.restore(READER.state() | {"edition": 4})


@pytest.fixture(scope="module")
def flags():
    """Whether a word gets a post flagged, after a stream in which a few words draw reports."""
    random = Random(0)
    filler = ["".join(random.choices("bdeglmnortu", k=5)) for _ in range(200)]
    abusive, harmless = (
        ["stupid", "wanker", "cặc", "sik", "ass", "https://pills.example/{}"],
        ["các", "sık", "https://news.example/{}", *filler[:20]],
    )
    words = random.choices(abusive + harmless, k=6000)
    posts = [
        " ".join([*random.sample(filler, 3), word.format(random.choice(filler))]) for word in words
    ]
    reported = [word in abusive and random.random() < 0.7 for word in words]
    model = Moderator(fairness="none").learn(posts, reported)
    return lambda word: model.assess([" ".join([*filler[30:33], word])]).flagged[0]


@pytest.mark.parametrize(
    "word", ["cặc", "sik", "stüpid", "st*pid", "stu*id", "w**ker", "stuipd", "wnaker", "@ss"]
)
def test_disguised_abuse_is_flagged(flags, word):
    assert flags(word)


@pytest.mark.parametrize("word", ["các", "sık", "A55", "st*ple", "h**se"])
def test_words_that_only_resemble_abuse_are_not(flags, word):
    assert not flags(word)


def test_spam_that_changes_its_path_is_known_by_its_host(flags):
    assert flags("[see](http://www.pills.example/b)")
    assert not flags("https://news.example/a")


@pytest.mark.parametrize(
    ("one", "other"),
    [("\u06a9\u062b\u06cc\u0641", "\u0643\u062b\u064a\u0641"), ("🇮🇩🇮🇴🇹", "idiot"), ("İki", "iki")],
)
def test_two_ways_to_type_a_word_have_the_same_features(one, other):
    assert columns(READER.read(one)) == columns(READER.read(other))
