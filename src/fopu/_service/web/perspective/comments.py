"""`comments:analyze` and `comments:suggestscore`. Clients match on the wording of the errors."""

import asyncio
import hashlib
import re
from datetime import UTC, datetime
from itertools import accumulate

from fastapi import APIRouter, Request, Response

from fopu._models.moderator import parts_of
from fopu._service.events import Event, Post, Report, Verdict
from fopu._service.web.keys import Right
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
from fopu._text.markup import trace

router = APIRouter(
    prefix="/v1alpha1",
    tags=["Perspective"],
    responses={
        "4XX": {"model": GoogleError, "description": "Refused, in Google's shape."},
        503: {"model": GoogleError, "description": "The database is full or unreachable."},
    },
)

MAX_COMMENT_BYTES = 20_480
_UNDETERMINED = ["und"]  # the model reads any script, and does not tell languages apart
_SENTENCE = re.compile(r".+?(?:[.!?]\s+|[\u3002\uff01\uff1f\n]\s*|\Z)", re.DOTALL)


@router.post("/comments:analyze", response_model_exclude_none=True)
async def analyze(
    body: AnalyzeCommentRequest, replica: ThisReplica, request: Request, response: Response
) -> AnalyzeCommentResponse:
    """Score a comment. Unless `doNotStore` is set, a key that may send events also stores it."""
    text = _comment_text(body)
    thresholds = _wanted_attributes(body, replica)
    spans = await asyncio.to_thread(_sentences, text, replica) if body.span_annotations else []
    version, (whole, *parts) = await replica.score([text, *(sentence for sentence, _, _ in spans)])
    response.headers["Fopu-Model-Version"] = str(version)

    if body.do_not_store or Right.EVENTS not in request.scope["rights"]:
        replica.note_unstored()
    else:
        # Clients withhold what we flag, so its lack of reports must not be learned.
        replica.record_soon(Post(type="post", id=post_id(text), text=text, hidden=whole.flagged))

    def above(threshold: float) -> AttributeScores:
        span_scores = [
            SpanScore(begin=begin, end=end, score=Probability(value=part.score))
            for (_, begin, end), part in zip(spans, parts, strict=True)
        ] or [SpanScore(begin=0, end=_utf16_length(text), score=Probability(value=whole.score))]
        return AttributeScores(
            summary_score=Probability(value=whole.score) if whole.score >= threshold else None,
            span_scores=[span for span in span_scores if span.score.value >= threshold] or None,
        )

    scores = {name: above(threshold) for name, threshold in thresholds.items()}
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
    for name, scores in body.attribute_scores.items():
        if name not in replica.settings.attributes:
            raise _invalid(f"Unknown requested attribute: {name}")
        if scores.summary_score:
            _check_score_type(scores.summary_score.type, name)
        elif not scores.span_scores:
            raise _invalid(f"Missing summary_score or span_scores for attribute {name}")

    values = [s.summary_score.value for s in body.attribute_scores.values() if s.summary_score]
    if values:
        post, upheld = post_id(text), max(values) >= 0.5
        events: list[Event] = [
            Post(type="post", id=post, text=text),
            Verdict(type="verdict", id=post, upheld=upheld, at=datetime.now(UTC)),
        ]
        if upheld:
            events.append(Report(type="report", id=post, reporter="perspective:moderators"))
        replica.record(events, feedback=True)
    return SuggestCommentScoreResponse(
        requested_languages=body.languages,
        detected_languages=_UNDETERMINED,
        client_token=body.client_token,
    )


def post_id(text: str) -> str:
    """The two calls share no id, so a comment is known by its text."""
    return f"perspective:{hashlib.sha256(text.encode()).hexdigest()}"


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
    if body.comment.type == "HTML":
        raise _invalid("Currently, only 'PLAIN_TEXT' comments are supported")
    if body.comment.type not in ("PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"):
        raise _invalid("Unknown text type")
    if body.context and body.context.entries and body.context.article_and_parent_comment:
        raise _invalid(
            "Context can have either entries or article_and_parent_comment, "
            "but both fields were populated."
        )
    return text


def _wanted_attributes(body: AnalyzeCommentRequest, replica: Replica) -> dict[str, float]:
    """Each attribute to answer for, with the lowest score to show."""
    if not body.requested_attributes:
        raise _invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    wanted = {}
    for name, parameters in body.requested_attributes.items():
        if name in replica.settings.attributes:
            _check_score_type(parameters.score_type, name)
            wanted[name] = parameters.score_threshold
        elif not body.drop_unsupported_attributes:
            raise _invalid(f"Unknown requested attribute: {name}")
    return wanted


def _check_score_type(kind: str, attribute: str) -> None:
    if kind not in ("PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
        raise _invalid(
            f"Requested score type {kind[:50]} is not supported by attribute {attribute}"
        )


def _sentences(text: str, replica: Replica) -> list[tuple[str, int, int]]:
    """The author's own sentences as a reader sees them, each with its place in `text`."""
    seen = trace(text, parts_of(replica.scorer.model)[0].markup)
    units = list(accumulate(map(_utf16_length, text), initial=0))
    places = ((it[0], *seen.span(*it.span())) for it in _SENTENCE.finditer(seen.text))
    return [(words, units[start], units[end]) for words, start, end in places if words.strip()]


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _invalid(message: str, error_type: str = "INVALID_REQUEST") -> Refusal:
    return Refusal(400, message, error_type=error_type)
