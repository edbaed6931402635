"""Flag and hide posts, and decide their reviews."""

from fopu._service.connectors.discourse.mapping import (
    FLAGGED_POSTS,
    INAPPROPRIATE,
    NOTIFY_MODERATORS,
    PENDING,
    Post,
    Reviews,
)
from fopu._service.connectors.memory import Action
from fopu._service.connectors.remote import Ignored, RefusedError, Remote
from fopu._service.deeds import Deed, Power

UNLISTING = "Hiding a topic's first or only visible post can unlist the topic."


def power(prefix: str) -> Power:
    return Power(
        prefix=prefix,
        uphold=f"It is hidden, its author is told, and its flags are agreed with. {UNLISTING}",
        dismiss="Its flags are disagreed with, and it is shown again if it was hidden.",
        withdraw="Withdrawing the verdict shows the post again.",
    )


def flag(remote: Remote, action: Action) -> None:
    # A flag of this type hides nothing, unless it is also queued for review.
    hiding = {"queue_for_review": "true"} if action.remove else {}
    _flag(remote, action.post, NOTIFY_MODERATORS, message=action.why, **hiding)


def carry_out(remote: Remote, name: str, deed: Deed) -> str:
    post = remote.get(Post, f"/posts/{_number(name)}.json")
    if post.deleted_at or post.user_deleted:
        if deed != "uphold":
            raise RefusedError("The post has been deleted on the forum.")
        return "It had been deleted already."
    if deed == "uphold":
        step = "agree_and_keep_hidden" if post.hidden else "agree_and_hide"
        if not (_decide(remote, post, step) or post.hidden):
            _flag(remote, name, INAPPROPRIATE, take_action="true")
        if not remote.get(Post, f"/posts/{post.id}.json").removed:
            raise RefusedError("The forum took the verdict, and did not hide the post.")
        return "It was hidden."
    step = "disagree_and_restore" if post.hidden else "disagree"
    if deed == "dismiss" and _decide(remote, post, step):
        return "Its flags were disagreed with."
    if post.hidden:
        remote.call_once(Ignored, "PUT", f"/posts/{post.id}/unhide.json")
    return "It is shown, and has no open flag." if deed == "dismiss" else "It is shown again."


def _decide(remote: Remote, post: Post, step: str) -> bool:
    """False if the post has no open review."""
    if not post.reviewable_id:
        return False
    found = remote.get(Reviews, "/review.json", **FLAGGED_POSTS, **{"ids[]": post.reviewable_id})
    for review in found.reviewables:
        if review.status == PENDING:
            path = f"/review/{review.id}/perform/{step}.json"
            remote.call_once(Ignored, "PUT", path, params={"version": review.version})
            return True
    return False


def _flag(remote: Remote, post: str, kind: int, **more: str) -> None:
    form = {"id": _number(post), "post_action_type_id": kind, **more}
    remote.call_once(Ignored, "POST", "/post_actions.json", data=form)


def _number(post: str) -> str:
    return post.rpartition("/")[2]
