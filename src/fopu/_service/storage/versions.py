"""Versions of the model. No version's scores ever change; old ones are thinned out.

The newest is the *head*, which learning goes on from. The one that is *served* is the pinned
one, or else the newest that the guard let through.
"""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, cast

import sqlalchemy as sa

from fopu._base import modelfile
from fopu._base.errors import FopuError
from fopu._models import loading
from fopu._models.moderator import Moderator
from fopu._models.views import scoring_file
from fopu._service.settings import DAY, HOUR
from fopu._service.storage.schema import audits, incidents, model_files, progress, versions

Origin = Literal["blank", "imported", "learned", "rollback", "rebuilt", "relearned", "guided"]

_NEWEST_KEPT = 5
# Beyond those, the first version of each of the last 6 hours and 14 days in which there was one.
_SPANS_KEPT = ((HOUR, 6), (DAY, 14))


class NoSuchVersionError(FopuError):
    def __init__(self, number: int) -> None:
        super().__init__(f"Version {number} does not exist, or is no longer kept.")


@dataclass(frozen=True, slots=True)
class Version:
    number: int
    created: float
    origin: Origin
    parent: int | None
    root: int
    lesson: int
    digest: str
    held: str | None
    summary: dict[str, Any]
    post_cursor: int
    trial: dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class Packed:
    """A model made ready to store, which is slow and so is done before taking a turn to write."""

    content: bytes
    digest: str
    summary: dict[str, Any]

    @classmethod
    def of(cls, model: Moderator) -> "Packed":
        content = modelfile.dumps(model._state())
        return cls(content, hashlib.sha256(content).hexdigest(), asdict(model.summary()))


def unpack(content: bytes) -> Moderator:
    source = "a stored version"
    return cast(Moderator, loading.restore(modelfile.loads(content, name=source), source))


def add(
    connection: sa.Connection,
    model: Packed,
    origin: Origin,
    parent: Version | None = None,
    held: str | None = None,
    trial: dict[str, Any] | None = None,
) -> Version:
    """Make `model` the head. It is taken to include every lesson so far."""
    number, state = head_number(connection) + 1, connection.execute(sa.select(progress)).one()
    version = Version(
        number=number,
        created=time.time(),
        origin=origin,
        parent=parent.number if parent else None,
        root=parent.root if parent else number,
        lesson=state.lesson,
        digest=model.digest,
        held=held,
        summary=model.summary,
        post_cursor=state.post_cursor,
        trial=trial,
    )
    connection.execute(versions.insert().values(asdict(version)))
    connection.execute(model_files.insert().values(version=number, content=model.content))
    _thin_out(connection)
    return version


def adopt(connection: sa.Connection, model: Packed) -> bool:
    """Start over from the operator's model, unless this is a restart with the same one."""
    if connection.scalar(sa.select(versions).filter_by(origin="imported", digest=model.digest)):
        return False
    # A newer format, or the erasure of a post, changes a model's file and none of its scores.
    imports = [content(connection, it.number) for it in kept(connection) if it.origin == "imported"]
    if imports and scoring_file(unpack(model.content)) in map(scoring_file, map(unpack, imports)):
        return False
    add(connection, model, "imported")
    return True


def rewrite(connection: sa.Connection, number: int, file: bytes) -> None:
    digest = hashlib.sha256(file).hexdigest()
    connection.execute(versions.update().filter_by(number=number).values(digest=digest))
    connection.execute(model_files.update().filter_by(version=number).values(content=file))


def roll_back(connection: sa.Connection, number: int) -> Version:
    """Serve a copy of an earlier version, and learn on from it."""
    target = get(connection, number)
    copy = Packed(content(connection, number), target.digest, target.summary)
    pin(connection, None)
    return add(connection, copy, "rollback", target)


def pin(connection: sa.Connection, number: int | None) -> None:
    if number is not None and number not in kept_numbers(connection):
        raise NoSuchVersionError(number)
    connection.execute(progress.update().values(pinned=number))


def head_number(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(versions.c.number))) or 0


def served_number(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(progress.c.pinned)) or _approved_number(connection)


def get(connection: sa.Connection, number: int) -> Version:
    row = connection.execute(sa.select(versions).where(versions.c.number == number)).first()
    if row is None:
        raise NoSuchVersionError(number)
    return Version(*row)


def content(connection: sa.Connection, number: int) -> bytes:
    found = connection.scalar(
        sa.select(model_files.c.content).where(model_files.c.version == number)
    )
    if found is None:
        raise NoSuchVersionError(number)
    return bytes(found)


def kept_numbers(connection: sa.Connection) -> set[int]:
    return set(connection.scalars(sa.select(model_files.c.version)))


def kept(connection: sa.Connection) -> list[Version]:
    """The versions that can still be served, newest first."""
    listing = sa.select(versions).where(versions.c.number.in_(sa.select(model_files.c.version)))
    return [Version(*row) for row in connection.execute(listing.order_by(versions.c.number.desc()))]


def ancestor_before(connection: sa.Connection, head: Version, moment: float) -> Version | None:
    """The newest kept version that `head` learned on from, and that was made before `moment`.

    The search stops at a rollback, which an admin chose. It gives None at a rebuild or at the
    start, since older versions still know posts that were erased.
    """
    rows = connection.execute(sa.select(*versions.c["number", "parent", "origin", "created"]))
    known, present = {row.number: row for row in rows}, kept_numbers(connection)
    at = known.get(head.number)
    while at is not None and at.parent is not None:
        if at.number in present and (at.created < moment or at.origin == "rollback"):
            return get(connection, at.number)
        at = None if at.origin == "rebuilt" else known.get(at.parent)
    return None


def worth_keeping(created: Mapping[int, float]) -> set[int]:
    """Thin versions out with age, so that a few hundred megabytes reach two weeks back."""
    newest_first = sorted(created, reverse=True)
    keep = set(newest_first[:_NEWEST_KEPT])
    for span, count in _SPANS_KEPT:
        first_in_span = {created[number] // span: number for number in newest_first}
        keep.update(list(first_in_span.values())[:count])
    return keep


def forget(connection: sa.Connection, cutoff: float) -> None:
    """Drop the records of old versions whose files are gone. Imports stay, to be recognised."""
    connection.execute(audits.delete().where(audits.c.created < cutoff))
    connection.execute(
        versions.delete().where(
            versions.c.created < cutoff,
            versions.c.origin != "imported",
            versions.c.number.not_in(sa.select(model_files.c.version)),
        )
    )


def _approved_number(connection: sa.Connection) -> int:
    approved = sa.select(versions.c.number).where(versions.c.held.is_(None))
    return connection.scalar(approved.order_by(versions.c.number.desc()).limit(1)) or 0


def _thin_out(connection: sa.Connection) -> None:
    present = kept(connection)
    keep = worth_keeping({version.number: version.created for version in present})
    keep |= {served_number(connection), _approved_number(connection)}
    keep.update(
        connection.scalars(sa.select(incidents.c.baseline).where(incidents.c.state != "settled"))
    )
    keep |= {version.root for version in present if version.number in keep}  # for rebuilding
    # Keep the latest rollback. Unlearning starts from it at the earliest, since an earlier start
    # would bring back what the admin dropped.
    keep.update([version.number for version in present if version.origin == "rollback"][:1])
    connection.execute(model_files.delete().where(model_files.c.version.not_in(keep)))
