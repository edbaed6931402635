"""A file with a right checksum may still hold nonsense: it must be refused, or else be usable."""

import copy
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fopu
from fopu._base import modelfile

REMOVED = object()
VALUES = [REMOVED, None, True, -1, 0, 7, 10**12, 10**400, 0.5, 1e308, float("nan"), "x", [], {}]
VALUES += [[1], {"x": 1}, np.zeros(3)]
ARRAY_EDITS = {
    "shorter": lambda array: np.atleast_1d(array)[:-1],
    "narrower": lambda array: np.atleast_1d(array)[..., :1],
    "longer": lambda array: np.concatenate([np.atleast_1d(array)] * 2),
    "flat": lambda array: array.reshape(-1),
    "nested": lambda array: array[None],
    "bytes": lambda array: np.ones(array.shape, np.int8),
    "halves": lambda array: np.ones(array.shape, np.float16),
    "negative": lambda array: np.full(array.shape, -1).astype(array.dtype),
    "huge": lambda array: np.full(array.shape, 2**31 - 1).astype(array.dtype),
    "not a number": lambda array: np.full(array.shape, np.nan),
}


@pytest.fixture(scope="module")
def saved(forum):
    model = fopu.Moderator(lexicon=fopu.Lexicon({"faith": ["muslim"]}))
    model.learn(forum["text"], forum["reported"].to_numpy())
    return modelfile.loads(modelfile.dumps(model._state()))


def places(node, path=()):
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node[:2]):
            yield (*path, key)
            yield from places(child, (*path, key))


def altered(state, path, change):
    parent = state = copy.copy(state)
    for key in path[:-1]:
        parent[key] = parent = copy.copy(parent[key])
    if change is REMOVED:
        del parent[path[-1]]
    elif callable(change):
        old = parent[path[-1]]
        parent[path[-1]] = change(old) if isinstance(old, np.ndarray) else old
    else:
        parent[path[-1]] = change
    return state


def check_is_refused_or_usable(path):
    texts = ["thanks, my muslim friend", "you idiot"]
    with suppress(fopu.FopuError):
        model = fopu.load(path)
        scores = model.score(texts)
        assert ((scores >= 0) & (scores <= 1)).all()
        model.learn(texts, [0, 1]).summary()
        model.correct(texts)
        model.save(path)


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning", "ignore::RuntimeWarning")
@given(st.data())
def test_one_altered_value(saved, tmp_path, data):
    path = data.draw(st.sampled_from(list(places(saved))))
    change = data.draw(st.sampled_from([*VALUES, *ARRAY_EDITS.values()]))
    modelfile.save(tmp_path / "model.fopu", altered(saved, path, change))
    check_is_refused_or_usable(tmp_path / "model.fopu")
