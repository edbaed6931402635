"""The part of Discourse's API that the connector calls, written from its source and its docs.

No Discourse server can be installed for the tests, so this is all that they have met.
"""

import math
import re
import time
from collections import deque
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count, islice
from urllib.parse import parse_qsl

from .servers import Answer, Loopback

KEY, READ_ONLY_KEY = "discourse-key-0123456789", "discourse-key-that-reads"
SYSTEM, MODERATOR, FOPU, AUTHOR = -1, 2, 3, 4
USERS = {"fopu": (FOPU, True), "member": (AUTHOR, False)}
OFF_TOPIC, INAPPROPRIATE, SOMETHING_ELSE, SPAM, CUSTOM = 3, 4, 7, 8, 1001
PENDING, AGREED, DISAGREED, IGNORED = range(4)
_TITLES = {3: "Hors sujet", 4: "Inapproprié", 7: "Autre chose", 8: "Spam", CUSTOM: "Hate Speech"}


def iso(moment):
    return moment and datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


@dataclass(slots=True)
class Flag:
    id: int
    user: int
    kind: int
    created: float
    message: str | None = None
    status: int = PENDING
    reviewed: float | None = None
    reviewer: int | None = None


@dataclass(slots=True)
class Post:
    id: int
    raw: str
    created: float
    updated: float
    user: int = AUTHOR
    category: int | None = 1  # None in a private message
    kind: int = 1  # 4 is a whisper
    version: int = 1
    hidden: bool = False
    user_deleted: bool = False
    deleted: float | None = None
    deleted_by: int = MODERATOR
    topic: int | None = None  # by default, it is the first post of one of its own
    number: int = 1
    reply_to: int | None = None
    flags: list = field(default_factory=list)
    revisions: list = field(default_factory=list)  # the text before each edit, and the edit's time

    @property
    def listed(self):
        return self.kind == 1 and self.category and not (self.hidden or self.deleted)


class FakeDiscourse(Loopback):
    """`listing` is how a version pages: 'below' the id, 'inclusive' of it, or a 'window' of ids."""

    def __init__(self, listing="below"):
        super().__init__()
        self.listing = listing
        self.posts, self.flagged, self.highest = {}, [], 0
        self.unlisted, self.shows_revisions = set(), True
        self.limit, self.window, self.limited = math.inf, 60, 0
        self._flag_ids, self._recent, self._last = count(1), deque(), 0

    def now(self):
        """Never the same millisecond twice."""
        self._last = max(time.time() + 0.001, self._last + 0.002)
        time.sleep(max(self._last - time.time(), 0))
        return self._last

    def post(self, raw, at=None, **fields):
        with self.lock:
            self.highest += 1
            at = at or self.now()
            self.posts[self.highest] = post = Post(self.highest, raw, at, at, **fields)
            post.topic = post.topic or post.id
        return post

    def edit(self, post, raw):
        post.updated = self.now()
        post.revisions.append((post.raw, post.updated))
        post.raw, post.version = raw, post.version + 1

    def flag(self, post, user, kind=INAPPROPRIATE, at=None, message=None):
        with self.lock:
            post.flags.append(Flag(next(self._flag_ids), user, kind, at or self.now(), message))
            if len(post.flags) == 1:
                self.flagged.append(post)

    def decide(self, post, status, by=MODERATOR, at=None):
        for flag in post.flags:
            if flag.status == PENDING:
                flag.status, flag.reviewed, flag.reviewer = status, at or self.now(), by

    def hide(self, post):
        post.hidden, post.updated = True, self.now()
        if all(each.hidden for each in self.posts.values() if each.topic == post.topic):
            self.unlisted.add(post.topic)

    def withdraw(self, post):
        self.edit(post, "(post deleted by author)")
        post.user_deleted = True

    def own_flags(self):
        return [
            (post.id, flag) for post in self.flagged for flag in post.flags if flag.user == FOPU
        ]

    def answer(self, request):
        key, name = request.headers["Api-Key"], request.headers["Api-Username"]
        if key not in (KEY, READ_ONLY_KEY) or name not in USERS:
            return Answer(403, {"errors": [f"The key {key} is not valid."]})
        if wait := self._wait():
            self.limited += 1
            return Answer(429, b"Slow down.", [("Retry-After", math.ceil(wait))])
        user, is_staff = USERS[name]
        match request.method, request.path:
            case "GET", "/session/current.json":
                return Answer(200, {"current_user": {"id": user, "moderator": is_staff}})
            case "GET", "/posts.json":
                return self._list(int(request.query.get("before", 0)))
            case "GET", path if found := re.fullmatch(r"/posts/(\d+)\.json", path):
                return self._show(self.posts.get(int(found[1])), request.query.get("version"))
            case "GET", path if found := re.fullmatch(r"/posts/by_number/(\d+)/(\d+)\.json", path):
                place = tuple(map(int, found.groups()))
                return self._show(
                    next(p for p in self.posts.values() if (p.topic, p.number) == place)
                )
            case "GET", path if found := re.fullmatch(r"/posts/(\d+)/revisions/(\d+)\.json", path):
                if self.shows_revisions:
                    _, at = self.posts[int(found[1])].revisions[int(found[2]) - 2]
                    return Answer(200, {"created_at": iso(at)})
            case "GET", path if found := re.fullmatch(r"/t/(\d+)\.json", path):
                if category := self.posts[int(found[1])].category:
                    return Answer(
                        200, {"id": found[1], "archetype": "regular", "category_id": category}
                    )
            case "PUT", path if found := re.fullmatch(r"/posts/(\d+)/unhide\.json", path):
                self.posts[int(found[1])].hidden = False
                return Answer(200, b"")
            case "PUT", path if found := re.fullmatch(r"/review/(\d+)/perform/(\w+)\.json", path):
                return self._perform(self.posts[int(found[1]) - 5000], found[2], request.query)
            case "GET", "/review.json" if is_staff:
                return self._reviews(request.query)
            case "POST", "/post_actions.json" if key == KEY:
                return self._act(user, dict(parse_qsl(request.body.decode())))
        return Answer(403, {"error_type": "invalid_access"})

    def _wait(self):
        now = time.monotonic()
        while self._recent and self._recent[0] <= now - self.window:
            self._recent.popleft()
        if len(self._recent) >= self.limit:
            return self._recent[0] + self.window - now
        self._recent.append(now)
        return 0

    def _list(self, before):
        top = min(before - (self.listing == "below"), self.highest) if before else self.highest
        if self.listing == "window":
            top = before or self.highest
        numbers = range(top, top - 50 if self.listing == "window" else 0, -1)
        visible = (post for n in numbers if (post := self.posts.get(n)) and post.listed)
        visible = (post for post in visible if post.topic not in self.unlisted)
        page = [_shown(post) | {"category_id": post.category} for post in islice(visible, 50)]
        return Answer(200, {"latest_posts": page})

    def _show(self, post, version=None):
        if post is None:
            return Answer(404, {"error_type": "not_found"})
        if version:
            post = replace(post, raw=post.revisions[int(version) - 1][0])
        # As on a real forum, staff can see a private message only once it is flagged.
        return Answer(200, _shown(post)) if post.category or post.flags else Answer(403, {})

    def _reviews(self, query):
        assert query["type"] == "ReviewableFlaggedPost"
        found = self.flagged
        if "ids[]" in query:
            found = [post for post in found if post.id == int(query["ids[]"]) - 5000]
        if "from_date" in query:
            since = datetime.fromisoformat(query["from_date"]).timestamp()
            found = [post for post in found if post.flags[0].created >= since]
        if query.get("status") != "all":
            found = [post for post in found if post.flags[-1].status == PENDING]
        if query.get("priority") != "low":
            found = [post for post in found if post.flags[-1].status != DISAGREED]
        newest_first = query.get("sort_order") != "created_at_asc"
        found = sorted(found, key=lambda post: post.flags[0].created, reverse=newest_first)
        offset = int(query.get("offset", 0))
        page = found[offset : offset + 10]
        more = {"load_more_reviewables": "/review?offset"} if offset + 10 < len(found) else {}
        answer = {"reviewables": list(map(_review, page)), "meta": more}
        flags = [flag for post in page for flag in post.flags]
        beside = {
            "reviewable_scores": list(map(_score, flags)),
            "score_types": [{"id": flag.kind, "title": _TITLES[flag.kind]} for flag in flags],
            "topics": [
                {"id": post.topic, "archetype": "regular" if post.category else "private_message"}
                for post in page
            ],
        }
        return Answer(200, answer | (beside if page else {}))

    def _act(self, user, form):
        if "id" not in form:
            return Answer(400, {"errors": ["param is missing: id"]})
        post, kind = self.posts.get(int(form["id"])), int(form["post_action_type_id"])
        if post is None or any(flag.user == user and not flag.status for flag in post.flags):
            return Answer(403, {"errors": ["You have already performed this action."]})
        self.flag(post, user, kind, message=form.get("message"))
        is_queued = form.get("queue_for_review") == "true"
        if kind != SOMETHING_ELSE or is_queued:
            self.hide(post)
        if is_queued and post.number == 1:
            self.unlisted.add(post.topic)
        if form.get("take_action") == "true":
            self.decide(post, AGREED, by=user)
        return Answer(200, _shown(post))

    def _perform(self, post, action, query):
        offered = {"agree_and_hide": AGREED, "disagree": DISAGREED}
        if post.hidden:
            offered = {"agree_and_keep_hidden": AGREED, "disagree_and_restore": DISAGREED}
        if int(query["version"]) != _review(post)["version"]:
            return Answer(409, {})
        if action not in offered or post.flags[-1].status != PENDING:
            return Answer(403, {})
        self.decide(post, offered[action], by=FOPU)
        post.hidden = offered[action] == AGREED
        return Answer(200, {"reviewable_perform_result": {"success": True}})


def _shown(post):
    return {
        "id": post.id,
        "user_id": post.user,
        "username": f"user{post.user}",
        "topic_id": post.topic,
        "topic_slug": "a-topic",
        "post_number": post.number,
        "reply_to_post_number": post.reply_to,
        "post_type": post.kind,
        "raw": post.raw,
        "cooked": f"<p>{post.raw}</p>",
        "version": post.version,
        "created_at": iso(post.created),
        "updated_at": iso(post.updated),
        "hidden": post.hidden,
        "user_deleted": post.user_deleted,
        "deleted_at": iso(post.deleted),
        "deleted_by": {"id": post.deleted_by} if post.deleted else None,
        "reviewable_id": post.id + 5000 if post.flags else None,
    }


def _review(post):
    text = {"post_id": post.id, "raw": post.raw, "post_updated_at": iso(post.updated)}
    return {
        "id": post.id + 5000,
        "target_id": post.id,
        "status": post.flags[-1].status,
        "version": sum(flag.status != PENDING for flag in post.flags),
        "topic_id": post.topic,
        "created_at": iso(post.flags[0].created),
        "reviewable_score_ids": [flag.id for flag in reversed(post.flags)],
        **({"blank_post": True} if post.deleted else text),
        **({"category_id": post.category} if post.category else {}),
    }


def _score(flag):
    return {
        "id": flag.id,
        "user_id": flag.user,
        "score_type_id": flag.kind,
        "status": flag.status,
        "created_at": iso(flag.created),
        "reviewed_at": iso(flag.reviewed),
        "reviewed_by_id": flag.reviewer,
    }
