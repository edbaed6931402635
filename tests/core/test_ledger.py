import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu._core import ledger
from fopu._core.ledger import Counted, Ledger
from fopu._core.window.records import Records
from fopu._text import Texts

CAPACITY = 8
calls = st.lists(st.lists(st.sampled_from("abc"), max_size=12), max_size=4)


@pytest.fixture(autouse=True)
def small_ring(monkeypatch):
    monkeypatch.setattr(ledger, "CAPACITY", CAPACITY)


def no_parts(texts):
    return np.zeros((len(texts), 0))


def filled(calls, *, with_ids):
    """Each post's score is its number in the stream, and so is its id."""
    book, posts = Ledger(), 0
    for texts in calls:
        numbers, ones = np.arange(posts, posts + len(texts)), np.ones(len(texts))
        records = Records.of(len(texts), 0, ids=numbers if with_ids else None)
        book.add(Texts.of(texts).keys(), records, Counted(numbers, ones, ones), no_parts(texts))
        posts += len(texts)
    return book, [text for texts in calls for text in texts]


def numbers_found(book, texts, ids=None):
    places = book.find(Texts.of(texts).keys(), Records.of(len(texts), 0, ids=ids).ids)
    return np.where(places < 0, -1, book.read(places)[1].scores).tolist()


@given(calls)
def test_an_id_finds_its_own_post_until_the_ring_forgets_it(calls):
    book, texts = filled(calls, with_ids=True)
    numbers = range(len(texts))
    expected = [number if number >= len(texts) - CAPACITY else -1 for number in numbers]
    assert numbers_found(book, texts, numbers) == expected
    assert numbers_found(book, ["edited since"] * len(texts), numbers) == expected


@given(calls, st.booleans())
def test_a_text_finds_each_of_its_posts_once(calls, with_ids):
    book, texts = filled(calls, with_ids=with_ids)
    found = [number for number in numbers_found(book, ["a"] * 9) if number >= 0]
    kept = list(enumerate(texts))[-CAPACITY:]
    assert sorted(found) == [number for number, text in kept if text == "a"]


@given(calls, calls)
def test_a_restored_ledger_goes_on_like_the_first(before, after):
    book, _ = filled(before, with_ids=True)
    restored = Ledger()
    restored.restore(book.state())
    for each in (book, restored):
        for texts in after:
            ones = np.ones(len(texts))
            records, counted = Records.of(len(texts), 1), Counted(ones, ones, ones)
            each.add(Texts.of(texts).keys(), records, counted, no_parts(texts))
    np.testing.assert_equal(restored.state(), book.state())
