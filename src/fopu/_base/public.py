"""The mark of a public name."""

from typing import TypeVar

_Named = TypeVar("_Named")


def public(named: _Named) -> _Named:
    """Make pickles refer to it as `fopu.Name`, which stays valid wherever its module moves."""
    named.__module__ = "fopu"
    return named
