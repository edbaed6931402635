import pkgutil
import re
from pathlib import Path

import fopu


def test_the_manual_lists_the_public_names_and_no_others():
    manual = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    rows = re.findall(r"^\| (`.+?) \| \w", manual.partition("## Public names")[2], re.M)
    listed = re.findall(r"`(\w+)`", " ".join(rows))
    assert sorted(listed) == sorted([*fopu.__all__, "FairPULoss", "RiverClassifier"])
    for name in listed:
        assert getattr(fopu, name).__name__ == name
        assert getattr(fopu, name).__doc__


def test_nothing_else_is_exported():
    assert all(module.name.startswith("_") for module in pkgutil.iter_modules(fopu.__path__))
    assert dir(fopu) == sorted(fopu.__all__)
