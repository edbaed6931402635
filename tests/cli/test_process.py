"""The command as a process: what it loads, and how it ends."""

import os
import resource
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest

from fopu._cli.printing import progress_bar

pytestmark = pytest.mark.usefixtures("in_tmp_path")

FOPU = [sys.executable, "-m", "fopu"]


@pytest.fixture(autouse=True)
def posts(in_tmp_path):
    Path("posts.csv").write_text("text,reported\n" + "hello,0\nidiot,1\n" * 500)


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "fopu", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_version_and_usage(run_cli):
    assert run_cli("--version").out == f"fopu {version('fopu')}\n"
    assert "Missing" in run_cli("train", expect=2).err


def test_help_loads_nothing_slow():
    assert not imported_by("--help") & {"numpy", "pyarrow", "rich", "fastapi"}


def test_training_and_scoring_load_only_what_they_need():
    slow = {"sklearn", "fsspec", "openpyxl", "torch", "distributed", "pandas.core"}
    assert not imported_by("train", "posts.csv", "-o", "model.fopu") & slow
    assert not imported_by("score", "model.fopu", "posts.csv") & slow


def test_a_log_gets_a_line_a_minute(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: seconds)
    monkeypatch.setattr("fopu._cli.printing.time", clock)
    seconds = 0
    with progress_bar("Learning", 1000) as advance:
        while (seconds := seconds + 30) <= 150:
            advance(100)
    assert capsys.readouterr().err.splitlines() == [
        "Learning: 200 rows of 1,000, about 4 min left.",
        "Learning: 400 rows of 1,000, about 3 min left.",
    ]


def test_a_closed_pipe_ends_it_quietly(forum_model):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [*FOPU, "score", forum_model, "posts.csv"]
    done = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (1, "")


def test_a_write_that_fails_is_one_line_and_leaves_no_file(forum_model):
    done = subprocess.run(
        [*FOPU, "train", "posts.csv", "--resume", forum_model, "-o", "model.fopu"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (2, "Error: File too large\n")
    assert [each.name for each in Path().iterdir()] == ["posts.csv"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_neither_traceback_nor_file(tmp_path, number):
    with subprocess.Popen(
        [*FOPU, "train", "-", "-o", "model.fopu"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        # A background job inherits a Ctrl-C that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"a" * (1 << 20))  # More than a pipe holds, so the command is reading.
        process.send_signal(number)
        _, said = process.communicate()
    assert (process.returncode, said.strip()) == (128 + number, b"")
    assert [each.name for each in tmp_path.iterdir()] == ["posts.csv"]


@pytest.mark.parametrize(
    "interrupted",
    [
        "ctypes.CFUNCTYPE(None)(interrupt)()",
        "type('Module', (), {'__del__': lambda self: interrupt()})()",
        "try: interrupt()\n    finally: raise RuntimeError('no compiled object yet')",
    ],
    ids=["callback", "destructor", "another error"],
)
def test_ctrl_c_ends_it_quietly_wherever_it_lands_in_the_compiler(interrupted):
    script = f"""
import ctypes, signal, time
from fopu._cli.app import app, main

def interrupt():
    signal.raise_signal(signal.SIGINT)

@app.command()
def compiling():
    {interrupted}
    for _ in range(2000):
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)
raise SystemExit(main())
"""
    done = subprocess.run([sys.executable, "-c", script, "compiling"], capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (130, b"")
