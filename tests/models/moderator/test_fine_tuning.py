import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fopu
from fopu import FopuError, Moderator
from fopu._base import modelfile
from fopu._core.learners.base import Observations
from fopu._core.window.records import Records
from fopu._files.jobs import checkpoint
from fopu._models.fine_tuning import Tuner

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


@pytest.fixture(scope="module")
def encoder(write_transformer, tmp_path_factory):
    return write_transformer(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def tuned(encoder, past):
    return Moderator(fine_tune=encoder).learn(past.text[:3000], past.reported[:3000])


def test_minilm_learns_a_meaning_from_reports_alone(need):
    try:
        learner = Tuner.start("minilm")
    except FopuError as error:
        need(False, f"needs the Hugging Face Hub: {error}")
    texts = ["you idiot", "what a moron", "stupid fool", "many thanks", "good work", "see you"] * 32
    reported, ones = (np.arange(192) % 12 < 3), np.ones(192)  # half of the insults
    ratios = Records.of(192, reported).log_ratios(0.5 * ones, 0.001 * ones)
    for _ in range(2):
        learner.learn(texts, Observations(0 * ones, 0 * ones, ratios, ones, 0.5), 0)
    insult, thanks = learner.scores(["dumb imbecile", "much appreciated"])
    assert insult > 0 > thanks


def test_a_transformer_that_knows_nothing_does_no_harm(tuned, past, f1):
    assert f1(tuned) > f1(Moderator().learn(past.text[:3000], past.reported[:3000])) - 0.02


def test_it_reads_only_the_posts_in_doubt(tuned, future):
    rows = future[:3000]
    asked = ~np.isnan(tuned._categories.opinions.consulted(tuned._reader.read(rows.text)).tuned)
    assert asked.mean() < 0.6
    assert asked[rows.label].mean() > 0.88


def test_no_post_is_learned_before_it_is_scored(encoder, past, monkeypatch):
    calls = []
    for name in ("scores", "learn"):

        def noting(self, texts, *rest, name=name, method=getattr(Tuner, name)):  # noqa: B008
            calls.append((name, texts))
            return method(self, texts, *rest)

        monkeypatch.setattr(Tuner, name, noting)
    Moderator(fine_tune=encoder).learn(past.text[:200], past.reported[:200])
    assert [name for name, _ in calls] == ["scores", "learn"] * (len(calls) // 2)
    assert [texts for _, texts in calls[::2]] == [texts for _, texts in calls[1::2]]
    assert sum(len(texts) for _, texts in calls[::2]) == 200


def test_a_score_does_not_depend_on_its_batch(tuned, future):
    texts = [*future.text[:20], "", "idiot " * 5000]
    np.testing.assert_allclose(tuned.score(texts), [*map(tuned.score, texts)], atol=1e-4)


def test_the_file_holds_the_whole_transformer_and_learns_on(encoder, past, tmp_path):
    folder, texts = shutil.copytree(encoder, tmp_path / "encoder"), past.text[:200]
    model = Moderator(fine_tune=folder).learn(past.text[:1000], past.reported[:1000])
    model.save(tmp_path / "m.fopu")
    shutil.rmtree(folder)
    loaded = fopu.load(tmp_path / "m.fopu")
    np.testing.assert_array_equal(loaded.score(texts), model.score(texts))
    before = loaded._categories.opinions.tuner.scores(["you idiot"])
    loaded.learn(past.text[1000:1300], past.reported[1000:1300])
    assert loaded._categories.opinions.tuner.scores(["you idiot"]) != before


@pytest.mark.parametrize(
    "change", [{"n_layers": 10**9}, {"dim": 1 << 20}, {"model_type": "unheard-of"}]
)
def test_a_transformer_unlike_its_weights_is_refused(tuned, tmp_path, change):
    state = tuned._state()
    state["categories"]["tuner"]["network"]["config"] |= change
    modelfile.save(tmp_path / "m.fopu", state)
    with pytest.raises(FopuError, match="damaged"):
        fopu.load(tmp_path / "m.fopu")


def test_settings_that_fetch_code_are_dropped_on_loading(tuned, tmp_path):
    state, fetching = tuned._state(), "someone/kernel"
    state["categories"]["tuner"]["network"]["config"] |= {
        "auto_map": {"AutoModel": f"{fetching}--own.Model"},
        "attn_implementation": fetching,
        "_attn_implementation": fetching,
    }
    modelfile.save(tmp_path / "m.fopu", state)
    assert fopu.load(tmp_path / "m.fopu").score("you idiot") == tuned.score("you idiot")


def test_the_command_goes_on_after_a_stop(encoder, past, run_cli, in_tmp_path, monkeypatch):
    past[:2500][["text", "reported"]].to_csv("posts.csv", index=False)
    command = "train", "posts.csv", "--fine-tune", encoder, "-o", "m.fopu"
    keep = checkpoint.Checkpoint.keep

    def stopping(self, model, rows):
        keep(self, model, rows)
        if rows == 2000:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "_SECONDS_BETWEEN_SAVES", 0)
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint.Checkpoint, "keep", stopping)
        run_cli(*command, expect=130)
    assert not Path("m.fopu").exists()
    assert checkpoint.Checkpoint(Path("m.fopu"), "another job", []).resumed() is None
    assert "Going on after row 2,000" in run_cli(*command).err
    assert json.loads(run_cli("inspect", "m.fopu", "--json").out)["rows"] == 2500
    assert not Path("m.fopu.partial").exists()


def test_the_papers_risks_cannot_be_fine_tuned(encoder):
    with pytest.raises(FopuError, match="default learner"):
        Moderator(fine_tune=encoder, risk="nnpu")
