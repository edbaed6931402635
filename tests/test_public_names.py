import pkgutil
from pathlib import Path

import fopu


def test_every_public_name_exists_and_is_in_the_manual():
    manual = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    for name in [*fopu.__all__, "FairPULoss", "RiverClassifier"]:
        assert getattr(fopu, name).__name__ == name
        assert f"{name}`" in manual


def test_nothing_else_is_exported():
    assert all(module.name.startswith("_") for module in pkgutil.iter_modules(fopu.__path__))
    assert dir(fopu) == sorted(fopu.__all__)
