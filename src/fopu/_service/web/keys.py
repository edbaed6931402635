"""Who may do what."""

import hashlib
import hmac
import ipaddress
import secrets
from collections.abc import Mapping
from enum import Flag, auto
from pathlib import Path
from typing import NamedTuple

from fopu._base.atomic import atomic_path
from fopu._base.errors import FopuError

KEY_FILE = "admin.key"
MODERATORS_PREFIX = "fopu-m-"
_SHORTEST_ON_A_NETWORK = 16


class Right(Flag):
    NONE = 0
    SCORE = auto()
    EVENTS = auto()
    ADMIN = auto()
    REVIEW = auto()
    ALL = SCORE | EVENTS | ADMIN | REVIEW


class Caller(NamedTuple):
    name: str  # for the action log
    rights: Right
    has_key: bool = True


_STRANGER = Caller("", Right.NONE, has_key=False)
_NEIGHBOUR = Caller("(no key)", Right.SCORE | Right.EVENTS, has_key=False)

VARIABLES = {
    "FOPU_API_KEY": Right.ALL,
    "FOPU_SCORE_KEY": Right.SCORE,
    "FOPU_EVENTS_KEY": Right.EVENTS,
    "FOPU_ADMIN_KEY": Right.ADMIN | Right.REVIEW,
}


class Keys:
    """With no key set, one is made, and programs on this machine score and send events without."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._grants = [
            (key.encode(errors="surrogateescape"), rights)
            for variable, rights in VARIABLES.items()
            if (key := environment.get(variable, "").strip())
        ]
        self.are_set = bool(self._grants)

    def make(self, folder: Path) -> str:
        """A key for everything, which is kept in `folder` for the next start."""
        path = folder / KEY_FILE
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            if not (key := path.read_bytes().strip()):
                key = secrets.token_hex(24).encode()
                with atomic_path(path) as scratch:  # it takes the mode of the file that it replaces
                    scratch.write_bytes(key + b"\n")
        except OSError as error:
            raise FopuError(
                f"Cannot keep a key in {path}: {error.strerror}. Set FOPU_API_KEY instead."
            ) from None
        self._grants = [(key, Right.ALL)]
        return key.decode(errors="replace")

    def caller(
        self, offered: bytes, moderators: Mapping[str, tuple[str, bool]], *, is_local: bool
    ) -> Caller:
        """`moderators` has a name, and whether it is an admin's, for each key's digest."""
        if offered.startswith(MODERATORS_PREFIX.encode()):
            name, admin = moderators.get(digest(offered), ("", False))
            rights = Right.REVIEW | Right.ADMIN if admin else Right.REVIEW
            return Caller(name, rights) if name else _STRANGER
        granted = Right.NONE
        for key, rights in self._grants:
            if hmac.compare_digest(key, offered):
                granted |= rights
        if granted:
            return Caller("(shared key)", granted)
        return _NEIGHBOUR if is_local and not self.are_set else _STRANGER

    def check_fit_for(self, host: str) -> None:
        if is_loopback(host):
            return
        if not self.are_set or min(len(key) for key, _ in self._grants) < _SHORTEST_ON_A_NETWORK:
            raise FopuError(
                f"Listening on {host} opens the service to a network, which needs a key of "
                f"at least {_SHORTEST_ON_A_NETWORK} characters. Set one: "
                "export FOPU_API_KEY=$(openssl rand -hex 24)"
            )


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()  # the keys are random, so a slow hash would add nothing


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
