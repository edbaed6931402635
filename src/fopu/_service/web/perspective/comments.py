"""`comments:analyze` and `comments:suggestscore`. Clients match on the wording of the errors."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from itertools import accumulate

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from fopu._models.views import parts_of
from fopu._service.events import KNOWN_BY_TEXT, Event, Post, Report, Verdict
from fopu._service.web.access import ThisCaller
from fopu._service.web.attributes import OVERALL, reading
from fopu._service.web.keys import Right
from fopu._service.web.perspective.lenient import LenientRoute
from fopu._service.web.perspective.messages import (
    AnalyzeCommentRequest,
    AnalyzeCommentResponse,
    AttributeScores,
    GoogleError,
    Probability,
    SpanScore,
    SuggestCommentScoreRequest,
    SuggestCommentScoreResponse,
)
from fopu._service.web.refusal import Refusal
from fopu._service.web.replica import Replica, ThisReplica
from fopu._service.web.scorer import Scored

router = APIRouter(
    prefix="/v1alpha1",
    tags=["Perspective"],
    route_class=LenientRoute,
    responses={
        "4XX": {"model": GoogleError, "description": "Refused, in Google's shape."},
        503: {"model": GoogleError, "description": "Not ready, behind, or the database is down."},
    },
)

MAX_COMMENT_BYTES = 20_480
_UNDETERMINED = ["und"]  # the model reads any script, and does not tell languages apart
_SENTENCE = re.compile(r".+?(?:[.!?]\s+|[\u3002\uff01\uff1f\n\u2028]\s*|\Z)", re.DOTALL)


@router.post("/comments:analyze", response_model_exclude_none=True)
async def analyze(
    body: AnalyzeCommentRequest, replica: ThisReplica, caller: ThisCaller, response: Response
) -> AnalyzeCommentResponse:
    """Score a comment. Unless `doNotStore` is set, a key that may send events also stores it."""
    text = _comment_text(body)
    if not body.requested_attributes:
        raise _invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    spans = await asyncio.to_thread(_sentences, text, replica) if body.span_annotations else []
    version, (whole, *parts) = await replica.score([text, *(sentence for sentence, _, _ in spans)])
    response.headers["Fopu-Model-Version"] = str(version)
    wanted = body.requested_attributes
    categories = _categories(wanted, whole.reasons, replica, drop=body.drop_unsupported_attributes)
    for name in categories:
        _check_score_type(wanted[name].score_type, name)

    if body.do_not_store or Right.EVENTS not in caller.rights:
        replica.note_unstored()
    else:
        # What the client withholds cannot be reported, so its lack of reports must not be learned.
        highest = max((reading(whole, each).score for each in categories.values()), default=0)
        hidden = highest > replica.settings.client_threshold
        post = Post(type="post", id=post_id(text), text=text, hidden=hidden)
        # Not in the threads that score, which a frozen database would use up.
        await run_in_threadpool(replica.record_together, post)

    replica.require_ready()
    places = [(begin, end) for _, begin, end in spans] or [(0, _utf16_length(text))]
    pieces = list(zip(places, parts or [whole], strict=True))
    scores = {
        name: _scores(whole, pieces, category, wanted[name].score_threshold)
        for name, category in categories.items()
    }
    return AnalyzeCommentResponse(
        attribute_scores={
            name: s for name, s in scores.items() if s.summary_score or s.span_scores
        },
        languages=body.languages or _UNDETERMINED,
        detected_languages=_UNDETERMINED,
        client_token=body.client_token,
    )


@router.post("/comments:suggestscore", response_model_exclude_none=True)
def suggest_score(
    body: SuggestCommentScoreRequest, replica: ThisReplica
) -> SuggestCommentScoreResponse:
    """Store a moderator's decision. A summary score of 0.5 or more upholds a report."""
    text = _comment_text(body)
    if not body.attribute_scores:
        raise _invalid("Missing attribute_scores")
    categories = _categories(body.attribute_scores, replica.scorer.model.reasons, replica)
    upheld: dict[str, bool] = {}
    for name, scores in body.attribute_scores.items():
        if scores.summary_score:
            _check_score_type(scores.summary_score.type, name)
            category = categories[name]
            upheld[category] = upheld.get(category, False) or scores.summary_score.value >= 0.5
        elif not scores.span_scores:
            raise _invalid(f"Missing summary_score or span_scores for attribute {name}")
    if upheld:
        replica.record(list(_feedback(text, upheld)), feedback=True)
    return SuggestCommentScoreResponse(
        requested_languages=body.languages,
        detected_languages=_UNDETERMINED,
        client_token=body.client_token,
    )


def post_id(text: str) -> str:
    """The two calls share no id, so a comment is known by its text."""
    return KNOWN_BY_TEXT + hashlib.sha256(text.encode()).hexdigest()


def _comment_text(body: AnalyzeCommentRequest | SuggestCommentScoreRequest) -> str:
    text, size = body.comment.text, len(body.comment.text.encode())
    if not text:
        raise _invalid("Comment must be non-empty.", "COMMENT_EMPTY")
    if size > MAX_COMMENT_BYTES:
        raise _invalid(
            "Comment text too long. Comment text was too many bytes. "
            f"Value ({size}) exceeded limit ({MAX_COMMENT_BYTES}).",
            "COMMENT_TOO_LONG",
        )
    if body.comment.type not in ("PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"):
        raise _invalid("Currently, only 'PLAIN_TEXT' comments are supported")
    return text


def _categories(
    names: Collection[str], known: Collection[str], replica: Replica, *, drop: bool = False
) -> dict[str, str]:
    """The category that answers for each attribute."""
    found = {name: replica.attributes.category(name, known) for name in names}
    answered = {name: category for name, category in found.items() if category is not None}
    if not drop and (refused := [name for name in names if name not in answered]):
        advice = replica.attributes.refuse(refused, known)
        raise _invalid(f"Unknown requested attribute: {refused[0]}. {advice}")
    return answered


def _scores(
    whole: Scored, pieces: list[tuple[tuple[int, int], Scored]], category: str, lowest: float
) -> AttributeScores:
    def shown(result: Scored) -> Probability | None:
        value = reading(result, category).score
        return Probability(value=value) if value >= lowest else None

    spans = [
        SpanScore(begin=begin, end=end, score=score)
        for (begin, end), part in pieces
        if (score := shown(part))
    ]
    return AttributeScores(summary_score=shown(whole), span_scores=spans or None)


def _feedback(text: str, upheld: dict[str, bool]) -> Iterator[Event]:
    post, now = post_id(text), datetime.now(UTC)
    yield Post(type="post", id=post, text=text)
    # The verdict on the whole post goes first, since it replaces those on its reasons.
    if OVERALL in upheld:
        yield Verdict(type="verdict", id=post, upheld=any(upheld.values()), at=now)
    reasons = {name: value for name, value in upheld.items() if name != OVERALL}
    for name, value in reasons.items():
        yield Verdict(type="verdict", id=post, upheld=value, reason=name, at=now)
    if any(upheld.values()):
        reason = next((name for name, value in reasons.items() if value), None)
        yield Report(type="report", id=post, reporter="perspective:moderators", reason=reason)


def _check_score_type(kind: str, attribute: str) -> None:
    if kind not in ("PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
        raise _invalid(
            f"Requested score type {kind[:50]} is not supported by attribute {attribute}"
        )


def _sentences(text: str, replica: Replica) -> list[tuple[str, int, int]]:
    """The author's own sentences as a reader sees them, each with its place in `text`."""
    seen = parts_of(replica.scorer.model)[0].trace(text)
    units = list(accumulate(map(_utf16_length, text), initial=0))
    places = ((it[0], *seen.span(*it.span())) for it in _SENTENCE.finditer(seen.text))
    return [(words, units[start], units[end]) for words, start, end in places if words.strip()]


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _invalid(message: str, error_type: str = "INVALID_REQUEST") -> Refusal:
    return Refusal(400, message, error_type=error_type)
