import os
import subprocess
import sys

import numpy as np
import pytest

from fopu import FopuWarning, Moderator
from fopu._text.encoders import Sentences
from fopu._text.encoders.cache import VectorCache


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FOPU_CACHE", str(tmp_path / "cache"))


def lengths(texts):
    return np.array([[len(text), 1] for text in texts], np.float32)


def test_each_text_is_computed_once():
    asked = []

    def compute(texts):
        asked.extend(texts)
        return lengths(texts)

    for texts in (["bb", "a", "bb"], ["ccc", "a"]):
        assert VectorCache("test", 2).vectors(texts, compute).tolist() == lengths(texts).tolist()
    assert asked == ["a", "bb", "ccc"]


def test_two_processes_fill_it_at_once():
    script = (
        "import numpy as np; from fopu._text.encoders.cache import VectorCache\n"
        "for n in range(40): VectorCache('test', 2).vectors("
        "['x' * (40 * i + n) for i in range(20)], lambda ts: np.array([[len(t), 1] for t in ts]))"
    )
    processes = [subprocess.Popen([sys.executable, "-Werror", "-c", script]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    texts = ["x" * size for size in range(800)]
    assert VectorCache("test", 2).vectors(texts, pytest.fail).tolist() == lengths(texts).tolist()


def test_an_unusable_folder_only_warns(tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    with pytest.warns(FopuWarning, match="not cached"):
        assert VectorCache("test", 2).vectors(["a"], lengths).tolist() == [[1, 1]]


def test_minilm_knows_meaning_and_ignores_the_batch(monkeypatch):
    monkeypatch.setenv("FOPU_CACHE", "off")
    texts = ["you are an idiot", "what a stupid fool", "the train leaves at noon", ""]
    vectors = Sentences("minilm").encode(texts)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    assert Sentences("minilm").encode(texts[:1]).tolist() == vectors[:1].tolist()
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("encoder", ["minilm", "hashed+minilm"])
def test_a_blind_model_is_blind_through_minilm_too(encoder, forum):
    model = Moderator(encoder=encoder, identity_blind=True)
    model.learn(forum["text"][:50], forum["reported"][:50])
    gay, muslim, other = model.assess(["I am gay.", "I am Muslim.", "I am an idiot."]).score
    assert gay == muslim != other


@pytest.mark.parametrize(("fairness", "alike"), [("eod", True), ("none", False)])
def test_a_fair_model_leaves_identity_terms_to_the_hashed_words(fairness, alike):
    reader = Moderator(encoder="hashed+minilm", fairness=fairness)._reader
    rows = reader.read(["a gay man", "a Muslim man"]).features
    first, second = (rows.values[stop - Sentences.width : stop] for stop in rows.starts[1:])
    assert (first == second).all() == alike
