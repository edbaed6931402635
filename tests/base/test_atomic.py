import os
import stat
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
