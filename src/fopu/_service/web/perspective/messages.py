"""Requests and responses. As in Google's APIs, a field may be camelCase, snake_case or null."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from fopu._service.events import mend

String = Annotated[str, BeforeValidator(mend)]
AttributeName = Annotated[str, Field(max_length=100)]
_Value = TypeVar("_Value")
ByAttribute = Annotated[dict[AttributeName, _Value], Field(max_length=50)]


def _example(**fields: Any) -> ConfigDict:
    request = {"comment": {"text": "You are an idiot."}, **fields}
    return ConfigDict(json_schema_extra={"examples": [request]})


class _Message(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class TextEntry(_Message):
    text: String = ""
    type: String = "PLAIN_TEXT"


class AttributeParameters(_Message):
    score_type: String = "PROBABILITY"
    score_threshold: float = 0.0


class Probability(_Message):
    value: float = Field(default=0.0, ge=0, le=1)
    type: String = "PROBABILITY"


class SpanScore(_Message):
    begin: int = Field(description="Counted in UTF-16 code units.")
    end: int
    score: Probability


class AttributeScores(_Message):
    summary_score: Probability | None = None
    span_scores: list[SpanScore] | None = None


class _AboutComment(_Message):
    comment: TextEntry = TextEntry()
    context: dict[str, Any] = Field(default={}, description="It is neither read nor stored.")
    languages: list[String] = []
    client_token: String | None = None


class AnalyzeCommentRequest(_AboutComment):
    model_config = _example(requestedAttributes={"TOXICITY": {}}, doNotStore=True)

    requested_attributes: ByAttribute[AttributeParameters] = {}
    do_not_store: bool = False
    span_annotations: bool = False
    drop_unsupported_attributes: bool = False


class AnalyzeCommentResponse(_Message):
    attribute_scores: dict[str, AttributeScores]
    languages: list[str]
    detected_languages: list[str]
    client_token: str | None = None


class SuggestCommentScoreRequest(_AboutComment):
    model_config = _example(attributeScores={"TOXICITY": {"summaryScore": {"value": 1}}})

    attribute_scores: ByAttribute[AttributeScores] = {}


class SuggestCommentScoreResponse(_Message):
    requested_languages: list[str]
    detected_languages: list[str]
    client_token: str | None = None


class GoogleStatus(BaseModel):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]] = []


class GoogleError(BaseModel):
    error: GoogleStatus
