"""AdaGrad's compiled loops. The table has a row for each feature, and a last for the intercept."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fopu._base.arrays import Bools, Floats, Vectors
from fopu._base.jit import kernel
from fopu._core.learners.base import Watch
from fopu._core.learners.surges import (
    GOES_ON,
    IS_ON,
    IS_REAL,
    TRUSTED,
    note_dismissal,
    note_post,
    note_report,
)

# A feature's four numbers lie side by side, so that a step costs one cache miss for each.
# The served weight is a running average, `weight - scale * lag`, so shrinking the one scale moves
# every average towards its weight at once. `seen` sums the feature over past posts: about half
# of it from a sample of all, and half from the unreported ones that the model suspected.
WEIGHT, LAG, SQUARES, SEEN = range(4)
# The clock: that scale; the rows averaged; the sum of `seen * lag`; how many late reports the
# posts so far are still expected to draw; and how many have come with no posts to balance them.
SCALE, ROWS, LEVEL, _DUE, _BURST = range(5)

_SQUARES_FLOOR = 0.01
_MEMORY_HALF_LIFE_ROWS = 20_000
_AVERAGE_HALF_LIFE_ROWS = 1500
_AVERAGE_SHARE = 0.15  # early on, the half-life is this share of the rows so far
_RARE = 0.003  # the mean value of a feature that is neither rare nor common
_LARGEST_GROWTH = 8.0  # past this weight steps grow no more, so that none can run away
_ROWS_BETWEEN_SWEEPS = 8000
_ONE_ROW_SEEN_IN = 8
# A telling feature is this many times as common in surprising posts as in all. The few that there
# are take steps this many times as long.
_TELLING_RATIO, _TELLING_STRIDE = 3.5, 2.0
_HASTE = 3.0  # and this many times as long again, just after a surge has proved real
_BURST_DAMPING = 16.0

Rows: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int32], Vectors]


class Pace(NamedTuple):
    rate: float
    growth: float
    least_slope: float


def new_clock() -> Floats:
    return np.array([1.0, 0, 0, 0, 0])


@kernel
def _score(rows: Rows, row: int, table: Vectors) -> tuple[float, float]:
    """A row's score under the latest weights, and its lag."""
    starts, columns, values = rows
    total, lag = np.float64(table[-1, WEIGHT]), np.float64(table[-1, LAG])
    for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        column = np.uint32(columns[entry])
        total += table[column, WEIGHT] * values[entry]
        lag += table[column, LAG] * values[entry]
    return total, lag


@kernel
def scores(rows: Rows, table: Vectors, scale: float) -> Floats:
    found = np.empty(len(rows[0]) - 1)
    for row in range(len(found)):
        latest, lag = _score(rows, row, table)
        found[row] = latest - scale * lag
    return found


@kernel
def _move(
    table: Vectors,
    column: int | np.uint32,
    slope: np.float32,
    per_lag: np.float32,
    rate: float,
    growth: float,
) -> np.float32:
    """Step on one weight, and return what that adds to the summed scores of the posts seen."""
    slope = min(max(slope, np.float32(-1e15)), np.float32(1e15))  # its square must fit
    weight, squares = table[column, WEIGHT], table[column, SQUARES] + slope * slope
    grown = np.float32(1) + np.float32(growth) * min(abs(weight), np.float32(_LARGEST_GROWTH))
    change = -np.float32(rate) * grown * slope / np.sqrt(squares + np.float32(_SQUARES_FLOOR))
    table[column, WEIGHT], table[column, SQUARES] = weight + change, squares
    table[column, LAG] += change * per_lag
    return np.float32(change * table[column, SEEN])


@kernel
def update(table: Vectors, gradient: Vectors, scale: float, pace: Pace) -> None:
    per_lag, last = np.float32(1 / scale), len(table) - 1
    for column in range(last + 1):
        if gradient[column]:
            _move(
                table, column, gradient[column], per_lag, pace.rate, pace.growth * (column < last)
            )


@kernel
def _see(rows: Rows, row: int, weight: np.float32, table: Vectors) -> None:
    starts, columns, values = rows
    for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        table[np.uint32(columns[entry]), SEEN] += weight * values[entry]
    table[-1, SEEN] += weight


@kernel
def _step(
    rows: Rows, row: int, slope: np.float32, table: Vectors, clock: Floats, pace: Pace
) -> None:
    """The plain step, which the served weights follow in time."""
    (starts, columns, values), per_lag = rows, np.float32(1 / clock[SCALE])
    moved = _move(table, len(table) - 1, slope, per_lag, pace.rate, 0.0)
    for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        column = np.uint32(columns[entry])
        moved += _move(table, column, slope * values[entry], per_lag, pace.rate, pace.growth)
    clock[LEVEL] += moved * per_lag


@kernel
def _damp(rows: Rows, row: int, slope: np.float32, burst: float, table: Vectors) -> None:
    """Reports in bursts would swing the weights of common features, so shorten their steps."""
    (starts, columns, values), posts = rows, table[-1, SEEN] + 1e-9
    for entry in range(starts[row], starts[row + 1]):
        common = table[columns[entry], SEEN] / posts
        table[columns[entry], SQUARES] += (
            _BURST_DAMPING * burst * abs(slope * values[entry] * common)
        )


@kernel
def _step_alone(
    rows: Rows, row: int, slope: np.float32, per_lag: np.float32, table: Vectors, pace: Pace
) -> None:
    """A step that no other posts will balance: only telling features move, and no mean score."""
    (starts, columns, values), posts = rows, table[-1, SEEN] + 1e-9
    stride, moved = _TELLING_STRIDE if pace.growth else 1.0, 0.0
    for entry in range(starts[row], starts[row + 1]):
        column, own = np.uint32(columns[entry]), slope * values[entry]
        by_chance = abs(values[entry] * table[column, SEEN]) / posts * table[-1, SQUARES]
        telling = 1 - _TELLING_RATIO * by_chance / (table[column, SQUARES] + own**2 + 1e-12)
        rate = pace.rate * stride * max(telling, 0)
        moved += float(_move(table, column, own, per_lag, rate, pace.growth))
    table[-1, SQUARES] += slope**2
    table[-1, WEIGHT] -= moved / posts
    table[-1, LAG] -= moved / posts * per_lag


@kernel
def _settle(outcome: int, table: Vectors, clock: Floats) -> None:
    """End a surge: throw away what it taught, or serve at once what it taught of rare features.

    The latest weights of common features swing too far to be served.
    """
    if outcome == GOES_ON:
        return
    rare, clock[LEVEL] = _RARE * table[-1, SEEN] + 1e-9, 0
    for column in range(len(table)):
        if outcome == IS_REAL:
            table[column, LAG] *= min(abs(table[column, SEEN]) / rare, 1)
        else:
            table[column, WEIGHT] -= clock[SCALE] * table[column, LAG]
            table[column, LAG] = 0
        clock[LEVEL] += table[column, SEEN] * table[column, LAG]


@kernel
def _slope(log_odds: float, before: float, after: float) -> float:
    return float(1 / (1 + np.exp(-log_odds - before)) - 1 / (1 + np.exp(-log_odds - after)))


@kernel
def follow(
    rows: Rows,
    observations: tuple[Floats, ...],
    watch: Watch,
    probes: Rows,
    probe_starts: NDArray[np.int64],
    table: Vectors,
    clock: Floats,
    surge: Floats,
    pace: Pace,
    late: bool,
) -> tuple[Floats, Floats, Bools]:
    """Score and learn each row in turn: new posts, or `late` news, for which no time passes."""
    shifts, before, after, weights = observations
    found, probed = np.empty(len(shifts)), np.empty(probe_starts[-1])
    raided = np.zeros(len(found), np.bool_)
    hasty = Pace(_HASTE * pace.rate, pace.growth, pace.least_slope)
    for row in range(len(found)):
        for probe in range(probe_starts[row], probe_starts[row + 1]):
            latest, lag = _score(probes, probe, table)
            probed[probe] = latest - clock[SCALE] * lag
        latest, lag = _score(rows, row, table)
        found[row] = latest - clock[SCALE] * lag
        lead = clock[SCALE] * (lag - clock[LEVEL] / (table[-1, SEEN] + 1e-9))
        reports, judged = watch.reports[row], watch.judged[row]

        held = surge[IS_ON] > 0
        score = found[row] if held and judged else latest
        slope = _slope(score + shifts[row], before[row], after[row])
        if not late:
            # Twice the usual number, since the newest posts' reports have not been counted yet.
            clock[_DUE] += 2 * watch.late_rate - clock[_DUE] / _MEMORY_HALF_LIFE_ROWS
            clock[_BURST] = max(clock[_BURST] - 2 * watch.late_rate, 0)
            seen = weights[row] * slope if slope > pace.least_slope else 0.0
            if clock[ROWS] % _ONE_ROW_SEEN_IN == 0:
                seen += weights[row] * _ONE_ROW_SEEN_IN * watch.usual / 2
            if seen:
                _see(rows, row, np.float32(seen), table)
                clock[LEVEL] += seen * lag

        # Posts were learned as clean in the expectation of late reports. Those balance them.
        is_due = late and reports > 0 and clock[_DUE] >= 1
        if is_due:
            clock[_DUE] -= 1
            clock[_BURST] += 1
        if abs(slope) > pace.least_slope:
            step = np.float32(slope * weights[row])
            if (late and not is_due) or (held and judged):
                per_lag = np.float32((held and not judged) / clock[SCALE])
                _step_alone(rows, row, step, per_lag, table, pace)
            else:
                if is_due:
                    _damp(rows, row, step, clock[_BURST], table)
                _step(rows, row, step, table, clock, pace)
        if surge[TRUSTED] > 0 and reports > 0:  # a new kind of abuse is served at once
            slope = _slope(found[row] + shifts[row], before[row], after[row])
            _step_alone(rows, row, np.float32(slope * weights[row]), np.float32(0), table, hasty)

        if watch.rate:
            positive = 1 / (1 + np.exp(-watch.slope * found[row] - watch.intercepts[row]))
            ratio = (watch.false_rate + (watch.rate - watch.false_rate) * positive) / watch.usual
            if not late:
                _settle(note_post(surge, ratio, lead, watch.usual * weights[row]), table, clock)
            if reports < 0:
                _settle(note_dismissal(surge), table, clock)
            elif reports > 0 and not judged:
                # Reports on known abuse, or aimed at a group, are foreseen without being new.
                foresight = np.nan if watch.named[row] or positive > 0.5 else lead
                _settle(note_report(surge, ratio, foresight, reports * weights[row]), table, clock)
        raided[row] = surge[IS_ON] > 0
        if not late:
            age(table, clock, 1, raided[row])
    return found, probed, raided


@kernel
def age(table: Vectors, clock: Floats, rows: int, held: bool) -> None:
    """Let the averages catch up unless they are `held`, and now and then forget a little."""
    sweeps = (clock[ROWS] + rows) // _ROWS_BETWEEN_SWEEPS - clock[ROWS] // _ROWS_BETWEEN_SWEEPS
    clock[ROWS] += rows
    if not held:
        clock[SCALE] *= 0.5 ** (rows / min(_AVERAGE_HALF_LIFE_ROWS, _AVERAGE_SHARE * clock[ROWS]))
    if not sweeps and clock[SCALE] > 1e-6:
        return
    kept = np.float32(0.5 ** (sweeps * _ROWS_BETWEEN_SWEEPS / _MEMORY_HALF_LIFE_ROWS))
    for column in range(len(table)):
        for part, factor in ((LAG, np.float32(clock[SCALE])), (SQUARES, kept), (SEEN, kept)):
            value = table[column, part] * factor
            # Left to shrink, these would become subnormal numbers, which are slow.
            table[column, part] = value if abs(value) > 1e-20 else 0
    clock[LEVEL] *= clock[SCALE] * kept
    clock[SCALE] = 1.0
