import os
import pty
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fopu import FopuError
from fopu._base.atomic import atomic_path


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "model.fopu"
    path.write_text("old")
    path.chmod(0o600)
    with atomic_path(path) as scratch:
        scratch.write_text("new")
        assert path.read_text() == "old"
    assert [each.read_text() for each in tmp_path.iterdir()] == ["new"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_link_is_written_through(tmp_path):
    link = tmp_path / "latest"
    link.symlink_to("first")
    with atomic_path(link) as scratch:
        scratch.write_text("new")
    assert link.is_symlink()
    assert (tmp_path / "first").read_text() == "new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_text)
        with atomic_path(pipe) as scratch:
            scratch.write_text("new")
    assert received.result() == "new"
    assert pipe.is_fifo()


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(FopuError, match="it is a folder"), atomic_path(tmp_path):
        pass


def test_the_next_save_clears_what_a_killed_one_left_but_not_a_running_one(tmp_path):
    script = """
import os, signal
from fopu._base.atomic import atomic_path
with atomic_path("killed.csv") as outer, atomic_path(outer) as inner:
    inner.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert list(tmp_path.iterdir())
    (tmp_path / ".fopu-notes").touch()
    with atomic_path(tmp_path / "slow") as running:
        running.write_text("whole")
        with atomic_path(tmp_path / "quick"):
            pass
    assert sorted(each.name for each in tmp_path.iterdir()) == [".fopu-notes", "quick", "slow"]
    assert (tmp_path / "slow").read_text() == "whole"


@pytest.mark.parametrize("is_standard_output", [True, False])
def test_a_terminal_gets_no_control_codes(monkeypatch, is_standard_output):
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "w") as stream:
        monkeypatch.setattr("sys.stdout", stream)
        with atomic_path("-" if is_standard_output else os.ttyname(terminal)) as scratch:
            scratch.write_bytes("é\x1b[2J\x9b\r".encode())
        assert shown.read(100).decode() == r"é\x1b[2J\x9b\r"
