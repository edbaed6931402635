import io
import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import fopu
from fopu import FopuError, Moderator
from fopu._files.tables import write_table

pytestmark = pytest.mark.filterwarnings("ignore::fopu.FopuWarning")


@pytest.fixture(scope="module")
def learned(forum):
    return Moderator().learn(forum["text"][:2000], forum["reported"][:2000].to_numpy())


@pytest.fixture
def teach(learned, forum, run_cli, in_tmp_path, monkeypatch):
    learned.save("m.fopu")
    write_table("posts.csv", forum[1500:2500])  # half of them are new to the model

    def press(keys, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO(keys))
        return run_cli("teach", "m.fopu", "posts.csv", *arguments).out

    return press


def posts_in(out):
    return [line for line in out.splitlines() if line.startswith("  | ")]


def test_picks_lie_near_the_threshold_and_are_neither_copies_nor_judged(learned, forum):
    texts = [*forum["text"][:2000].to_pylist() * 2, ""]
    model = fopu.Moderator().learn(texts[:2000], forum["reported"][:2000].to_numpy())
    rows = model.pick(texts, 20)
    picked = [texts[row] for row in rows]
    assert len(set(picked)) == 20
    distances = np.abs(model.score(texts) - model.threshold)
    assert distances[rows].mean() < np.quantile(distances, 0.1)
    model.correct(picked, reported=False, verdicts=np.ones(20))
    assert not {"", *picked} & {texts[row] for row in model.pick([*texts[:2000], ""], 2001)}
    assert model.pick([], 5).tolist() == []
    with pytest.raises(FopuError, match="0 or more"):
        model.pick(texts, -1)


def test_verdicts_on_posts_that_it_never_learned_are_no_evidence(teach, learned, forum):
    write_table("posts.csv", forum[2000:3000])
    teach("y" * 40)
    before, after = (each._engine.tally() for each in (learned, fopu.load("m.fopu")))
    assert after.taught.sum() > 30
    assert after.posts.sum(0) / after.posts.sum() == pytest.approx(
        before.posts.sum(0) / before.posts.sum()
    )


def test_each_key_does_its_job(teach):
    out = teach("y?nsuy" + "n" * 10 + "q", "-o", "taught.fopu")
    shown = posts_in(out)
    assert shown[4] == shown[1]  # asked again after the undo
    assert shown.count(shown[2]) == 1  # skipped
    assert "with 12 new verdicts" in out
    assert fopu.load("taught.fopu").summary().verdicts == 12
    assert fopu.load("m.fopu").summary().verdicts == 0


@pytest.mark.parametrize("ending", ["ctrl-c", "killed"])
def test_no_answer_is_lost(teach, ending):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "fopu", "teach", "m.fopu", "posts.csv"]
    process = subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, text=True)

    def await_post(number):
        assert any(line == f"Post {number}\n" for line in process.stdout)
        while pty.tty.tcgetattr(theirs)[3] & pty.tty.ICANON:  # until it waits for a single key
            time.sleep(0.01)

    for number, key in enumerate([b"y", b"n"], 1):
        await_post(number)
        os.write(ours, key)
    await_post(3)
    if ending == "ctrl-c":
        os.write(ours, b"\x03")
    else:
        process.kill()
    process.communicate()
    if ending == "killed":
        assert "Going on with 2 answers" in teach("q")
    assert fopu.load("m.fopu").summary().verdicts == 2
    assert not Path("m.fopu.answers").exists()


def test_a_model_that_knows_nothing_says_so(teach, run_cli):
    Moderator().save("m.fopu")
    assert "is not ready" in run_cli("score", "m.fopu", "posts.csv").err
    assert "is not ready" in run_cli("explain", "m.fopu", "I will kill you").err
    teach("yn" * 10)
    assert "is not ready" not in run_cli("score", "m.fopu", "posts.csv").err
