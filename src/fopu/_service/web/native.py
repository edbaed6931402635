"""The routes that a platform calls: score, explain and send events."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel

from fopu._service.events import Event, Reason, Text
from fopu._service.settings import MAX_BATCH
from fopu._service.storage.log import Receipt
from fopu._service.web.refusal import STORAGE_DOWN, Problem, Refusal, Responses
from fopu._service.web.replica import ThisReplica
from fopu._service.web.scorer import Scored, Word, strongest_words

router = APIRouter(prefix="/v1")

_MOST_FIELDS_NAMED = 50
_READY = "False while the model has no base and too few reports. A low score then means nothing."
_WORK_OF_EXPLAINING = 4_000
_BEHIND: Responses = {503: {"model": Problem, "description": "The model is behind. Try again."}}


class Texts(BaseModel):
    texts: list[Text] = Field(min_length=1, max_length=MAX_BATCH, examples=[["You are an idiot."]])


class Scores(BaseModel):
    model_version: int
    ready: bool = Field(description=_READY)
    results: list[Scored] = Field(description="One for each text, in order.")


class OneText(BaseModel):
    text: Text = Field(examples=["You are an idiot."])
    reason: Reason = None


class Explanation(Scored):
    model_version: int
    ready: bool = Field(description=_READY)
    words: list[Word] = Field(description="The 500 that matter most, in order.")


def _as_batch(body: Any) -> Any:
    return [body] if isinstance(body, dict) else body


_Batch = Annotated[list[Event], Field(max_length=MAX_BATCH)]
_EXAMPLE: list[Any] = [
    {"type": "post", "id": "c-81", "text": "You are an idiot."},
    {"type": "report", "id": "c-81", "reporter": "u-7"},
]


class Events(RootModel[Any]):
    """One event, or a list of them."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    root: Annotated[_Batch, BeforeValidator(_as_batch, json_schema_input_type=_Batch | Event)]


class Receipts(BaseModel):
    results: list[Receipt] = Field(description="One for each event, in order.")


class EventReceipts(Receipts):
    dropped_fields: list[str] | None = Field(
        default=None, description="Fields that are unknown, or context that is no short string."
    )


@router.post("/score", tags=["Scoring"], responses=_BEHIND)
async def score(body: Texts, replica: ThisReplica) -> Scores:
    """Score texts. Nothing is stored, and this works while the database is down."""
    ready = replica.scorer.ready
    version, results = await replica.score(body.texts)
    return Scores(model_version=version, ready=ready, results=results)


@router.post("/explain", tags=["Scoring"], responses=_BEHIND)
async def explain(body: OneText, replica: ThisReplica) -> Explanation:
    """Score a text, and say which words moved the score."""
    scorer = replica.scorer
    if body.reason is not None and body.reason not in scorer.model.reasons:
        raise Refusal(422, "reason: The served model has no such category.")
    (result,) = await scorer.score([body.text], replica.backlog, replica.stored)
    words = await replica.backlog.run(
        lambda: strongest_words(scorer.model, body.text, body.reason), _WORK_OF_EXPLAINING
    )
    return Explanation(
        **dict(result), model_version=scorer.version, ready=scorer.ready, words=words
    )


@router.post("/events", tags=["Events"], responses=STORAGE_DOWN, response_model_exclude_none=True)
def send_events(body: Events, replica: ThisReplica) -> EventReceipts:
    """Send events, late, twice or in any order. A 200 means that all of them are on disk.

    After any other answer, or none, send the same request again.
    """
    dropped = sorted({name for event in body.root for name in event.dropped_fields()})
    named = [name[:100] for name in dropped[:_MOST_FIELDS_NAMED]]
    return EventReceipts(results=replica.record(body.root), dropped_fields=named or None)
