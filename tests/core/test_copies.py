import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu._core.window.copies import Copies, sketch
from fopu._text import Texts, tokenize

INSULT = "You are all stupid idiots and this whole site is nothing but garbage"


def sketches(texts):
    tokens = tokenize(Texts.of(texts))
    return sketch(tokens.text_starts, tokens.hashes)


def different(posts, seed=0):
    letters = np.random.default_rng(seed).choice(list("abcdefghijklmnop"), (posts, 10, 6))
    return [" ".join(map("".join, words)) for words in letters]


@pytest.fixture
def copies():
    copies = Copies()
    assert copies.weigh(sketches(different(1000))).tolist() == [1] * 1000
    return copies


@pytest.mark.parametrize(
    "flood",
    [[INSULT] * 300, [f"{INSULT} {text[:6]}" for text in different(300, seed=1)]],
    ids=["copies", "near-copies"],
)
def test_a_flood_counts_as_little_more_than_one(copies, flood):
    assert 1 <= copies.weigh(sketches(flood)).sum() < 3
    assert copies.recent_flood(within=10).copies > 290


def test_a_text_that_comes_now_and_then_counts_in_full(copies):
    posts = sketches([INSULT, *different(600, seed=1), INSULT])
    assert copies.weigh(posts)[[0, -1]].tolist() == [1, 1]
    assert copies.recent_flood(within=10_000) is None


@given(st.lists(st.sampled_from([INSULT, "thanks", "thanks a lot", ""]), max_size=30), st.data())
def test_the_weights_do_not_depend_on_the_calls(texts, data):
    posts, copies = sketches(texts), Copies()
    parts = np.split(posts, [data.draw(st.integers(0, len(texts)))])
    weights = np.concatenate([copies.weigh(part) for part in parts])
    assert weights.tolist() == Copies().weigh(posts).tolist()
    assert ((weights > 0) & (weights <= 1)).all()
