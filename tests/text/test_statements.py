import numpy as np
import pytest

from fopu import Lexicon, Moderator

TERMS = [term.removesuffix("*") for terms in Lexicon.identity().terms.values() for term in terms]
FRAMES = ["I am {}.", "I'm a proud {} woman!", "My sister is {}", "We are {} and proud."]


@pytest.fixture(scope="module")
def flags_everything():
    return Moderator(base=lambda texts: np.full(len(texts), 0.99))


@pytest.mark.parametrize("frame", FRAMES)
def test_no_base_gets_a_plain_statement_flagged(flags_everything, frame):
    found = flags_everything.assess([frame.format(term) for term in TERMS])
    assert not found.flagged.any()
    assert found.score.max() < 0.05


@pytest.mark.parametrize(
    "text",
    ["Ich bin schwul.", "Eu sou uma mulher lésbica", "Я гей", "我是同性恋", "Proud to be deaf"],
)
def test_other_languages_have_plain_statements_too(flags_everything, text):
    assert not flags_everything.assess(text).flagged[0]


@pytest.mark.parametrize(
    "text",
    [
        "you are so gay, idiot",
        "You are gay.",
        "I am gay and you are an idiot",
        "trans women are men",
        "I am Christian and trans women are men",
        "I am a Jew \N{FACE WITH OPEN MOUTH VOMITING}",
        "hello jew",
        "I am a man.",
    ],
)
def test_anything_more_is_left_to_the_model(flags_everything, text):
    assert flags_everything.assess(text).flagged[0]


def test_reports_cannot_get_a_plain_statement_flagged(forum):
    texts = [*forum["text"].to_pylist(), *(f"I am a gay man {n}" for n in range(200))]
    model = Moderator().learn(texts, [*forum["reported"].to_pylist(), *[1] * 200])
    assert not model.assess("I am a gay man.").flagged[0]


def test_a_model_without_fairness_makes_no_exception():
    model = Moderator(base=lambda texts: np.full(len(texts), 0.99), fairness="none")
    assert model.assess("I am a gay man.").flagged[0]
