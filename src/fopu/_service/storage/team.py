"""Moderators' names and keys. Only a key's hash is stored."""

import hashlib
import secrets
import time

import sqlalchemy as sa

from fopu._service.storage import actions, rules
from fopu._service.storage.schema import moderators

KEY_PREFIX = "fopu-m-"


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()  # the keys are random, so a slow hash would add nothing


def issue_key(connection: sa.Connection, name: str, admin: bool, actor: str) -> str:
    """In place of any that the name had."""
    key = KEY_PREFIX + secrets.token_urlsafe(24)
    connection.execute(moderators.delete().filter_by(name=name))
    row = {"name": name, "digest": digest(key.encode()), "admin": admin, "created": time.time()}
    connection.execute(moderators.insert(), row)
    actions.note(connection, actor, "key_issued", name, admin=admin)
    rules.announce_change(connection)
    return key


def revoke_key(connection: sa.Connection, name: str, actor: str) -> None:
    holder = moderators.update().filter_by(name=name, revoked=None)
    if connection.execute(holder.values(revoked=time.time())).rowcount:
        actions.note(connection, actor, "key_revoked", name)
        rules.announce_change(connection)
