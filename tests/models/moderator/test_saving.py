import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fopu
from fopu import Fairness, FlagBudget, Lexicon, Linear, Moderator

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"encoder": "words", "identity_blind": True, "threshold": FlagBudget(0.1)},
        {"risk": "nnpu", "prior": 0.1, "fairness": Fairness(term=0.01, penalty=0.1)},
        {"learner": Linear("ogd"), "round_size": 400, "lexicon": Lexicon({"pets": ["cat*"]})},
    ],
)
def test_saving_midway_equals_an_unbroken_run(past, future, tmp_path, settings):
    def learn(model, rows):
        return model.learn(rows.text, rows.reported, groups=rows.index % 3)

    unbroken = learn(Moderator(**settings), past[:6000])
    learn(Moderator(**settings), past[:2400]).save(tmp_path / "half.fopu")
    resumed = learn(fopu.load(tmp_path / "half.fopu"), past[2400:6000])
    assert resumed.summary() == unbroken.summary()
    for model in (resumed, unbroken):
        model.correct(past.text[:50])
    assert resumed.assess(future.text).score.tolist() == unbroken.assess(future.text).score.tolist()


@given(st.lists(st.text() | st.sampled_from(["Hi. You gay idiot! Bye.", "black cat"]), max_size=6))
def test_a_text_scores_the_same_alone_and_in_a_batch(model, texts):
    assert model.score(texts).tolist() == [model.score(text) for text in texts]


def test_a_model_file_holds_no_text(tmp_path):
    Moderator().learn(["a very private remark"], [True]).save(path := tmp_path / "model.fopu")
    assert b"private" not in path.read_bytes()


@pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
@pytest.mark.parametrize("name", sorted(each.stem for each in FORMATS.glob("*.json")))
def test_every_released_format_opens_scores_the_same_and_learns_on(name, tmp_path):
    """Each was trained on synthetic rows by the first release of its format. Never rewrite one."""
    path = tmp_path / "old.fopu"
    path.write_bytes(gzip.decompress((FORMATS / f"{name}.fopu.gz").read_bytes()))
    inputs, expected = json.loads((FORMATS / f"{name}.json").read_text("utf-8")).values()
    model, said = fopu.load(path), np.arange(len(inputs)) % 2
    rows = model.summary().rows
    if isinstance(model, Moderator):
        assert model.score(inputs) == pytest.approx(expected, rel=1e-4)
        model.learn(inputs, ids=range(len(inputs)), reports={"post_id": np.flatnonzero(said)})
    else:
        assert model.predict_proba(inputs)[:, 1] == pytest.approx(expected, rel=1e-4)
        model.partial_fit(inputs, said)
    assert model.summary().rows == rows + len(inputs)
