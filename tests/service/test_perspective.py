"""The Perspective API, as Google's Python client and Coral Talk call it."""

import hashlib
import json
import logging

import httplib2
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError

from fopu import Moderator
from fopu._service.web.attributes import USUAL_SIX

KEY = "a-key-for-everything"
ANALYZE, SUGGEST = "/v1alpha1/comments:analyze", "/v1alpha1/comments:suggestscore"


def question(text="hello", **more):
    return {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}, **more}


@pytest.fixture(scope="module")
def server(in_process, trained):
    server = in_process(trained, environment={"FOPU_API_KEY": KEY, "FOPU_SCORE_KEY": "score-only"})
    server.http.headers["Authorization"] = f"Bearer {KEY}"
    server.listen()
    return server


@pytest.fixture(scope="module")
def service(in_process, trained):
    return in_process(trained)


def google(server, key=KEY):
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{server.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
        cache_discovery=False,
        http=httplib2.Http(proxy_info=None),
    )


def test_googles_client_scores_and_suggests(server, abusive):
    with google(server) as client:
        body = question(abusive, clientToken="t", languages=["en"], doNotStore=True)
        answer = client.comments().analyze(body=body).execute()
        suggestion = {
            "comment": {"text": "suggested"},
            "attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}},
            "clientToken": "s",
        }
        assert client.comments().suggestscore(body=suggestion).execute()["clientToken"] == "s"
    expected = {"value": server.score(abusive)["results"][0]["score"], "type": "PROBABILITY"}
    assert answer["attributeScores"]["TOXICITY"]["summaryScore"] == expected
    assert (answer["languages"], answer["clientToken"]) == (["en"], "t")


def test_googles_client_reads_our_errors(server):
    with google(server, "wrong") as client, pytest.raises(HttpError) as caught:
        client.comments().analyze(body=question()).execute()
    assert caught.value.status_code == 400
    assert caught.value.reason.startswith("API key not valid.")

    with google(server) as client, pytest.raises(HttpError) as caught:
        client.comments().analyze(body=question("")).execute()
    assert caught.value.error_details[0]["errorType"] == "COMMENT_EMPTY"


def test_googles_client_sends_a_batch_and_each_calls_key_is_checked(server):
    results = {}
    with google(server) as client, google(server, "wrong") as stranger:
        batch = client.new_batch_http_request(lambda name, *result: results.update({name: result}))
        batch.add(client.comments().analyze(body=question("h\u00e9llo\n\nthere")), request_id="a")
        batch.add(client.comments().analyze(body=question("")), request_id="empty " * 20)
        batch.add(stranger.comments().analyze(body=question()), request_id="stranger")
        batch.execute()
    assert "TOXICITY" in results["a"][0]["attributeScores"]
    assert results["empty " * 20][1].reason == "Comment must be non-empty."
    assert results["stranger"][1].reason.startswith("API key not valid.")


def test_corals_calls_are_joined_by_their_text(server, abusive):
    def coral(path, body, key=KEY):
        answer = server.http.post(
            path, params={"key": key}, json=body, headers={"Authorization": ""}
        )
        return answer.raise_for_status().json()

    def queue(name):
        return {case["text"]: case for case in server.get(f"/v1/reviews?queue={name}")["cases"]}

    def analyze(text, store, key=KEY):
        comment = {"text": text}
        body = {"comment": comment, "languages": ["en"], "doNotStore": not store}
        return coral(ANALYZE, body | {"requestedAttributes": {"TOXICITY": {}}}, key)

    analyze(f"{abusive} unstored", store=False)
    analyze(f"{abusive} unauthorised", store=True, key="score-only")
    assert (
        analyze(abusive, store=True)["attributeScores"]["TOXICITY"]["summaryScore"]["value"] > 0.5
    )
    server.learn()
    withheld = queue("hidden")
    assert list(withheld) == [abusive]
    assert withheld[abusive]["id"] == f"perspective:{hashlib.sha256(abusive.encode()).hexdigest()}"

    context = json.dumps({"url": "https://news.example/story", "id": "c1", "parentID": None})
    feedback = {
        "comment": {"text": abusive},
        "context": {"entries": [{"text": context}]},
        "attributeScores": {"TOXICITY": {"summaryScore": {"value": 1}}},
        "languages": ["en"],
        "communityId": "Coral:https://news.example",
        "clientToken": "comment:c1",
    }
    assert coral(SUGGEST, feedback)["requestedLanguages"] == ["en"]
    assert queue("hidden") == {}


def test_feedback_is_learned_beyond_the_reporter_cap(in_process):
    service = in_process(reporter_cap=1)
    for text, value in (("one", 1), ("two", 1), ("three", 0)):
        scores = {"TOXICITY": {"summary_score": {"value": value}}}
        service.post(SUGGEST, {"comment": {"text": text}, "attribute_scores": scores})
    summary = service.summary()
    assert (summary.rows, summary.reports) == (3, 2)


def test_it_warns_when_nothing_is_stored(in_process, trained):
    service = in_process(trained)

    def warned():
        return any(
            "doNotStore" in each["message"] for each in service.get("/v1/status")["warnings"]
        )

    assert not warned()
    for _ in range(10):
        service.post(ANALYZE, question(doNotStore=True))
    assert warned()
    assert service.query("SELECT id FROM posts") == []
    service.send([{"type": "post", "id": 1, "text": "sent another way"}])
    assert not warned()


def test_spans_point_into_the_markup_and_pass_over_a_quote(service, abusive):
    text = f"<blockquote>{abusive}</blockquote><p>\U0001f600 Tea &amp; cake. <b>Thanks</b> all</p>"
    answer = service.http.post(ANALYZE, json=question(text, spanAnnotations=True)).json()
    spans, units = answer["attributeScores"]["TOXICITY"]["spanScores"], text.encode("utf-16-le")
    first, second = (units[2 * it["begin"] : 2 * it["end"]].decode("utf-16-le") for it in spans)
    assert first == "\U0001f600 Tea &amp; cake. "
    assert second.startswith("Thanks</b> all")
    assert max(span["score"]["value"] for span in spans) < 0.5


def test_spans_count_utf16_units(service, abusive):
    text = f"Nice \U0001f600 day. {abusive}"
    answer = service.http.post(ANALYZE, json=question(text, spanAnnotations=True, languages=None))
    spans = answer.json()["attributeScores"]["TOXICITY"]["spanScores"]
    assert (spans[0]["begin"], spans[0]["end"], spans[1]["begin"]) == (0, 13, 13)
    assert spans[-1]["end"] == len(text.encode("utf-16-le")) // 2
    assert spans[0]["score"]["value"] < max(span["score"]["value"] for span in spans)
    assert answer.headers["Fopu-Model-Version"] == "1"


def test_low_scores_and_other_attributes_can_be_left_out(service):
    wanted = {"TOXICITY": {"scoreThreshold": 0.999}, "THREAT": {}}
    body = question(requestedAttributes=wanted, dropUnsupportedAttributes=True)
    assert service.post(ANALYZE, body)["attributeScores"] == {}


@pytest.mark.parametrize(
    ("change", "error_type", "message"),
    [
        ({"comment": {}}, "COMMENT_EMPTY", "Comment must be non-empty."),
        ({"comment": {"text": "\u00e9" * 10_241}}, "COMMENT_TOO_LONG", "(20482) exceeded limit"),
        ({"requestedAttributes": {}}, "NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes"),
        ({"requestedAttributes": {"THREAT": {}}}, "INVALID_REQUEST", "attribute: THREAT"),
        ({"requestedAttributes": {"TOXICITY": {"scoreType": "RAW"}}}, "INVALID_REQUEST", "RAW"),
        ({"comment": {"text": "a", "type": "HTML"}}, "INVALID_REQUEST", "only 'PLAIN_TEXT'"),
        ({"comment": 7}, "INVALID_REQUEST", "comment"),
    ],
)
def test_errors_have_perspectives_shape(service, change, error_type, message):
    answer = service.http.post(ANALYZE, json=question() | change)
    error = answer.json()["error"]
    assert (answer.status_code, error["code"], error["status"]) == (400, 400, "INVALID_ARGUMENT")
    assert error["details"][0]["errorType"] == error_type
    assert message in error["message"]


def test_the_quota_error_has_googles_shape(in_process):
    http = in_process(rate_limit=1).http
    answers = (http.post(ANALYZE, json=question()) for _ in range(20))
    error = next(answer for answer in answers if answer.status_code == 429).json()["error"]
    assert error["message"].startswith("Quota exceeded for quota metric")
    assert error["details"][0]["reason"] == "RATE_LIMIT_EXCEEDED"


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", b"{}"),
        ("multipart/mixed; boundary=b", b"--b\n\nPOST /v1/models/rebuild HTTP/1.1\n\n--b--"),
        ("multipart/mixed; boundary=b", b"--b\n\xff\xfe--b--"),
    ],
)
def test_a_batch_reaches_only_perspectives_routes(service, content_type, body):
    answer = service.http.post("/batch", content=body, headers={"Content-Type": content_type})
    assert answer.json()["error"]["code"] == 400


def values(answer):
    return {name: it["summaryScore"]["value"] for name, it in answer["attributeScores"].items()}


def asking(*names, text="hello", **more):
    return question(text, requestedAttributes={name: {} for name in names}, **more)


def test_each_attribute_is_answered_by_its_category(in_process, by_reason):
    service = in_process(by_reason, attributes=("INCOHERENT=Spam",))
    text = "Cheap pills at my shop."
    (result,) = service.score(text)["results"]
    spam, hate = (result["reasons"][name]["score"] for name in ("spam", "identity_hate"))
    expected = {
        "TOXICITY": result["score"],
        "SPAM": spam,
        "INCOHERENT": spam,
        "IDENTITY_ATTACK": hate,
        "IDENTITY_ATTACK_EXPERIMENTAL": hate,
    }
    assert values(service.post(ANALYZE, asking(*expected, text=text))) == expected
    assert hate < 0.5 < spam
    refused = service.http.post(ANALYZE, json=asking("THREAT")).json()["error"]["message"]
    assert "--attribute THREAT=CATEGORY, with one of: identity_hate, spam" in refused


def test_a_bases_labels_answer_too(in_process, by_reason):
    service = in_process(Moderator(base=by_reason))
    asked = asking("SPAM", "IDENTITY_ATTACK", text="Cheap pills at my shop.")
    scores = values(service.post(ANALYZE, asked))
    assert scores["IDENTITY_ATTACK"] < 0.5 < scores["SPAM"]


def test_a_suggestion_is_a_verdict_on_its_category(in_process, by_reason):
    service = in_process(by_reason)
    said = {"TOXICITY": 0, "SPAM": 1, "IDENTITY_ATTACK": 0}
    scores = {name: {"summaryScore": {"value": value}} for name, value in said.items()}
    service.post(SUGGEST, {"comment": {"text": "a"}, "attributeScores": scores})
    assert service.query("SELECT kind, reason FROM events ORDER BY key") == [
        ("uphold", None),
        ("uphold", "spam"),
        ("dismiss", "identity_hate"),
        ("report", "spam"),
    ]


def test_one_score_stands_for_the_usual_six_only_when_told_to(in_process, trained, abusive, caplog):
    strict, lenient = in_process(trained), in_process(trained, one_score=True)
    six = asking(*USUAL_SIX, text=abusive)
    score = lenient.score(abusive)["results"][0]["score"]
    assert values(lenient.post(ANALYZE, six)) == dict.fromkeys(USUAL_SIX, score)
    assert "--attribute SPAM" in lenient.http.post(ANALYZE, json=asking("SPAM")).text

    def warnings():
        found = strict.get("/v1/status")["warnings"]
        return [each for each in found if each["kind"] == "attribute"]

    strict.post(ANALYZE, six | {"dropUnsupportedAttributes": True})
    assert warnings() == []
    logging.getLogger("fopu").addHandler(caplog.handler)
    try:
        for body in (six, six, asking("a\nforged line")):
            assert strict.http.post(ANALYZE, json=body).status_code == 400
    finally:
        logging.getLogger("fopu").removeHandler(caplog.handler)
    message = strict.http.post(ANALYZE, json=six).json()["error"]["message"]
    assert message.startswith("Unknown requested attribute: SEVERE_TOXICITY.")
    (warning,) = warnings()
    (logged,) = {record for record in caplog.records if "SEVERE_TOXICITY" in record.getMessage()}
    for said in (message, str(warning), logged.getMessage()):
        assert "--one-score" in said
    assert "THREAT" in warning["message"]
    assert "forged" not in caplog.text + str(warning)


@pytest.mark.parametrize("content_type", [None, "application/x-www-form-urlencoded", "text/plain"])
@pytest.mark.parametrize(
    "body",
    [
        json.dumps(question("h\u00e9llo \ud83d")),
        "{comment: {text: 'h\u00e9llo \ufffd'}, requestedAttributes: {TOXICITY:{},} }",
    ],
)
def test_it_reads_what_google_read(service, body, content_type):
    headers = {"Content-Type": content_type} if content_type else {}
    answer = service.http.post(ANALYZE, content=body.encode(), headers=headers)
    assert values(answer.json()) == values(service.post(ANALYZE, question("h\u00e9llo \ufffd")))


@pytest.mark.parametrize(
    "body",
    [b"", b"{comment", b"\xff\xfe\xfd", b"{a:" * 50_000, b"[" * 50_000, b"{a:%b}" % (b"9" * 9_000)],
    ids=range(6),
)
def test_a_body_that_is_no_json_is_a_bad_request(service, body):
    assert service.http.post(ANALYZE, content=body).json()["error"]["code"] == 400


def test_a_listed_origin_reaches_perspectives_routes_and_no_others(in_process, trained):
    listed = "https://news.example"
    http = in_process(trained, origins=(listed,), environment={"FOPU_API_KEY": KEY}).http

    def sent(origin, path=f"{ANALYZE}?key={KEY}", method="POST", **more):
        headers = {"Origin": origin, "Sec-Fetch-Site": "cross-site", **more}
        answer = http.request(method, path, json=question(), headers=headers)
        return answer.status_code, answer.headers.get("Access-Control-Allow-Origin")

    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-a"}
    assert sent(listed, ANALYZE, "OPTIONS", **asked) == sent(listed) == (200, listed)
    assert sent(listed, ANALYZE) == (400, listed)
    assert sent(f"{listed}.evil") == (403, None)
    assert sent(listed, "/v1/score", Authorization=f"Bearer {KEY}") == (403, None)


def test_the_clients_threshold_says_what_was_hidden(in_process, trained, stream):
    texts = list(dict.fromkeys(stream.texts[:300]))
    scores = trained.score(texts)
    middling = texts[abs(scores - 0.7).argmin()]
    score = trained.score(middling)
    for threshold, hidden in [(score - 0.01, 1), (score + 0.01, 0), (1, 0)]:
        service = in_process(trained, client_threshold=threshold)
        service.post(ANALYZE, question(middling))
        assert len(service.query("SELECT id FROM posts")) == 1
        assert len(service.query("SELECT key FROM events WHERE kind = 'hide'")) == hidden


@pytest.mark.parametrize(
    "flag", ["--client-threshold=80", "--allow-origin=*", "--attribute=INSULT="]
)
def test_a_bad_setting_is_named(run_cli, flag, tmp_path):
    assert flag.partition("=")[0] in run_cli("serve", flag, "--data", tmp_path, expect=2).err


def test_a_moderators_decision_shows_in_the_score(in_process, trained, abusive):
    service, kind = in_process(trained), "Thanks for lending me the ladder on Sunday."

    def scores():
        return [values(service.post(ANALYZE, question(text))) for text in (abusive, kind)]

    assert [round(each["TOXICITY"]) for each in scores()] == [1, 0]
    for text, value in ((abusive, 0), (kind, 1)):
        said = {"TOXICITY": {"summaryScore": {"value": value}}}
        service.post(SUGGEST, {"comment": {"text": text}, "attributeScores": said})
    service.replica.refresh()
    assert scores() == [{"TOXICITY": 0}, {"TOXICITY": 1}]
    results = service.post("/v1/moderations", {"input": [abusive, kind]})["results"]
    assert [result["flagged"] for result in results] == [False, True]
