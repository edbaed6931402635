import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# The same examples on every run. `--hypothesis-profile long` searches further, and at random.
settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile("quick")


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def need():
    """`need(condition, reason)` skips the test, except in CI, where nothing may be missing."""

    def check(condition, reason):
        if not condition:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def shared_data(need):
    need(SHARED_DATA.is_dir(), "needs the public data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def chromium(need):
    """The path of the browser."""
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    need(found, "needs chromium on the PATH")
    return found


@pytest.fixture
def run_cli(capsys):
    """Run `fopu` in this process. The test fails unless the exit status is `expect`."""
    from fopu._cli.app import main

    def run(*arguments, expect=0):
        capsys.readouterr()
        outcome = Outcome(main([str(each) for each in arguments]), *capsys.readouterr())
        assert expect is None or outcome.code == expect, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def forum():
    """Synthetic posts: text, reported, label and date."""
    from fopu._cli.demo.stream import synthetic_stream

    return synthetic_stream(4500, seed=1)


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def from_the_hub(need):
    """`from_the_hub(**settings)` makes a model on a real base or on guidelines."""
    from fopu import FopuError, Moderator

    def make(**settings):
        try:
            return Moderator(**settings)
        except FopuError as error:
            need("could not be loaded" not in str(error), f"needs the Hugging Face Hub: {error}")
            raise

    return make


@pytest.fixture(scope="session")
def write_transformer(forum):
    """`write_transformer(folder, labels)` saves a tiny random model of the forum's words."""
    import torch
    import transformers

    words = {
        word for text in forum["text"].to_pylist() for word in re.findall(r"\w+", text.lower())
    }
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]

    def write(folder, labels=(), seed=0, dim=16, **settings):
        torch.manual_seed(seed)
        if labels:
            settings["id2label"] = dict(enumerate(labels))
        config = transformers.DistilBertConfig(
            vocab_size=len(vocabulary), dim=dim, n_layers=1, n_heads=2, hidden_dim=16, **settings
        )
        kind = "DistilBertForSequenceClassification" if labels else "DistilBertModel"
        getattr(transformers, kind)(config).save_pretrained(folder)
        tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(vocabulary)})
        tokenizer.save_pretrained(folder)
        return folder

    return write
