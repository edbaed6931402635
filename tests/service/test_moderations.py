"""`/v1/moderations`, as OpenAI's client, LibreChat and LiteLLM call it."""

from contextlib import closing

import openai
import pytest
from pydantic import BaseModel

from .connectors.servers import Loopback, forward

KEY, PATH = "a-key-that-scores", "/v1/moderations"
HATE, SPAM, KIND = "Your sort are all vermin", "Cheap pills at my shop", "Thanks for the help"


@pytest.fixture(scope="module")
def service(in_process, by_reason):
    environment = {"FOPU_SCORE_KEY": KEY}
    service = in_process(by_reason, environment=environment, attributes=("illicit=spam",))
    service.http.headers["Authorization"] = f"Bearer {KEY}"
    return service


@pytest.fixture(scope="module")
def client(service):
    with closing(Loopback()) as front:
        front.answer = lambda request: forward(request, service)
        with openai.OpenAI(
            api_key=KEY,
            base_url=f"{front.url}/v1",
            http_client=openai.DefaultHttpxClient(trust_env=False),
            _strict_response_validation=True,
        ) as client:
            yield client


def test_the_official_client_reads_it_strictly(client, service):
    answer = client.moderations.create(model="omni-moderation-latest", input=[HATE, SPAM, KIND])
    assert answer.model == "fopu-1"
    found = [(it.flagged, it.categories.hate, it.categories.illicit) for it in answer.results]
    assert found == [(True, True, False), (True, False, True), (False, False, False)]
    own = service.score(SPAM)["results"][0]
    scores = answer.results[1].category_scores
    assert (scores.overall, scores.spam) == (own["score"], own["reasons"]["spam"]["score"])
    assert service.query("SELECT id FROM posts") == []


def test_what_was_not_assessed_is_marked(client):
    (result,) = client.moderations.create(input=KIND).results
    applied = result.category_applied_input_types.model_dump(by_alias=True)
    assessed = {name for name, types in applied.items() if types == ["text"]}
    assert assessed == {"hate", "illicit", "overall", "spam", "identity_hate"}
    assert set(result.not_assessed) == applied.keys() - assessed
    assert "sexual/minors" in result.not_assessed


def test_the_parts_of_one_input_get_one_result_and_an_image_gets_none(client):
    parts = [{"type": "text", "text": text} for text in ("Look:", SPAM)]
    assert [it.flagged for it in client.moderations.create(input=parts).results] == [True]
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
    with pytest.raises(openai.BadRequestError, match="only text"):
        client.moderations.create(input=[*parts, image])


def test_the_official_client_reads_our_errors(client):
    with pytest.raises(openai.AuthenticationError) as caught:
        client.with_options(api_key="wrong").moderations.create(input=KIND)
    assert caught.value.code == "invalid_api_key"
    for bad in ([], 7, [{"type": "audio"}], ["a"] * 1001):
        with pytest.raises(openai.BadRequestError) as caught:
            client.moderations.create(input=bad)
        assert caught.value.body["message"].startswith("input")


@pytest.mark.parametrize(("sent", "blocked"), [(SPAM, True), (KIND, False), ([KIND, HATE], True)])
def test_librechat_sends_no_model_and_reads_only_the_flags(service, sent, blocked):
    results = service.post(PATH, {"input": sent})["results"]
    assert any(result["flagged"] for result in results) == blocked


def test_an_empty_message_gets_a_result(service):
    assert len(service.post(PATH, {"input": ""})["results"]) == 1


def test_litellm_finds_its_fields_and_names_the_violations(service):
    class Result(BaseModel, strict=True):
        flagged: bool
        categories: dict[str, bool]
        category_scores: dict[str, float]
        category_applied_input_types: dict[str, list[str]]

    answer = service.post(PATH, {"model": "omni-moderation-latest", "input": HATE})
    result = Result(**answer["results"][0])
    violations = {name for name, violated in result.categories.items() if violated}
    assert violations == {"hate", "identity_hate", "overall"}
