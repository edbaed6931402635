import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError
from fopu._core.window.records import NO_ID, Records

one_post = st.builds(
    lambda reported, **more: Records.of(1, reported, **more),
    st.booleans(),
    hidden=st.booleans(),
    verdicts=st.sampled_from([np.nan, 0, 1]),
    review_chances=st.sampled_from([np.nan, 0.01, 1]),
)


def same(one, other):
    return all(
        np.array_equal(getattr(one, name), getattr(other, name), equal_nan=True)
        for name in Records.__slots__
    )


@given(one_post, one_post)
def test_news_that_comes_twice_tells_nothing_the_second_time(old, news):
    amended = old.amended(news)
    assert same(amended.amended(news), amended)
    assert not amended.amended(news).differ_from(amended)


@given(one_post, one_post, one_post)
def test_two_items_of_news_say_what_their_sum_says(old, first, second):
    assert same(old.amended(first).amended(second), old.amended(first.amended(second)))


@given(one_post, one_post)
def test_only_a_verdict_can_be_replaced(old, news):
    amended = old.amended(news)
    assert amended.reported == (old.reported or news.reported)
    assert amended.hidden == (old.hidden or news.hidden)
    np.testing.assert_equal(amended.verdicts, (news if news.judged else old).verdicts)


def test_a_dismissed_report_is_none_and_a_removal_is_one_unless_they_were_drawn():
    chances = [np.nan, np.nan, 0.1, 0.1]
    records = Records.of(4, [1, 0, 1, 0], verdicts=[0, 1, 0, 1], review_chances=chances)
    assert records.reports(np.zeros(4)).tolist() == [0, 1, 1, 0]


def test_a_hidden_post_is_neither_clean_nor_a_report():
    records = Records.of(4, [0, 1, 0, 1], hidden=[0, 0, 1, 1])
    assert records.log_ratios(0.5, 0.1) == pytest.approx(np.log([0.5 / 0.9, 5, 1, 5]))


def test_only_verdicts_on_a_random_draw_or_on_hidden_posts_speak_for_others():
    records = Records.of(
        3, [1, 1, 0], hidden=[0, 0, 1], verdicts=1, review_chances=[np.nan, 0.1, np.nan]
    )
    labels, chances = records.sampled_labels()
    np.testing.assert_equal(labels, [np.nan, 1, 1])
    assert chances[1:].tolist() == [0.1, 1]


@pytest.mark.parametrize(
    "ids", [[17.0, np.nan], [" 17", ""], pd.Series([17, None], dtype="Int64"), pa.array([17, None])]
)
def test_an_id_is_the_same_however_it_is_spelled(ids):
    assert Records.of(2, 0, ids=ids).ids.tolist() == [Records.of(1, 0, ids=17).ids[0], NO_ID]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"ids": [1]}, "2 rows but 1 ids"),
        ({"ids": [1.0, 2.0**60]}, "lost digits"),
        ({"hidden": [0, 2]}, "`hidden` holds"),
        ({"review_chances": [0.5, 2]}, "between 0 and 1"),
    ],
)
def test_bad_columns_are_refused_with_their_cause(columns, cause):
    with pytest.raises(FopuError, match=cause):
        Records.of(2, 0, **columns)
