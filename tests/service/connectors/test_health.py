"""What the service shows of its connectors."""

import time

from fopu._service.web import connectors

HEARTBEAT = {
    "name": "forum.example",
    "platform": "discourse",
    "mode": "watch",
    "backfilling": True,
    "lag_seconds": 90,
    "counts": {"post": 7},
}


def test_a_connector_that_fails_or_falls_silent_is_a_warning(in_process, database_url, monkeypatch):
    service = in_process(database=database_url)

    def shown(**change):
        if change:
            service.post("/v1/heartbeats", HEARTBEAT | change)
        (only,) = service.get("/v1/connectors")["connectors"]
        warnings = service.get("/v1/status")["warnings"]
        return only, [each["message"] for each in warnings if each["kind"] == "connector"]

    health, warnings = shown(backfilling=True)
    assert (health["state"], health["counts"]["post"], warnings) == ("backfilling", 7, [])
    health, (warning,) = shown(problem="Discourse answered 503.")
    assert health["state"] == "failing"
    assert "forum.example" in warning
    assert "503" in warning
    assert shown(backfilling=False)[0]["state"] == "following"

    later = time.time() + 600
    monkeypatch.setattr(connectors.time, "time", lambda: later)
    health, (warning,) = shown()
    assert (health["state"], health["lag_seconds"] >= 690) == ("silent", True)
    assert service.post("/v1/connectors/forget", {"name": "forum.example"}) == {"connectors": []}


def test_a_connectors_key_sends_heartbeats_and_reads_none(in_process):
    service = in_process(environment={"FOPU_EVENTS_KEY": "events"})
    service.http.headers["Authorization"] = "Bearer events"
    service.post("/v1/heartbeats", HEARTBEAT)
    assert service.http.get("/v1/connectors").status_code == 403
