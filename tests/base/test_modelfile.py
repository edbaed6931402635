import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fopu import FopuError
from fopu._base import modelfile

STATE = {"kind": "test", "parts": [{"weights": np.arange(6.0).reshape(2, 3)}, None], "rate": 0.5}
CONTENT = modelfile.dumps(STATE)

leaves = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | arrays(
        st.sampled_from(["?", "u1", "i4", "u8", "f4", ">f8"]), array_shapes(min_dims=0, min_side=0)
    )
)
keys = st.text(max_size=3)
trees = st.recursive(
    leaves, lambda tree: st.lists(tree) | st.dictionaries(keys, tree), max_leaves=8
)


def with_header(edit):
    length = int.from_bytes(CONTENT[:8], "little")
    header = json.loads(CONTENT[8 : 8 + length])
    edit(header)
    encoded = json.dumps(header, separators=(",", ":")).encode()
    return len(encoded).to_bytes(8, "little") + encoded + CONTENT[8 + length :]


def with_record(record):
    return with_header(lambda header: header["__metadata__"].update(fopu=record))


@given(st.dictionaries(keys, trees, max_size=3))
def test_any_state_comes_back_and_saves_to_the_same_bytes(state):
    content = modelfile.dumps(state)
    np.testing.assert_equal(modelfile.loads(content), state)
    assert modelfile.dumps(modelfile.loads(content)) == content


def test_a_model_file_is_a_safetensors_file_whose_arrays_load_writable(tmp_path):
    modelfile.save(tmp_path / "model.fopu", STATE)
    assert list(safetensors.numpy.load_file(tmp_path / "model.fopu")) == ['["parts", 0, "weights"]']
    assert modelfile.load(tmp_path / "model.fopu")["parts"][0]["weights"].flags.writeable


def test_every_truncation_is_refused():
    for length in range(9, len(CONTENT)):
        with pytest.raises(FopuError, match="truncated or damaged"):
            modelfile.loads(CONTENT[:length])


@given(st.integers(0, len(CONTENT) - 1), st.integers(0, 255))
def test_a_changed_byte_never_gives_another_model(at, byte):
    try:
        loaded = modelfile.loads(CONTENT[:at] + bytes([byte]) + CONTENT[at + 1 :])
    except FopuError:
        return
    np.testing.assert_equal(loaded, STATE)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"text,reported\nhello,1\n",
        pickle.dumps(STATE),
        safetensors.numpy.save({"a": np.ones(1)}),
    ],
    ids=["empty", "table", "pickle", "other safetensors"],
)
def test_a_foreign_file_is_refused(content):
    with pytest.raises(FopuError, match="not a fopu model file"):
        modelfile.loads(content)


def test_a_newer_file_says_to_upgrade():
    with pytest.raises(FopuError, match=r"newer fopu.*Upgrade"):
        modelfile.loads(with_record(json.dumps({"format": modelfile.FORMAT_VERSION + 1})))


def test_a_file_that_claims_a_huge_array_is_refused():
    huge = {"dtype": "F64", "shape": [1 << 40], "data_offsets": [0, 8 << 40]}
    with pytest.raises(FopuError, match="damaged"):
        modelfile.loads(
            with_header(lambda header: header.update({'["parts", 0, "weights"]': huge}))
        )


def test_deep_nesting_is_refused():
    deep = {}
    for _ in range(modelfile.MAX_DEPTH):
        deep = {"in": deep}
    for content in (modelfile.dumps(deep), with_record("[" * 100_000)):
        with pytest.raises(FopuError, match="damaged"):
            modelfile.loads(content)


def test_an_integer_too_large_for_arithmetic_is_refused():
    with pytest.raises(FopuError, match="damaged"):
        modelfile.loads(modelfile.dumps({"rate": 10**400}))


def test_a_key_that_would_not_come_back_is_a_programming_error():
    with pytest.raises(TypeError, match="must be strings"):
        modelfile.dumps({"heads": {0: 1.0}})


@pytest.mark.parametrize("kind", ["?", "u2", "f4", "f8"])
def test_zeros_take_a_bit_each_and_come_back(kind):
    table = np.zeros((30_001, 3), kind)
    table[::100, 1] = np.arange(301)
    table[1, 0] = -0.0
    content = modelfile.dumps({"table": table})
    assert len(content) < table.size / 8 + 4000
    loaded = modelfile.loads(content)["table"]
    assert (loaded.shape, loaded.tobytes()) == (table.shape, table.tobytes())


def test_zeros_cannot_unfold_beyond_the_limit(monkeypatch):
    content = modelfile.dumps({"table": np.zeros(100_000)})
    monkeypatch.setattr(modelfile, "MAX_FILE_BYTES", 500_000)
    with pytest.raises(FopuError, match="damaged"):
        modelfile.loads(content)
