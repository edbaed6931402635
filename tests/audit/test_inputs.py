from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fopu
from fopu import FopuError, FopuWarning


def timeline(dates):
    flags = np.ones(len(dates))
    periods = fopu.audit(scores=flags, labels=flags, dates=dates).periods
    return {period.start: period.rows for period in periods}


def test_one_group_has_nothing_to_be_compared_with(world):
    group = world(3000).audit(groups=["all"] * 3000).groups["all"]
    assert (group.verdict, group.gaps["fpr"].estimate) == ("cannot tell", None)
    assert group.rates["tpr"].estimate > 0.7


@pytest.mark.parametrize("trouble", ["no reports", "reversed scores", "constant scores"])
def test_reports_that_show_nothing_leave_only_flag_rates(world, trouble):
    rows = world(3000)
    change = {
        "no reports": {"reported": np.zeros(3000)},
        "reversed scores": {"scores": 1 - rows.scores},
        "constant scores": {"scores": np.ones(3000)},
    }[trouble]
    with pytest.warns(FopuWarning, match="Only flag rates"):
        found = rows.audit(**change)
    assert [name for name, figure in found.overall.items() if figure.values()] == ["flag_rate"]
    assert found.groups["in"].verdict == "cannot tell"


@pytest.mark.parametrize("labelled", [False, True])
def test_three_rows_never_look_fair(world, labelled):
    rows = world(3000, perfect=True)
    groups = np.full(3000, None)
    groups[[*np.flatnonzero(rows.label)[:1], *np.flatnonzero(~rows.label)[:2]]] = "few"
    found = rows.audit(groups=groups, labels=rows.label if labelled else None, tolerance=0.9)
    gap = found.groups["few"].gaps["fpr"]
    assert found.groups["few"].verdict == "cannot tell"
    assert gap.high - gap.low > 0.5 if labelled else gap.estimate is None


def test_rows_without_a_score_are_left_out_with_a_warning(world):
    rows = world(3000)
    with pytest.warns(FopuWarning, match="no score: 100"):
        found = rows.audit(scores=np.where(np.arange(3000) < 100, np.nan, rows.scores))
    assert found.rows == 2900


def test_several_columns_missing_values_and_intersections():
    columns = {"sex": ["f", "f", "m", None], "age": ["old", "young", "old", "old"]}
    found = fopu.audit(scores=[1, 0, 1, 0], labels=[1, 0, 0, 1], groups=columns, intersections=True)
    assert {name: group.rows for name, group in found.groups.items()} == {
        "age=old": 3,
        "age=young": 1,
        "sex=f": 2,
        "sex=m": 1,
        "age=old & sex=f": 1,
        "age=old & sex=m": 1,
        "age=young & sex=f": 1,
    }
    assert found.groups["sex=f"].other_rows["flag_rate"].estimate == 0.5


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array, np.array])
def test_any_kind_of_column_gives_the_same_audit(column):
    lists = {
        "scores": [0.9, 0.2, 0.7, 0.1],
        "reported": [True, False, False, False],
        "labels": [1, 0, 0, 1],
        "groups": ["a", "a", "b", "b"],
        "texts": ["one", "two", "three", "four"],
        "dates": [datetime(2024, 1, day) for day in (1, 1, 2, 3)],
    }
    assert fopu.audit(**{name: column(it) for name, it in lists.items()}) == fopu.audit(**lists)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": None}, "either `scores`"),
        ({"reported": None}, "Give `reported`"),
        ({"scores": [np.nan, np.nan]}, "no row has a score"),
        ({"scores": [[0.1, 0.9], [0.8, 0.2]]}, "one column"),
        ({"reported": [1]}, "has 1 rows"),
        ({"reported": ["yes", "no"]}, "numbers or booleans"),
        ({"reported": [1, 2]}, "may be codes"),
        ({"labels": [1, -1]}, "1, 0, or NaN"),
        ({"labels": [1, 0], "review_chances": [0, 1]}, "review chance"),
        ({"report_rate": 50}, "at most 1"),
        ({"threshold": np.nan}, "finite"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(FopuError, match=message):
        fopu.audit(**{"scores": [0.9, 0.1], "reported": [1, 0]} | change)


def test_compare_refuses_an_argument_that_it_would_not_use():
    with pytest.raises(TypeError, match="'threshold'"):
        fopu.compare([0.9, 0.1], [0.8, 0.2], reported=[1, 0], threshold=0.3)


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-09",
        "2024-03-09T23:10:00Z",
        "2024/3/9 8:00",
        "09.03.2024",
        "9.3.24 14:03",
        20240309,
        1709985600,
        1709985600000,
        date(2024, 3, 9),
        datetime(2024, 3, 9, 12),
    ],
)
def test_dates_are_read_in_their_usual_forms(value):
    assert timeline([value, None]) == {"2024-03-09": 1}


@pytest.mark.parametrize(
    "dates",
    [
        ["05/24/2012", "05/06/2012 9:00"],
        ["24-05-2012", "6/5/2012"],
        ["5/24/12 8:00", "5/6/12 14:03"],
    ],
)
def test_one_clear_date_shows_whether_the_day_or_the_month_comes_first(dates):
    assert timeline(dates) == {"2012-05-06": 1, "2012-05-24": 1}


@pytest.mark.parametrize(
    ("dates", "reason"),
    [
        (["03/09/2024"], "the day or the month first"),
        (["13/09/2024", "09/13/2024"], "the day or the month first"),
        ([f"25/01/{day}" for day in range(13, 20)], "the day or the month first"),
        (["last Tuesday"], "cannot be read"),
    ],
)
def test_an_unclear_date_is_not_guessed(dates, reason):
    with pytest.warns(FopuWarning, match=f"left out of the timeline: {len(dates)}.*{reason}"):
        assert timeline(dates) == {}


@pytest.mark.parametrize("stray", ["1970-01-01", "2099-12-31"])
def test_a_stray_date_is_left_out_with_a_note(stray):
    with pytest.warns(FopuWarning, match=f"timeline: 1. .* such as {stray}"):
        days = timeline([stray] + [f"2024-06-{1 + row % 30:02}" for row in range(300)])
    assert (len(days), min(days), max(days)) == (30, "2024-06-01", "2024-06-30")


def test_pandas_columns_are_paired_by_their_index(world):
    rows = world(2000, shift=1)
    frame = pd.DataFrame({"score": rows.scores, "label": rows.label, "side": rows.side})
    shuffled = frame.sample(frac=1, random_state=0)
    expected = fopu.audit(scores=frame.score, labels=frame.label, groups=frame.side)
    for groups in (shuffled.side, shuffled[["side"]], {"side": shuffled.side}):
        assert fopu.audit(scores=frame.score, labels=shuffled.label, groups=groups) == expected
    with pytest.warns(FopuWarning, match="paired by index"):
        assert fopu.audit(scores=rows.scores, labels=frame.label, groups=shuffled.side) == expected
    with pytest.warns(FopuWarning, match="paired by position"):
        fopu.audit(scores=frame.score, labels=frame.label.set_axis(frame.index + 5))


def test_the_timeline_counts_whole_weeks_from_monday():
    days = np.datetime64("2024-01-03") + np.arange(60)
    flagged = np.arange(60) < 5
    periods = fopu.audit(scores=flagged, labels=flagged, dates=days).periods
    assert [(each.start, each.rows, each.flag_rate.estimate) for each in periods[:2]] == [
        ("2024-01-01", 5, 1.0),
        ("2024-01-08", 7, 0.0),
    ]
