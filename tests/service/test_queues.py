"""The review queues, and a team that works through them."""

import pytest

from fopu._service.storage.queues import CLAIM_SECONDS

ADMIN = {"FOPU_API_KEY": "admin"}


def post(id, text, **more):
    return {"type": "post", "id": id, "text": text, **more}


@pytest.fixture
def service(in_process, trained, stream, database_url):
    """No post has had its wait, so none is learned."""
    service = in_process(trained, database=database_url, wait=3600)
    service.send(stream.events(0, 1500))
    assert service.summary().rows == trained.summary().rows
    return service


def test_the_flagged_and_unreported_come_worst_first_and_every_queue_pages_and_filters(
    service, trained, stream
):
    found = trained.assess(stream.texts[:1500])
    missed = [n for n in range(1500) if found.flagged[n] and not stream.reported[n]]
    missed.sort(key=lambda n: -found.score[n])
    assert len(missed) > 50
    assert service.queue("unreported") == list(map(str, missed))
    assert service.queue("reported") == [str(it["id"]) for it in stream.reports(0, 1500)][::-1]

    religious = found.groups[:, found.group_names.index("religion")]
    assert service.queue("unreported", group="religion") == [str(n) for n in missed if religious[n]]

    service.send([{"type": "report", "id": missed[0], "reporter": "ann", "reason": "Off Topic"}])
    service.learn()
    account = service.post("/v1/reporters/lookup", {"name": "ann"})["account"]
    assert service.queue("unreported")[0] == str(missed[1])
    assert service.queue("reported", reason="off-topic") == [str(missed[0])]
    assert service.queue("reported", reporter=account) == [str(missed[0])]
    assert service.get("/v1/reviews")["reasons"] == ["off_topic", "other"]


def test_two_never_get_the_same_post_nor_overwrite_each_other(service):
    def take(seat, **more):
        return service.post("/v1/reviews/next", {"queue": "reported", "seat": seat, **more})["case"]

    def rule(seat, case, upheld):
        ruling = {"id": case["id"], "upheld": upheld, "seat": seat}
        return service.http.post("/v1/reviews/verdict", json=ruling)

    ann, bob = take("ann"), take("bob")
    assert ann["id"] != bob["id"] == take("bob", id=ann["id"])["id"]
    assert "is reviewing" in rule("bob", ann, False).json()["detail"]

    assert rule("ann", ann, True).json()["results"] == ["accepted"]
    assert rule("ann", ann, True).json()["results"] == ["duplicate"]
    refused = rule("bob", ann, False)
    assert (refused.status_code, "upheld this already" in refused.text) == (409, True)

    assert take("bob", skip=[bob["id"]])["id"] != bob["id"] == take("ann")["id"]
    with service.database.write() as connection:
        connection.exec_driver_sql(f"UPDATE claims SET until = until - {CLAIM_SECONDS}")
    assert take("cat")["id"] == bob["id"]

    service.send([{"type": "delete", "id": bob["id"]}])
    assert "erased" in rule("cat", bob, True).text
    assert bob["id"] not in service.queue("reported")


def test_a_new_sample_keeps_the_open_posts_of_the_last(in_process, trained, stream):
    service = in_process(trained)
    service.send(stream.events(0, 1000))
    service.learn()
    service.post("/v1/reviews/sample")
    judged, *others = service.queue("sample")
    service.post("/v1/reviews/verdict", {"id": judged, "upheld": False})
    service.post("/v1/reviews/sample")
    assert set(others) < set(service.queue("sample"))
    assert len(service.queue("sample")) == 100


def test_a_withdrawn_verdict_returns_to_its_queue_and_is_unlearned(in_process, trained, stream):
    service, untouched = in_process(trained), in_process(trained)
    for each in (service, untouched):
        each.send([*stream.posts(0, 300), post("odd", "zorblat the quenk")])
        each.checkpoint()
    missed = service.queue("unreported")
    for id in (missed[0], "odd"):
        service.post("/v1/reviews/verdict", {"id": id, "upheld": True})
    service.checkpoint()
    assert service.queue("unreported") == missed[1:]
    assert service.score("zorblat")["results"] != untouched.score("zorblat")["results"]

    for id in (missed[0], "odd"):
        assert service.post("/v1/reviews/withdraw", {"id": id})["results"] == ["accepted"]
    assert service.queue("unreported") == missed
    assert service.decide("zorblat the quenk") == ("allow", "score", None)
    service.relearn()
    assert service.score("zorblat")["results"] == untouched.score("zorblat")["results"]
    newest = service.get("/v1/models")["versions"][0]
    assert (newest["origin"], newest["parent"], newest["summary"]["verdicts"]) == (
        "relearned",
        2,
        0,
    )


def test_a_quote_that_matches_no_earlier_post_counts_as_the_authors_words(in_process, trained):
    insult, invented = "Get lost, you witless buffoon.", "Nobody wants you here, moron. Go away."
    long = "The bake sale moves to the north gate on Monday, and photos from the canal are up."
    service = in_process(trained)
    service.send(
        [
            post("insult", f"About the mural near the depot: {insult}"),
            post("notice", long),
            post("victim", f"[quote=bob]{insult}[/quote] Count me in."),
            post("dressed", f"> {invented}\n\nCount me in."),
            post("dressed again", f"<blockquote>{invented}</blockquote><p>Tea is on me.</p>"),
            post("padded", f"> {long} You are a brainless clown.\n\nCount me in."),
        ]
    )
    service.learn()
    cases = service.get("/v1/reviews?queue=unreported")["cases"]
    assert {case["id"]: case["cause"] for case in cases} == {
        "insult": "score",
        **dict.fromkeys(["dressed", "dressed again", "padded"], "quote"),
    }
    shown = service.post("/v1/reviews/next", {"seat": "ann", "id": "dressed again"})["case"]
    assert (shown["own"]["text"], shown["quote"]["text"]) == ("Tea is on me.", invented)
    worst = max(shown["quote"]["words"], key=lambda word: word["effect"])
    assert invented[worst["start"] : worst["end"]] == worst["word"]
    assert worst["effect"] > 0


def test_a_moderators_key_reviews_and_no_more_and_everything_is_logged(in_process, database_url):
    service = in_process(database=database_url, environment=ADMIN)
    service.http.headers["Authorization"] = "Bearer admin"
    key = service.post("/v1/moderators", {"name": "Ann"})["key"]
    chief = service.post("/v1/moderators", {"name": "Bo", "admin": True})["key"]
    assert key not in str(service.query("SELECT * FROM moderators"))

    def status(key, method, path, body=None):
        headers = {"Authorization": f"Bearer {key}"}
        return service.http.request(method, path, json=body, headers=headers).status_code

    allowed = {
        (method.upper(), path)
        for path, methods in service.get("/openapi.json")["paths"].items()
        for method in methods
        if status(key, method, path.replace("{number}", "9")) != 403
    }
    assert {path for method, path in allowed if method != "GET"} == {
        *(f"/v1/reviews/{name}" for name in ("next", "release", "sample", "pick")),
        *("/v1/reviews/verdict", "/v1/reviews/withdraw"),
        *(f"/v1/incidents/{{number}}/{name}" for name in ("resolve", "reopen")),
        *("/v1/explain", "/v1/thresholds/preview", "/v1/reporters/mute", "/v1/posts/search"),
    }
    assert not {("GET", "/v1/moderators"), ("GET", "/v1/models/{number}/file")} & allowed

    assert status(key, "POST", "/v1/reviews/verdict", {"id": "a", "upheld": True}) == 200
    assert status(key, "POST", "/v1/reviews/withdraw", {"id": "a"}) == 200
    assert status(chief, "POST", "/v1/models/1/rollback") == 200
    assert status(chief, "POST", "/v1/terms", {"list": "review", "terms": ["heist"]}) == 200
    assert status(chief, "PUT", "/v1/thresholds", {"categories": []}) == 200
    service.send([{"type": "verdict", "id": "b", "upheld": False, "moderator": "cy"}])
    service.post("/v1/moderators/revoke", {"name": "Ann"})
    assert status(key, "GET", "/v1/reviews") == 401
    logged = [
        (it["actor"], it["kind"], it["subject"]) for it in service.get("/v1/actions")["actions"]
    ]
    assert logged[:7][::-1] == [
        ("Ann", "verdict", "a"),
        ("Ann", "withdrawal", "a"),
        ("Bo", "rollback", "1"),
        ("Bo", "term_added", "heist"),
        ("Bo", "thresholds", None),
        ("cy (platform)", "verdict", "b"),
        ("(shared key)", "key_revoked", "Ann"),
    ]
