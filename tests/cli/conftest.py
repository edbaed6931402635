import pytest

import fopu


@pytest.fixture(scope="session")
def forum_model(forum, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.fopu"
    fopu.Moderator().learn(forum["text"], forum["reported"].to_numpy()).save(path)
    return path
