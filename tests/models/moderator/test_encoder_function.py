"""A user's own function as the encoder."""

import pickle

import numpy as np
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

import fopu
from fopu import FopuError, Moderator

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


def bag(texts):
    return 1000 * HashingVectorizer(n_features=512).transform(texts).toarray()


@pytest.mark.parametrize("encoder", [bag, ("words", bag)])
def test_it_learns_from_vectors_in_any_unit(past, f1, encoder):
    model = Moderator(encoder=encoder).learn(past.text[:8000], past.reported[:8000])
    assert f1(model) > 0.6
    assert len(model.score([])) == 0


def test_the_same_function_must_be_given_again(past, tmp_path):
    model, texts = Moderator(encoder=bag).learn(past.text[:500], past.reported[:500]), past.text[:9]
    model.save(path := tmp_path / "model.fopu")
    for again in (fopu.load(path, encoder=bag), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(again.score(texts), model.score(texts))
    with pytest.raises(FopuError, match="encoder=the_function"):
        fopu.load(path)
    with pytest.raises(FopuError, match="other vectors"):
        fopu.load(path, encoder=lambda texts: -bag(texts))
    Moderator().save(path)
    with pytest.raises(FopuError, match="not a function"):
        fopu.load(path, encoder=bag)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda texts: texts, "a dense vector for each"),
        (lambda texts: [[1.0]], "a dense vector for each"),
        (lambda texts: np.full((len(texts), 2), np.nan), "not finite"),
        (lambda texts: np.ones((len(texts), len(texts))), "the same length"),
        ((bag, bag), "starts with 'hashed'"),
    ],
)
def test_a_wrong_answer_is_named(encoder, message):
    with pytest.raises(FopuError, match=message):
        Moderator(encoder=encoder).learn(["one", "two"], [0, 1])
