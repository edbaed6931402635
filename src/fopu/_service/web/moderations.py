"""OpenAI's moderation route, for programs that let its URL be changed."""

import secrets
from typing import Literal

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from fopu._service.events import Post, Text
from fopu._service.settings import MAX_BATCH, MAX_TEXT_CHARACTERS
from fopu._service.web.access import ThisCaller
from fopu._service.web.attributes import OVERALL, Attributes, Reading, reading
from fopu._service.web.keys import Right
from fopu._service.web.perspective.comments import post_id
from fopu._service.web.refusal import Refusal
from fopu._service.web.replica import ThisReplica
from fopu._service.web.scorer import Scored

# OpenAI's clients require every one of these in each result.
_CATEGORIES = (
    "harassment",
    "harassment/threatening",
    "hate",
    "hate/threatening",
    "illicit",
    "illicit/violent",
    "self-harm",
    "self-harm/instructions",
    "self-harm/intent",
    "sexual",
    "sexual/minors",
    "violence",
    "violence/graphic",
)


class InputPart(BaseModel):
    type: Literal["text", "image_url"]
    text: Text = ""


class ModerationRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"input": "You are an idiot."}]})

    input: Text | list[Text] | list[InputPart] = Field(
        description="A text; several texts; or the parts of one text. Images are refused."
    )
    model: str | None = Field(default=None, description="Ignored.")


class Moderation(BaseModel):
    flagged: bool = Field(description="The outcome is review or hide, and not for a quote alone.")
    categories: dict[str, bool] = Field(description="OpenAI's, the model's own, and `overall`.")
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[Literal["text"]]] = Field(
        description="Empty for a category that was not assessed."
    )
    not_assessed: list[str] = Field(
        description="Their `false` and `0` are only what OpenAI's shape demands: not 'safe'."
    )


class Moderations(BaseModel):
    id: str
    model: str = Field(examples=["fopu-7"], description="It ends with the model's version.")
    results: list[Moderation]


class OpenAIProblem(BaseModel):
    message: str
    type: str
    param: None
    code: str | None


class OpenAIError(BaseModel):
    error: OpenAIProblem


router = APIRouter(
    prefix="/v1",
    tags=["OpenAI"],
    responses={
        "4XX": {"model": OpenAIError, "description": "Refused, in OpenAI's shape."},
        503: {"model": OpenAIError, "description": "The model is not ready, or is behind."},
    },
)


@router.post("/moderations")
async def moderate(
    body: ModerationRequest, replica: ThisReplica, caller: ThisCaller
) -> Moderations:
    """Score texts, in the shape of OpenAI's moderation API. A model that is ready stores nothing.

    One that is not answers 503, and keeps the texts to be taught on if the key may send events.
    """
    texts = _texts(body)
    if not replica.scorer.ready and Right.EVENTS in caller.rights:
        posts = [Post(type="post", id=post_id(text), text=text) for text in texts]
        await run_in_threadpool(replica.record, posts)
    replica.require_ready()
    version, results = await replica.score(texts)
    answering = _answering(replica.attributes, list(results[0].reasons))
    return Moderations(
        id=f"modr-{secrets.token_hex(16)}",
        model=f"fopu-{version}",
        results=[_moderation(result, answering) for result in results],
    )


def _texts(body: ModerationRequest) -> list[str]:
    if isinstance(body.input, str):
        return [body.input]
    if not 0 < len(body.input) <= MAX_BATCH:
        raise Refusal(400, f"input must hold between 1 and {MAX_BATCH:,} items.")
    parts = [each for each in body.input if isinstance(each, InputPart)]
    if not parts:
        return list(map(str, body.input))
    if any(part.type != "text" for part in parts):
        raise Refusal(400, "fopu reads only text. An image would go unchecked, so it is refused.")
    if len(text := "\n\n".join(part.text for part in parts)) > MAX_TEXT_CHARACTERS:
        raise Refusal(413, f"A text may hold at most {MAX_TEXT_CHARACTERS:,} characters.")
    return [text]


def _answering(attributes: Attributes, known: list[str]) -> dict[str, str | None]:
    theirs = {name: attributes.category(name, known) for name in _CATEGORIES}
    return {name: name for name in known} | theirs | {"overall": OVERALL}


def _moderation(result: Scored, answering: dict[str, str | None]) -> Moderation:
    found = {
        name: Reading(0.0, False) if category is None else reading(result, category)
        for name, category in answering.items()
    }
    return Moderation(
        flagged=found["overall"].flagged,
        categories={name: each.flagged for name, each in found.items()},
        category_scores={name: each.score for name, each in found.items()},
        category_applied_input_types={
            name: [] if category is None else ["text"] for name, category in answering.items()
        },
        not_assessed=[name for name, category in answering.items() if category is None],
    )
