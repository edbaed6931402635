import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu._core.window import window as windows
from fopu._core.window.fading import STALE, Clock
from fopu._core.window.records import Records
from fopu._core.window.window import Scored, Window
from fopu._text import Texts

calls = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=12), max_size=4)


def add(window, texts, reported=0, *, with_ids=True):
    """Each post's score is its number in the stream, and so is its id. A third are in a group."""
    numbers, size = window.rows + np.arange(len(texts)), len(texts)
    records = Records.of(size, reported, ids=numbers if with_ids else None)
    members = (numbers % 3 == 0)[:, None]
    scored = Scored(numbers[:, None], np.zeros(size), members[:, :0], np.zeros(size, bool))
    window.add(Texts.of(texts).keys(), records, members, np.ones(size), scored)


def filled(calls, *, with_ids):
    window = Window(1, ("thirds",))
    for texts in calls:
        add(window, texts, with_ids=with_ids)
    return window, [text for texts in calls for text in texts]


def numbers_found(window, texts, ids=None):
    places = window.find(Texts.of(texts).keys(), Records.of(len(texts), 0, ids=ids).ids)
    return [int(window.columns.scores[place, 0]) if place >= 0 else -1 for place in places]


@given(calls)
def test_an_id_finds_its_own_post_whatever_its_text(calls):
    window, texts = filled(calls, with_ids=True)
    numbers = list(range(len(texts)))
    assert numbers_found(window, texts, numbers) == numbers
    assert numbers_found(window, ["edited since"] * len(texts), numbers) == numbers


@given(calls, st.booleans())
def test_a_text_finds_each_of_its_posts_once(calls, with_ids):
    window, texts = filled(calls, with_ids=with_ids)
    found = [number for number in numbers_found(window, ["a"] * 50) if number >= 0]
    assert sorted(found) == [number for number, text in enumerate(texts) if text == "a"]


@given(calls, calls)
def test_a_restored_window_goes_on_like_the_first(before, after):
    window, _ = filled(before, with_ids=True)
    restored = Window(1, ())
    restored.restore(window.state())
    for each in (window, restored):
        for texts in after:
            add(each, texts, 1)
    np.testing.assert_equal(restored.state(), window.state())


def test_a_full_window_keeps_rare_reports_and_weights_that_stand_for_the_rest(monkeypatch):
    monkeypatch.setattr(windows, "RECENT", 1000)
    monkeypatch.setattr(windows, "_OLDER", 500)
    thinned, whole = Window(1, ("thirds",)), Window(1, ("thirds",))
    for _ in range(30):
        for window in (thinned, whole):
            add(window, ["a"] * 1000, np.arange(1000) == 0)
        thinned.thin()
    held = thinned.columns
    assert len(held.ids) == 1500
    assert held.scores[-1000:, 0].tolist() == list(range(29_000, 30_000))
    assert held.reported.sum() == 30
    assert thinned.totals().tolist() == whole.totals().tolist()
    weights, all_weights = thinned.weights(held), whole.weights(whole.columns)
    assert weights @ held.reported == pytest.approx(all_weights @ whole.columns.reported)
    assert weights.sum() == pytest.approx(all_weights.sum(), rel=0.15)


@given(st.lists(st.booleans(), min_size=2, max_size=40), st.data())
def test_the_clock_runs_on_reports_however_they_are_cut_into_calls(reported, data):
    cut, whole, parts = data.draw(st.integers(1, len(reported) - 1)), Clock(), Clock()
    stamps = whole.stamp(np.array(reported))
    pieces = [parts.stamp(np.array(piece)) for piece in (reported[:cut], reported[cut:])]
    assert np.concatenate(pieces).tolist() == stamps.tolist()
    assert (np.diff(stamps) > -1e-12).all()
    assert (whole.now > 1e-9) == any(reported)


def test_only_late_reports_make_the_records_stale():
    clock = Clock()
    clock.stamp(np.arange(600) % 2 == 0)
    assert clock.staleness == 0
    clock.note_late(1000)
    assert clock.staleness > STALE
