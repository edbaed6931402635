"""Who may do what."""

import hmac
import ipaddress
from collections.abc import Mapping
from enum import Flag, auto
from typing import NamedTuple

from fopu._base.errors import FopuError
from fopu._service.storage import team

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
    needed_key: bool = True


VARIABLES = {
    "FOPU_API_KEY": Right.ALL,
    "FOPU_SCORE_KEY": Right.SCORE,
    "FOPU_EVENTS_KEY": Right.EVENTS,
    "FOPU_ADMIN_KEY": Right.ADMIN | Right.REVIEW,
}


class Keys:
    """With no key set, everyone has every right. With any set, only keys grant rights."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._grants = [
            (key.encode(errors="surrogateescape"), rights)
            for variable, rights in VARIABLES.items()
            if (key := environment.get(variable, "").strip())
        ]

    @property
    def required(self) -> bool:
        return bool(self._grants)

    def rights(self, offered: bytes) -> Right:
        granted = Right.NONE if self._grants else Right.ALL
        for key, rights in self._grants:
            if hmac.compare_digest(key, offered):
                granted |= rights
        return granted

    def caller(self, offered: bytes, moderators: Mapping[str, tuple[str, bool]]) -> Caller:
        """`moderators` has a name, and whether it is an admin's, for each key's digest."""
        if offered.startswith(team.KEY_PREFIX.encode()):
            name, admin = moderators.get(team.digest(offered), ("", False))
            rights = (Right.REVIEW | Right.ADMIN if admin else Right.REVIEW) if name else Right.NONE
            return Caller(name, rights, self.required)
        return Caller(
            "(shared key)" if self.required else "(no key)", self.rights(offered), self.required
        )

    def check_fit_for(self, host: str) -> None:
        if is_loopback(host):
            return
        if not self._grants or min(len(key) for key, _ in self._grants) < _SHORTEST_ON_A_NETWORK:
            raise FopuError(
                f"Listening on {host} opens the service to a network, which needs a key of "
                f"at least {_SHORTEST_ON_A_NETWORK} characters. Set one: "
                "export FOPU_API_KEY=$(openssl rand -hex 24)"
            )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
