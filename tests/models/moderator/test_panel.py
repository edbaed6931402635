"""The head and the stand-in, on simulated readings and on a tiny Transformer."""

import re

import numpy as np
import pytest

import fopu
from fopu import Moderator
from fopu._models.panel.head import Evidence, Head, Inputs
from fopu._models.panel.panel import Panel
from fopu._models.panel.stand_in import StandIn

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")
RUDE = "idiot|stupid|moron|clown"


def readings(posts, seed):
    """A base that knows nothing, beside vectors whose first entry tells."""
    rng = np.random.default_rng(seed)
    labels, vectors = rng.random(posts) < 0.2, rng.normal(size=(posts, 20)).astype(np.float32)
    vectors[:, 0] += 4 * labels
    return Inputs(rng.normal(-3, 1, (posts, 1)), vectors), labels


def taught(inputs, said, *, judged):
    head, ones = Head([20]), np.ones(len(said))
    head.observe(inputs)
    ratios, reports = np.where(said, 40, -40), said.sum() * (not judged)
    head.learn(inputs, Evidence(0 * ones, ratios, ones, ones == judged, reports))
    return head


def test_the_head_learns_what_its_base_misses_from_sixty_verdicts():
    head, (inputs, labels) = taught(*readings(60, 0), judged=True), readings(1000, 1)
    assert np.mean((head.log_odds(inputs) > 0) == labels) > 0.9


def test_where_nobody_reports_the_head_says_what_its_base_does():
    inputs, labels = readings(100, 0)
    head = taught(inputs, labels & False, judged=False)
    np.testing.assert_array_equal(head.log_odds(inputs), inputs.odds[:, 0])


@pytest.mark.parametrize(("noise", "most_asked"), [(0.3, 0.3), (30, 1)])
def test_the_stand_in_passes_on_nearly_all_flags_however_well_it_guesses(noise, most_asked):
    rng, stand_in = np.random.default_rng(0), StandIn(8, 2)
    for _ in range(20):
        gists = rng.normal(size=(500, 8)).astype(np.float32)
        leads = np.tile(3 * gists[:, :1] - 5 + rng.normal(0, noise, (500, 1)), 2)
        asked = stand_in.in_doubt(guesses := stand_in.guess(gists))
        stand_in.check(guesses, leads, np.ones(500))
        stand_in.learn(gists, leads.astype(np.float32))
    assert asked[leads[:, 0] > 0].mean() > 0.93
    assert asked.mean() <= most_asked


def test_a_transformer_reads_ever_fewer_posts_and_keeps_its_flags(
    write_transformer, past, future, tmp_path, monkeypatch
):
    read = []

    def reading(_, strings):
        read.extend(strings)
        odds = [[5 if re.search(RUDE, text) else -6] for text, _ in strings]
        return np.pad(np.float32(odds), [(0, 0), (0, 256)])

    monkeypatch.setattr(Panel, "_read", reading)
    folder = write_transformer(tmp_path / "base", ["normal", "toxic"], dim=256)
    Moderator(base=folder).learn(past.text[:3000], np.zeros(3000)).save(tmp_path / "m.fopu")
    read.clear()
    texts = future.text[:2000]
    flagged = fopu.load(tmp_path / "m.fopu").flag(texts)
    assert len(read) < len(texts) / 2
    assert flagged[texts.str.contains(RUDE)].mean() > 0.95


def test_verdicts_that_the_head_has_taken_in_do_not_move_the_scores_again(
    write_transformer, past, future, tmp_path
):
    model, posts = Moderator(base=write_transformer(tmp_path / "base", ["ok", "toxic"])), past[:300]
    model.learn(posts.text, np.zeros(300))
    picked = posts.iloc[model.pick(posts.text, 40)]
    model.correct(picked.text, verdicts=picked.label)
    model.save(tmp_path / "m.fopu")
    for each in (model, fopu.load(tmp_path / "m.fopu").learn(posts.text[:1], [0])):
        assert each._engine.decision.blend.first.tolist() == [0, 0, 1]
        assert each.threshold == pytest.approx(0.2)  # a third, on a scale that is twice too sure
    assert model.score(future.text[:200]).mean() < 0.4  # where the base gives a half
