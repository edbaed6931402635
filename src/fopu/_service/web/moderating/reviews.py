"""The review queues, and the verdicts that come from them."""

import time
from datetime import UTC, datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from fopu._service.events import Name, PostId, Reason
from fopu._service.storage import Condition, Transaction, actions, among, queues
from fopu._service.storage.log import Receipt
from fopu._service.storage.queues import Queue
from fopu._service.storage.schema import cases, claims, posts
from fopu._service.storage.standing import standings
from fopu._service.web.desk import PAGE, ThisDesk, Word
from fopu._service.web.moderating.cards import Card, read_card
from fopu._service.web.moderating.cases import Case, read_cases
from fopu._service.web.native import Receipts
from fopu._service.web.refusal import Refusal

router = APIRouter(prefix="/v1/reviews", tags=["Review"])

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


class Step(BaseModel):
    id: PostId = Field(examples=["c-81"])
    copies: list[PostId] = Field(default=[], max_length=_MOST_COPIES, description="Do these too.")
    act: bool = Field(default=False, description="Also do on the platform what the card says.")

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys([self.id, *self.copies]))


class Withdrawal(Step):
    seat: Seat | None = Field(default=None, description="If given, only this seat's verdicts go.")


class Ruling(Step):
    upheld: bool
    reason: Reason = None
    seat: Seat | None = Field(
        default=None, description="If given, a post that another holds or has judged gets 409."
    )


@router.get("")
def list_cases(
    desk: ThisDesk,
    queue: Queue = Queue.SAMPLE,
    group: Word = None,
    reason: Word = None,
    reporter: Word = None,
    after: Annotated[str | None, Query(pattern=_CURSOR)] = None,
) -> Cases:
    """Posts with no verdict: flagged and unreported, reported, hidden, sampled or picked."""
    chosen = list(queues.filters(group, reason, reporter))
    members = queues.members(queue, *chosen)
    if after:
        rank, post = after.split("_")
        members = members.where(sa.tuple_(cases.c.rank, cases.c.post) > (float(rank), int(post)))
    with desk.read() as tx:
        rows = tx.rows(members.limit(PAGE + 1))
        return Cases(
            **dict(_overview(tx, *chosen)),
            cases=read_cases(tx, [row.post for row in rows[:PAGE]]),
            next=f"{rows[-2].rank!r}_{rows[-2].post}" if len(rows) > PAGE else None,
        )


@router.post("/next")
def take_case(wish: Wish, desk: ThisDesk) -> Handed:
    """Take the first post that nobody holds. It is held for 2 minutes, or until you ask again."""
    chosen = list(queues.filters(wish.group, wish.reason, wish.reporter))
    members, keys = queues.members(wish.queue, *chosen), sa.select(posts.c.key)
    wanted = [members.where(~queues.on_cards_of(keys.where(among(posts.c.id, wish.skip))))]
    if wish.id is not None:
        wanted.insert(0, members.where(cases.c.post.in_(keys.filter_by(id=wish.id))))
    with desk.write() as tx:
        key = next(filter(None, (queues.claim(tx, each, wish.seat) for each in wanted)), None)
    with desk.read() as tx:
        others = members.where(cases.c.post != key, queues.on_cards_of(keys.filter_by(key=key)))
        copies = tx.scalars(others.limit(_MOST_COPIES)).all() if key else ()
        overview = _overview(tx, *chosen)
    return Handed(**dict(overview), case=read_card(desk, key, copies) if key else None)


@router.post("/release", status_code=204)
def release_case(who: Seated, desk: ThisDesk) -> None:
    """Let others have the post that this seat holds."""
    with desk.write() as tx:
        queues.release(tx, who.seat)


@router.post("/sample")
def draw_sample(desk: ThisDesk) -> Cases:
    """Fill the team's sample up to 100, with the posts that would narrow the audit most."""
    with desk.write() as tx:
        tx.set_progress(sample_wanted=True)
        actions.note(tx, "sample")
    # The learner draws it, since here that would keep scores waiting.
    deadline = time.monotonic() + _SECONDS_FOR_A_SAMPLE
    while desk.replica.learning and time.monotonic() < deadline:
        time.sleep(0.1)
        if not desk.replica.database.progress().sample_wanted:
            return list_cases(desk)
    from fopu._service.learning.auditing import fill_sample

    fill_sample(desk.replica.database)
    return list_cases(desk)


@router.post("/pick", status_code=202)
def pick_posts(desk: ThisDesk) -> Overview:
    """Have the learner fill the queue `teach` with the 10 posts whose verdicts would teach most."""
    with desk.write() as tx:
        tx.set_progress(picks_wanted=True)
        return _overview(tx)


@router.post("/verdict")
def give_verdict(ruling: Ruling, desk: ThisDesk) -> Receipts:
    """Rule on a post. This is a `verdict` event, dated now, that needs no key for events."""
    at, ids = None if ruling.seat else datetime.now(UTC), ruling.ids
    said = {"upheld": ruling.upheld, "reason": ruling.reason, "at": at}
    with desk.change() as tx:
        if ruling.seat:
            now = standings(tx, ids)
            _require_free(tx, ruling, now[ruling.id].verdict)
            ids[1:] = [each for each in ids[1:] if now[each].verdict is None]
        return Receipts(results=desk.judge(tx, ids, ruling.act, ruling.seat, **said))


@router.post("/withdraw")
def withdraw_verdict(step: Withdrawal, desk: ThisDesk) -> Receipts:
    """Take a post's verdict back. It returns to its queues, and the model unlearns it."""
    ids, within = step.ids, desk.replica.settings.checkpoint_every
    with desk.change() as tx:
        done = desk.withdraw(tx, ids, step.act, within, step.seat)
    return Receipts(results=[Receipt.ACCEPTED if it in done else Receipt.DUPLICATE for it in ids])


def _overview(tx: Transaction, *chosen: Condition) -> Overview:
    groups, reasons = queues.tag_names(tx, "group"), queues.tag_names(tx, "reason")
    every, picking = queues.sizes(tx), tx.progress.picks_wanted
    sizes = queues.sizes(tx, *chosen) if chosen else every
    return Overview(open=sizes, unfiltered=every, groups=groups, reasons=reasons, picking=picking)


def _require_free(tx: Transaction, ruling: Ruling, verdict: bool | None) -> None:
    if not (key := tx.last(posts.c.key, posts.c.id == ruling.id, posts.c.text.is_not(None))):
        raise Refusal(409, "This post has been erased.")
    if verdict is not None:
        judge = actions.last_judge(tx, ruling.id) or "Someone"
        if (judge, verdict) != (tx.actor, ruling.upheld):
            raise Refusal(409, f"{judge} has {'upheld' if verdict else 'dismissed'} this already.")
    others = claims.c.post == key, claims.c.seat != ruling.seat, queues.live_claims()
    for holder in tx.find(claims.c.moderator, *others):
        raise Refusal(409, f"{holder} is reviewing this post.")
