"""What `fopu serve` refuses, and the databases that it opens."""

import json
import math
import os
import socket
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from fopu._models.moderator import Moderator
from fopu._service.storage import schema, versions

DUMPS = Path(__file__).with_name("databases")


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in os.environ:
        if name.startswith("FOPU_") and name.endswith(("KEY", "DATABASE")):
            monkeypatch.delenv(name)


@pytest.fixture
def refusal(run_cli, tmp_path):
    return lambda *more: run_cli("serve", "--data", tmp_path, "--port", 0, *more, expect=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--wait", "soon"], "not a duration"),
        (["--wait", "2d", "--retention", "1d"], "longer than --wait"),
        (["--database", "mysql://user:secret@localhost/db"], "postgresql://"),
        (["missing.fopu"], "missing.fopu"),
    ],
)
def test_bad_settings_are_named(refusal, arguments, message):
    said = refusal(*arguments)
    assert message in said
    assert "secret" not in said


@pytest.mark.parametrize("key", ["", "short"])
def test_a_network_needs_a_proper_key(refusal, monkeypatch, key):
    monkeypatch.setenv("FOPU_API_KEY", key)
    monkeypatch.delattr(socket, "create_server")  # if the check fails, nothing listens
    assert "FOPU_API_KEY" in refusal("--host", "0.0.0.0")


def test_a_port_in_use_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal("--port", taken.getsockname()[1])


def test_a_database_that_is_down_is_named_without_its_password(refusal):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        said = refusal("--database", f"postgresql://u:secret@127.0.0.1:{deaf.getsockname()[1]}/d")
    assert "cannot be used" in said
    assert "secret" not in said


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE customers (name)", "another program's tables"),
        ("CREATE TABLE alembic_version AS SELECT '9999' AS version_num", "newer fopu"),
    ],
)
def test_a_foreign_or_newer_database_is_refused(refusal, tmp_path, script, message):
    with closing(sqlite3.connect(tmp_path / "fopu.sqlite")) as connection:
        connection.executescript(script)
    assert message in refusal()


def test_a_file_that_is_no_database_is_refused(refusal, tmp_path):
    (tmp_path / "fopu.sqlite").write_text("text,reported\n" * 100)
    assert "not a database" in refusal()


def layout(service):
    with service.database.read() as tx:
        found = sa.inspect(tx)
        return {
            table: (
                {(it["name"], str(it["type"]), it["nullable"]) for it in found.get_columns(table)},
                {(it["name"], *it["column_names"]) for it in found.get_indexes(table)},
            )
            for table in schema.metadata.tables
        }


def test_postgresql_gets_what_an_older_release_lacked(in_process, postgresql_url, stream):
    service = in_process(database=postgresql_url)
    service.send(stream.events(0, 200))
    service.checkpoint()
    before = layout(service), service.queue("reported")
    with service.database.write() as tx:
        tx.exec_driver_sql("""
            DROP TABLE search, orders; ALTER TABLE posts DROP author; ALTER TABLE cases DROP card;
            ALTER TABLE outcomes DROP served_flagged, ADD learned boolean DEFAULT true;
            UPDATE alembic_version SET version_num = '0003'""")
    upgraded = in_process(database=postgresql_url)
    assert (layout(upgraded), upgraded.queue("reported")) == before


@pytest.fixture
def opened(in_process, tmp_path):
    def open_dump(revision):
        with closing(sqlite3.connect(tmp_path / "fopu.sqlite")) as connection, connection:
            connection.executescript((DUMPS / f"{revision}.sql").read_text())
            # A dump leaves the model out, for its size. Model files have their own fixtures.
            blank = versions.Packed.of(Moderator()).content
            connection.execute("INSERT INTO model_files VALUES (1, ?)", [blank])
        return in_process(folder=tmp_path)

    return open_dump


@pytest.mark.parametrize("revision", sorted(each.stem for each in DUMPS.glob("*.sql")))
def test_every_released_database_still_opens_and_learns(opened, in_process, revision):
    service = opened(revision)
    assert layout(service) == layout(in_process())
    assert service.send([{"type": "report", "id": "reported", "reporter": "ann"}]) == ["duplicate"]
    summary = service.summary()
    assert (summary.rows, summary.reports, summary.hidden) == (4, 1, 1)
    assert [case["id"] for case in service.get("/v1/reviews?queue=hidden")["cases"]] == ["hidden"]
    assert service.get("/v1/audit")["history"][0]["rows"] == 2


@pytest.mark.parametrize("revision", ["0003", "0004"])
def test_a_stored_team_and_its_rules_still_stand(opened, revision):
    service = opened(revision)
    assert [each["name"] for each in service.get("/v1/moderators")["moderators"]] == ["reviewer"]
    assert [each["name"] for each in service.get("/v1/connectors")["connectors"]] == ["forum"]
    assert service.get("/v1/thresholds")["scores"][0]["hide"] == 0.9
    assert service.decide("A heist.")[:2] == ("review", "review_term")
    assert service.decide("A synthetic post.")[:2] == ("allow", "verdict")


def test_a_stored_desk_still_stands(opened):
    service = opened("0004")
    (found,) = service.post("/v1/posts/search", {"query": "rude"})["cases"]
    assert (found["author"], found["url"]) == ("sam", "https://forum.example/t/1/2")
    card = service.get("/v1/posts/card?id=waiting")
    assert [each["text"] for each in card["edits"]][1:] == ["A synthetic edit."]
    assert [(it["deed"], it["state"]) for it in service.get("/v1/orders")["orders"]] == [
        ("dismiss", "waiting")
    ]


def rows_of(folder):
    """All that people sent or set, and every version."""
    wanted = {"posts", "events", "versions", "model_files", "terms", "moderators", "actions"}
    with closing(sqlite3.connect(folder / "fopu.sqlite")) as connection:
        tables = wanted.intersection(
            it for (it,) in connection.execute("SELECT name FROM sqlite_master")
        )
        connection.row_factory = sqlite3.Row
        return {it: list(map(dict, connection.execute(f"SELECT * FROM {it}"))) for it in tables}


@pytest.mark.parametrize("release", ["19fd98a", "8b750e8"])
def test_the_data_folder_of_a_release_scores_the_same_and_learns_on(
    in_process, tmp_path, stream, release
):
    stored = Path(__file__).parents[1] / "models" / "release" / release
    listed = json.loads((stored / "scores.json").read_text("utf-8"))
    expected = listed["service-data.tar.gz"]
    with tarfile.open(stored / "service-data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    before = rows_of(tmp_path / "fopu-data")
    service = in_process(folder=tmp_path / "fopu-data", retention=math.inf)
    after = rows_of(tmp_path / "fopu-data")
    for table, rows in before.items():
        kept = [
            {name: new[name] for name in old} for old, new in zip(rows, after[table], strict=True)
        ]
        assert kept == rows, table
    answer = service.post("/v1/score", {"texts": listed["texts"]})
    assert answer["model_version"] == expected["model_version"]
    assert [each["score"] for each in answer["results"]] == pytest.approx(expected["scores"])
    rows = service.summary().rows
    service.send(stream.events(5000, 5400))
    service.checkpoint()
    assert service.get("/v1/status")["summary"]["rows"] == rows + 400

    def reads_colour_codes():
        plain, coloured = service.learner.model.score(["You idiot.", "You id\x0304iot."])
        return plain == coloured

    assert not reads_colour_codes()
    service.learner.rebuild()
    assert reads_colour_codes()
