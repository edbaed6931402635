"""Flag and hide posts, and decide their reviews."""

from dataclasses import dataclass

from fopu._service.connectors.discourse.payloads import (
    INAPPROPRIATE,
    NOTIFY_MODERATORS,
    PENDING,
    Post,
    reviews_of,
)
from fopu._service.connectors.ledger import Ledger
from fopu._service.connectors.memory import Action
from fopu._service.connectors.remote import RefusedError, Remote, site_of
from fopu._service.deeds import Deed, Power

UNLISTING = "Hiding a topic's first or only visible post can unlist the topic."


@dataclass(frozen=True)
class Moderation:
    remote: Remote

    def powers(self) -> list[Power]:
        power = Power(
            prefix=f"{site_of(self.remote.url)}/p/",
            uphold=f"It is hidden, its author is told, and its flags are agreed with. {UNLISTING}",
            dismiss="Its flags are disagreed with, and it is shown again if it was hidden.",
            withdraw="Withdrawing the verdict shows the post again.",
        )
        return [power]

    def act(self, action: Action) -> bool:
        # A flag of this type hides nothing, unless it is also queued for review.
        hiding = {"queue_for_review": "true"} if action.remove else {}
        self._flag(action.post, NOTIFY_MODERATORS, message=action.why, **hiding)
        return action.remove

    def carry_out(self, post: str, deed: Deed, ledger: Ledger) -> str:
        path = f"/posts/{post.rpartition('/')[2]}"
        shown = self.remote.get(Post, f"{path}.json")
        if shown.deleted_at or shown.user_deleted:
            if deed != "uphold":
                raise RefusedError("The post has been deleted on the forum.")
            return "It had been deleted already."
        if deed == "uphold":
            step = "agree_and_keep_hidden" if shown.hidden else "agree_and_hide"
            if not (self._decide(shown, step) or shown.hidden):
                self._flag(post, INAPPROPRIATE, take_action="true")
            if not self.remote.get(Post, f"{path}.json").removed:
                raise RefusedError("The forum took the verdict, and did not hide the post.")
            return "It was hidden."
        step = "disagree_and_restore" if shown.hidden else "disagree"
        if deed == "dismiss" and self._decide(shown, step):
            return "Its flags were disagreed with."
        if shown.hidden:
            self.remote.call_once("PUT", f"{path}/unhide.json")
        return "It is shown, and has no open flag." if deed == "dismiss" else "It is shown again."

    def _decide(self, post: Post, step: str) -> bool:
        """False if the post has no open review."""
        for review in reviews_of(self.remote, post).reviewables:
            if review.status == PENDING:
                path = f"/review/{review.id}/perform/{step}.json"
                self.remote.call_once("PUT", path, params={"version": review.version})
                return True
        return False

    def _flag(self, post: str, kind: int, **more: str) -> None:
        form = {"id": post.rpartition("/")[2], "post_action_type_id": kind, **more}
        self.remote.call_once("POST", "/post_actions.json", data=form)
