"""Versions of the model. No version's scores ever change; old ones are thinned out.

The newest is the *head*, which learning goes on from. The one that is *served* is the pinned
one, or else the newest that the guard let through.
"""

import hashlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, Self, cast

import sqlalchemy as sa

from fopu._base import modelfile
from fopu._base.errors import FopuError
from fopu._models import loading
from fopu._models.moderator import Moderator
from fopu._models.views import scoring_file, state_of
from fopu._service.settings import DAY, HOUR
from fopu._service.storage import Condition, Database, Row, Transaction
from fopu._service.storage.schema import audits, incidents, model_files, versions

Origin = Literal["blank", "imported", "learned", "rollback", "rebuilt", "relearned", "guided"]

_NEWEST_KEPT = 5
# Beyond those, the first version of each of the last 6 hours and 14 days in which there was one.
_SPANS_KEPT = ((HOUR, 6), (DAY, 14))
_HAS_A_FILE = versions.c.number.in_(sa.select(model_files.c.version))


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


class Packed(NamedTuple):
    """A model made ready to store, which is slow and so is done before taking a turn to write."""

    content: bytes
    digest: str
    summary: dict[str, Any]

    @classmethod
    def of(cls, model: Moderator) -> Self:
        content = file_of(model)
        return cls(content, hashlib.sha256(content).hexdigest(), asdict(model.summary()))


def file_of(model: Moderator) -> bytes:
    return modelfile.dumps(state_of(model))


def unpack(content: bytes) -> Moderator:
    source = "a stored version"
    return cast(Moderator, loading.restore(modelfile.loads(content, name=source), source))


def load(database: Database, number: int) -> Moderator:
    with database.read() as tx:
        file = content(tx, number)
    return unpack(file)


def content(tx: Transaction, number: int) -> bytes:
    if not (found := tx.find(model_files.c.content, model_files.c.version == number)):
        raise NoSuchVersionError(number)
    return bytes(found[0])


def add(
    tx: Transaction, model: Packed, origin: Origin, parent: Version | None = None, **facts: Any
) -> Version:
    """Make `model` the head. Unless the `facts` differ, it includes every lesson so far."""
    number, state = head_number(tx) + 1, tx.progress
    own = {"number": number, "origin": origin, "digest": model.digest, "summary": model.summary}
    line = {"parent": parent.number, "root": parent.root} if parent else {"root": number}
    when = {"created": time.time(), "lesson": state.lesson, "post_cursor": state.post_cursor}
    tx.insert(versions, {**own, **line, **when, **facts})
    tx.insert(model_files, {"version": number, "content": model.content})
    _thin_out(tx)
    return get(tx, number)


def amend(tx: Transaction, number: int, **facts: Any) -> None:
    tx.update(versions, versions.c.number == number, **facts)


def adopt(tx: Transaction, model: Packed) -> bool:
    """Start over from the operator's model, unless this is a restart with the same one."""
    imported = versions.c.origin == "imported"
    if model.digest in tx.find(versions.c.digest, imported):
        return False
    # A newer format, or the erasure of a post, changes a model's file and none of its scores.
    imports = [scoring_file(unpack(content(tx, each.number))) for each in kept(tx, imported)]
    if imports and scoring_file(unpack(model.content)) in imports:
        return False
    add(tx, model, "imported")
    return True


def rewrite(tx: Transaction, number: int, file: bytes) -> None:
    amend(tx, number, digest=hashlib.sha256(file).hexdigest())
    tx.update(model_files, model_files.c.version == number, content=file)


def roll_back(tx: Transaction, number: int) -> None:
    """Serve a copy of an earlier version, and learn on from it."""
    target = get(tx, number)
    tx.set_progress(pinned=None)
    add(tx, Packed(content(tx, number), target.digest, target.summary), "rollback", target)


def head_number(tx: Transaction) -> int:
    return tx.last(versions.c.number)


def head(tx: Transaction) -> Version:
    return get(tx, head_number(tx))


def head_is_held(tx: Transaction) -> bool:
    return _approved_number(tx) < head_number(tx)


def served_number(tx: Transaction) -> int:
    return tx.progress.pinned or _approved_number(tx)


def get(tx: Transaction, number: int) -> Version:
    if not (found := kept(tx, versions.c.number == number)):
        raise NoSuchVersionError(number)
    return found[0]


def kept(tx: Transaction, *chosen: Condition) -> list[Version]:
    """The versions that can still be served, newest first."""
    listing = versions.select().where(_HAS_A_FILE, *chosen).order_by(versions.c.number.desc())
    return [Version(*row) for row in tx.rows(listing)]


def lineage(tx: Transaction, number: int) -> Iterator[Row]:
    """That version, its parent and so on, for as far as their records go."""
    listing = sa.select(*versions.c["number", "parent", "origin", "created"])
    listing = listing.add_columns(_HAS_A_FILE.label("is_kept"))
    while row := tx.execute(listing.where(versions.c.number == number)).first():
        yield row
        number = row.parent


def ancestor_before(tx: Transaction, head: Version, moment: float) -> Version | None:
    """The newest kept version that `head` learned on from, and that was made before `moment`.

    The search stops at a rollback, which an admin chose. It gives None at a rebuild or at the
    start, since older versions still know posts that were erased.
    """
    for each in lineage(tx, head.number):
        if each.parent and each.is_kept and (each.created < moment or each.origin == "rollback"):
            return get(tx, each.number)
        if each.origin == "rebuilt":
            break
    return None


def latest_audit(tx: Transaction) -> dict[str, Any]:
    """Empty until there is one."""
    return tx.scalar(sa.select(audits.c.report).order_by(audits.c.version.desc()).limit(1)) or {}


def worth_keeping(created: Mapping[int, float]) -> set[int]:
    """Thin versions out with age, so that a few hundred megabytes reach two weeks back."""
    newest_first = sorted(created, reverse=True)
    keep = set(newest_first[:_NEWEST_KEPT])
    for span, count in _SPANS_KEPT:
        first_in_span = {created[number] // span: number for number in newest_first}
        keep.update(list(first_in_span.values())[:count])
    return keep


def _approved_number(tx: Transaction) -> int:
    return tx.last(versions.c.number, versions.c.held.is_(None))


def _thin_out(tx: Transaction) -> None:
    present = kept(tx)
    keep = worth_keeping({version.number: version.created for version in present})
    keep |= {served_number(tx), _approved_number(tx)}
    keep.update(filter(None, tx.find(incidents.c.baseline, incidents.c.state != "settled")))
    keep |= {version.root for version in present if version.number in keep}  # for rebuilding
    # Keep the latest rollback. Unlearning starts from it at the earliest, since an earlier start
    # would bring back what the admin dropped.
    keep.update([version.number for version in present if version.origin == "rollback"][:1])
    tx.delete(model_files, model_files.c.version.not_in(keep))
