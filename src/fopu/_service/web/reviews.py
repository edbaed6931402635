"""The review queues, and the verdicts that come from them."""

import time
from datetime import UTC, datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from fopu._service.deeds import Deed
from fopu._service.events import Name, PostId, Reason, Verdict
from fopu._service.learning import sampling
from fopu._service.storage import actions, log, orders, queues
from fopu._service.storage.bulk import among
from fopu._service.storage.queues import Filter, Queue
from fopu._service.storage.schema import cases, claims, posts, progress
from fopu._service.storage.standing import standings
from fopu._service.web.access import ThisCaller
from fopu._service.web.cards import Card, read_card
from fopu._service.web.cases import Case, read_cases
from fopu._service.web.native import Receipts
from fopu._service.web.paging import PAGE, Word
from fopu._service.web.refusal import STORAGE_DOWN, Refusal
from fopu._service.web.replica import ThisReplica

router = APIRouter(prefix="/v1/reviews", tags=["Review"], responses=STORAGE_DOWN)

_SECONDS_FOR_A_SAMPLE = 20
_MOST_COPIES = 200  # on one card; more make another
_CURSOR = r"^-?[0-9]{1,20}(\.[0-9]{1,30})?(e-?[0-9]{1,2})?_[0-9]{1,15}$"

Seat = Annotated[Name, Field(description="Any name for one person's session, such as a UUID.")]


class Overview(BaseModel):
    open: dict[Queue, int] = Field(description="How many posts each queue holds, as filtered.")
    unfiltered: dict[Queue, int]
    groups: list[str] = Field(description="This and `reasons` are what there is to filter by.")
    reasons: list[str]
    picking: bool = Field(description="The learner is yet to fill the queue `teach`.")


class Cases(Overview):
    cases: list[Case] = Field(description=f"The next {PAGE} of the queue that was asked for.")
    next: str | None = Field(description="Send it as `after` for the next page.")


class Seated(BaseModel):
    seat: Seat


class Wish(Seated):
    queue: Queue = Queue.UNREPORTED
    group: Name | None = None
    reason: Name | None = None
    reporter: Name | None = None
    id: PostId | None = Field(default=None, description="Take or keep this post, if it is free.")
    skip: list[PostId] = Field(default=[], max_length=1_000)


class Handed(Overview):
    case: Card | None


class OfPost(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"id": "c-81"}]})

    id: PostId


class Step(OfPost):
    copies: list[PostId] = Field(default=[], max_length=_MOST_COPIES, description="Do these too.")
    act: bool = Field(default=False, description="Also do on the platform what the card says.")


class Withdrawal(Step):
    seat: Seat | None = Field(default=None, description="If given, only this seat's verdicts go.")


class Ruling(Step):
    model_config = ConfigDict(json_schema_extra={"examples": [{"id": "c-81", "upheld": True}]})

    upheld: bool
    reason: Reason = None
    seat: Seat | None = Field(
        default=None, description="If given, a post that another holds or has judged gets 409."
    )


@router.get("")
def list_cases(
    replica: ThisReplica,
    queue: Queue = Queue.SAMPLE,
    group: Word = None,
    reason: Word = None,
    reporter: Word = None,
    after: Annotated[str | None, Query(pattern=_CURSOR)] = None,
) -> Cases:
    """Posts with no verdict: flagged and unreported, reported, hidden, sampled or picked."""
    chosen = Filter(group, reason, reporter)
    members = queues.members(queue, chosen)
    if after:
        rank, post = after.split("_")
        members = members.where(sa.tuple_(cases.c.rank, cases.c.post) > (float(rank), int(post)))
    with replica.database.read() as connection:
        rows = connection.execute(members.limit(PAGE + 1)).all()
        return Cases(
            **dict(_overview(connection, chosen)),
            cases=read_cases(connection, [row.post for row in rows[:PAGE]]),
            next=f"{rows[-2].rank!r}_{rows[-2].post}" if len(rows) > PAGE else None,
        )


@router.post("/next")
def take_case(wish: Wish, replica: ThisReplica, caller: ThisCaller) -> Handed:
    """Take the first post that nobody holds. It is held for 2 minutes, or until you ask again."""
    chosen = Filter(wish.group, wish.reason, wish.reporter)
    members, keys = queues.members(wish.queue, chosen), sa.select(posts.c.key)
    wanted = [members.where(~queues.on_cards_of(keys.where(among(posts.c.id, wish.skip))))]
    if wish.id is not None:
        wanted.insert(0, members.where(cases.c.post.in_(keys.filter_by(id=wish.id))))
    with replica.writing() as connection:
        claimed = (queues.claim(connection, each, wish.seat, caller.name) for each in wanted)
        key = next(filter(None, claimed), None)
    with replica.database.read() as connection:
        others = members.where(cases.c.post != key, queues.on_cards_of(keys.filter_by(key=key)))
        copies = connection.scalars(others.limit(_MOST_COPIES)).all() if key else ()
        overview = _overview(connection, chosen)
    return Handed(**dict(overview), case=read_card(replica, key, copies) if key else None)


@router.post("/release", status_code=204)
def release_case(who: Seated, replica: ThisReplica) -> None:
    """Let others have the post that this seat holds."""
    with replica.writing() as connection:
        queues.release(connection, who.seat)


@router.post("/sample")
def draw_sample(replica: ThisReplica, caller: ThisCaller) -> Cases:
    """Fill the team's sample up to 100, with the posts that would narrow the audit most."""
    with replica.writing() as connection:
        connection.execute(progress.update().values(sample_wanted=True))
        actions.note(connection, caller.name, "sample")
    # The learner draws it, since here that would keep scores waiting.
    deadline = time.monotonic() + _SECONDS_FOR_A_SAMPLE
    while replica.learning and time.monotonic() < deadline:
        time.sleep(0.1)
        with replica.database.read() as connection:
            if not connection.scalar(sa.select(progress.c.sample_wanted)):
                break
    else:
        sampling.top_up(replica.database)
    return list_cases(replica)


@router.post("/pick", status_code=202)
def pick_posts(replica: ThisReplica) -> Overview:
    """Have the learner fill the queue `teach` with the 10 posts whose verdicts would teach most."""
    with replica.writing() as connection:
        connection.execute(progress.update().values(picks_wanted=True))
        return _overview(connection, Filter())


@router.post("/verdict")
def give_verdict(ruling: Ruling, replica: ThisReplica, caller: ThisCaller) -> Receipts:
    """Rule on a post. This is a `verdict` event, dated now, that needs no key for events."""
    at = None if ruling.seat else datetime.now(UTC)
    said = {"upheld": ruling.upheld, "reason": ruling.reason, "at": at}
    with replica.changing() as connection:
        copies = ruling.copies
        if ruling.seat:
            _require_free(connection, ruling, caller.name)
            now = standings(connection, copies)
            copies = [each for each in copies if now[each].verdict is None]
        ids = list(dict.fromkeys([ruling.id, *copies]))
        verdicts = [Verdict.model_validate({"type": "verdict", "id": it, **said}) for it in ids]
        receipts = replica.append(connection, verdicts, caller.name, ruling.seat)
        if ruling.act:
            new = [it for it, got in zip(ids, receipts, strict=True) if got == log.Receipt.ACCEPTED]
            deed: Deed = "uphold" if ruling.upheld else "dismiss"
            orders.give(
                connection, replica.carriers(connection), new, deed, caller.name, ruling.reason
            )
    return Receipts(results=receipts)


@router.post("/withdraw")
def withdraw_verdict(step: Withdrawal, replica: ThisReplica, caller: ThisCaller) -> Receipts:
    """Take a post's verdict back. It returns to its queues, and the model unlearns it."""
    ids, within = list(dict.fromkeys([step.id, *step.copies])), replica.settings.checkpoint_every
    with replica.changing() as connection:
        changed = log.withdraw(connection, ids, caller.name, within, step.seat)
        if step.act:
            now = standings(connection, changed)
            open_again = [each for each in changed if now[each].verdict is None]
            orders.give(
                connection, replica.carriers(connection), open_again, "withdraw", caller.name
            )
    receipts = {True: log.Receipt.ACCEPTED, False: log.Receipt.DUPLICATE}
    return Receipts(results=[receipts[each in changed] for each in ids])


def _overview(connection: sa.Connection, chosen: Filter) -> Overview:
    groups, reasons = (queues.tag_names(connection, kind) for kind in ("group", "reason"))
    sizes = queues.sizes(connection, chosen)
    every = sizes if chosen == Filter() else queues.sizes(connection, Filter())
    picking = connection.execute(sa.select(progress.c.picks_wanted)).scalar_one()
    return Overview(open=sizes, unfiltered=every, groups=groups, reasons=reasons, picking=picking)


def _require_free(connection: sa.Connection, ruling: Ruling, moderator: str) -> None:
    post = connection.execute(sa.select(posts.c.key, posts.c.text).filter_by(id=ruling.id)).first()
    if post is None or post.text is None:
        raise Refusal(409, "This post has been erased.")
    verdict = standings(connection, [ruling.id])[ruling.id].verdict
    if verdict is not None:
        judge = actions.last_judge(connection, ruling.id) or "Someone"
        if (judge, verdict) != (moderator, ruling.upheld):
            raise Refusal(409, f"{judge} has {'upheld' if verdict else 'dismissed'} this already.")
    others = claims.c.post == post.key, claims.c.seat != ruling.seat, queues.live_claims()
    if holder := connection.scalar(sa.select(claims.c.moderator).where(*others)):
        raise Refusal(409, f"{holder} is reviewing this post.")
