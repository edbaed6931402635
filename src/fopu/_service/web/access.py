"""Which right each route needs."""

from typing import Annotated

from fastapi import Depends, Request

from fopu._service.web.keys import Caller, Right

# Any one of the rights will do. A path that is not listed needs ADMIN, so a new route is safe.
NEEDS = {
    "/v1/score": Right.SCORE,
    "/v1/moderations": Right.SCORE,
    "/v1/explain": Right.SCORE | Right.REVIEW,
    "/v1/events": Right.EVENTS,
    "/v1/heartbeats": Right.EVENTS,
    "/v1/orders/take": Right.EVENTS,
    "/v1/orders/settle": Right.EVENTS,
    "/v1alpha1/comments:analyze": Right.SCORE,
    "/v1alpha1/comments:suggestscore": Right.EVENTS,
    "/v1/thresholds/preview": Right.REVIEW,
    "/v1/reporters/mute": Right.REVIEW,
    "/metrics": Right.ALL,
}
# Moderators may do all that is under the first paths, and read the second.
_MODERATORS_WORK = ("/v1/reviews", "/v1/incidents", "/v1/posts")
_MODERATORS_READ = {
    f"/v1/{name}"
    for name in (
        *("me", "status", "audit", "models", "actions", "connectors", "orders"),
        *("thresholds", "guidelines", "terms", "precedents", "reporters"),
    )
}
# These hold no data. Each call inside a batch carries its own key, and is checked by itself.
_PUBLIC = {"/", "/docs", "/openapi.json", "/healthz", "/$discovery/rest", "/batch"}


def is_public(path: str) -> bool:
    return path in _PUBLIC or path.startswith(("/console/", "/docs/"))


def needed(method: str, path: str) -> Right:
    if path.startswith(_MODERATORS_WORK) or (method == "GET" and path in _MODERATORS_READ):
        return Right.REVIEW
    return NEEDS.get(path, Right.ADMIN)


async def _this_caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


ThisCaller = Annotated[Caller, Depends(_this_caller)]
