"""The discovery document, from which Google's clients build their methods."""

from functools import cache
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from fopu._service.web.perspective import messages
from fopu._service.web.refusal import Refusal

router = APIRouter(include_in_schema=False)

_METHODS: dict[str, tuple[type[BaseModel], type[BaseModel]]] = {
    "analyze": (messages.AnalyzeCommentRequest, messages.AnalyzeCommentResponse),
    "suggestscore": (messages.SuggestCommentScoreRequest, messages.SuggestCommentScoreResponse),
}
_QUERY_PARAMETERS = ("key", "alt", "fields", "prettyPrint", "quotaUser", "$.xgafv")


@router.get("/$discovery/rest")
async def discovery(request: Request, version: str = "v1alpha1") -> dict[str, Any]:
    """It names no OAuth scopes: with any, Google's client would look for cloud credentials."""
    if version != "v1alpha1":
        raise Refusal(404, "The only version is v1alpha1.")
    methods = {
        name: {
            "id": f"commentanalyzer.comments.{name}",
            "path": f"v1alpha1/comments:{name}",
            "httpMethod": "POST",
            "parameters": {},
            "parameterOrder": [],
            "request": {"$ref": question.__name__},
            "response": {"$ref": answer.__name__},
        }
        for name, (question, answer) in _METHODS.items()
    }
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "protocol": "rest",
        "rootUrl": str(request.base_url),
        "baseUrl": str(request.base_url),
        "servicePath": "",
        "batchPath": "batch",
        "parameters": {name: {"type": "string", "location": "query"} for name in _QUERY_PARAMETERS},
        "schemas": _schemas(),
        "resources": {"comments": {"methods": methods}},
    }


@cache
def _schemas() -> dict[str, Any]:
    models = [model for pair in _METHODS.values() for model in pair]
    _, found = models_json_schema(
        [(model, "validation") for model in models], ref_template="{model}"
    )
    return {name: {"id": name, **_simplify(schema)} for name, schema in found["$defs"].items()}


def _simplify(schema: dict[str, Any]) -> dict[str, Any]:
    """Cut a JSON Schema down to the dialect of discovery documents."""
    if "anyOf" in schema:
        return _simplify(schema["anyOf"][0])
    simple: dict[str, Any] = {key: schema[key] for key in ("$ref", "type") if key in schema}
    if "properties" in schema:
        simple["properties"] = {name: _simplify(s) for name, s in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            simple[key] = _simplify(schema[key])
    return simple
