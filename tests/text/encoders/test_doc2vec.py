import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from fopu._base import modelfile
from fopu._base.errors import FopuError
from fopu._text.encoders.doc2vec import Doc2Vec, tokenize


def two_topics(rows=300):
    rng = np.random.default_rng(0)
    topics = [[f"{stem}{number}" for number in range(200)] for stem in ("fruit", "tool")]
    return pa.array([" ".join(rng.choice(topics[row % 2], 30)) for row in range(rows)])


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setenv("FOPU_CACHE", "off")


@pytest.fixture(scope="module")
def fitted():
    encoder = Doc2Vec(width=8, epochs=30)
    encoder.fit(two_topics())
    return encoder


def test_texts_on_one_topic_get_similar_vectors(fitted):
    vectors = fitted.encode(two_topics(400)[300:])
    direction = vectors[0:20:2].mean(axis=0) - vectors[1:20:2].mean(axis=0)
    along = (vectors - vectors.mean(axis=0))[20:] @ direction
    assert ((along > 0) == (np.arange(80) % 2 == 0)).mean() > 0.9


def test_a_vector_depends_on_its_text_alone_and_survives_saving(fitted):
    texts = two_topics(6)
    loaded = Doc2Vec.restore(modelfile.loads(modelfile.dumps(fitted.state())))
    np.testing.assert_array_equal(loaded.encode(texts[::-1])[::-1], fitted.encode(texts))
    np.testing.assert_array_equal(loaded.encode(texts[4:5]), fitted.encode(texts)[4:5])


def test_another_process_fits_and_infers_the_same_vectors(fitted):
    script = (
        "import sys, pyarrow; from fopu._text.encoders.doc2vec import Doc2Vec;"
        "texts = pyarrow.array(sys.stdin.read().splitlines()); encoder = Doc2Vec(8, epochs=30);"
        "encoder.fit(texts); sys.stdout.buffer.write(encoder.encode(texts[:5]).tobytes())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        input="\n".join(two_topics().to_pylist()).encode(),
        env=os.environ | {"PYTHONHASHSEED": "12345"},
    )
    assert printed == fitted.encode(two_topics(5)).tobytes()


def test_a_text_with_no_known_word_is_the_origin(fitted):
    assert not fitted.encode(pa.array(["", None, "unheard of"])).any()


def test_tokens_are_spacys_in_lower_case():
    assert tokenize("Don't  go\nto the U.K.!") == ["do", "n't", "go", "to", "the", "u.k", ".", "!"]


@pytest.mark.parametrize("texts", [[], ["each word once"]])
def test_too_little_text_is_refused(texts):
    with pytest.raises(FopuError, match="more text"):
        Doc2Vec().fit(pa.array(texts, pa.string()))


def test_a_vocabulary_that_outruns_its_vectors_is_refused(fitted):
    state = fitted.state()
    state["words"]["outputs"] = state["words"]["outputs"][:2]
    with pytest.raises(FopuError, match="does not match"):
        Doc2Vec.restore(state)
