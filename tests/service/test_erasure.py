import hashlib
from copy import deepcopy

import numpy as np

from fopu._core.window.records import Records
from fopu._models.views import parts_of
from fopu._service.server import prepare
from fopu._service.storage import versions
from fopu._service.storage.schema import metadata
from fopu._service.web.perspective.comments import post_id
from fopu._text import Texts

SECRET = "My confession is that I never read the manual, you clowns."


def post(id, text=SECRET, **more):
    return {"type": "post", "id": id, "text": text, **more}


def judged(id):
    return [
        post(id, group="the night shift", author="zebedee"),
        {"type": "report", "id": id, "reporter": "ann"},
        {"type": "verdict", "id": id, "upheld": True},
    ]


def erase(service, id):
    service.send([{"type": "delete", "id": id}])
    service.learn()
    service.learner.erase()


def models(service):
    with service.database.read() as connection:
        files = [versions.content(connection, it.number) for it in versions.kept(connection)[::-1]]
    return [service.learner.model, *map(versions.unpack, files)]


def knows(model, id):
    held = parts_of(model)[1].overall.window.columns
    named = Records.of(1, False, ids=[id]).ids
    return bool(np.isin(named, held.ids)[0] or np.isin(Texts.of(SECRET).keys(), held.texts)[0])


def test_nothing_identifies_a_deleted_post(in_process, database_url, trained, stream):
    service, id = in_process(trained, database=database_url), post_id(SECRET)
    service.send([*judged(id), *stream.events(0, 50)])
    service.learn()
    service.send([post("copy", SECRET.upper())])
    service.checkpoint()
    service.send(stream.events(50, 100))
    service.checkpoint()
    assert [knows(model, id) for model in models(service)] == [True, False, True, True]
    scores = [model.score(stream.texts[:20]).tolist() for model in models(service)]

    erase(service, id)
    assert not any(knows(model, id) for model in models(service))
    assert [model.score(stream.texts[:20]).tolist() for model in models(service)] == scores
    tables = metadata.tables.keys() - {"model_files"}
    stored = repr([service.query(f"SELECT * FROM {table}") for table in tables])
    for private in (id[12:], "zebedee", str(Texts.of(SECRET).keys()[0]), "erased"):
        assert private not in stored
    assert service.query("SELECT count(*) FROM posts WHERE group_name IS NOT NULL") == [(0,)]
    newest = service.get("/v1/models")["versions"][0]
    content = service.http.get(f"/v1/models/{newest['number']}/file?rules=false").content
    assert newest["digest"] == hashlib.sha256(content).hexdigest()

    service.replica.refresh()
    assert service.decide(SECRET)[1] == "score"
    assert service.post("/v1/reporters/lookup", {"name": "ann"})["reports"] == 1
    assert [it["subject"] for it in service.get("/v1/actions?kind=verdict")["actions"]] == [None]
    assert service.send([post(id)]) == ["accepted"]  # someone else may write the same words


def test_an_erased_post_leaves_the_disk_and_is_turned_away_when_it_comes_again(in_process):
    service = in_process()
    service.send([*judged("forum/4711"), {"type": "edit", "id": "forum/4711", "text": "Sorry."}])
    service.checkpoint()
    erase(service, "forum/4711")
    again = [*judged("forum/4711"), post("other", "Hello"), {"type": "delete", "id": "forum/4711"}]
    assert service.send(again) == ["duplicate"] * 3 + ["accepted", "duplicate"]
    service.learn()
    assert service.database.scrub()
    on_disk = b"".join(path.read_bytes() for path in service.settings.data.iterdir())
    assert b"other" in on_disk
    assert b"forum/4711" not in on_disk


def test_a_post_that_was_imported_without_an_id_is_forgotten_by_its_text(in_process, trained):
    imported = deepcopy(trained).learn([SECRET], [True])
    service = in_process(imported)
    service.send([post("a")])
    service.checkpoint()
    erase(service, "a")
    assert not any(knows(model, "a") for model in models(service))
    prepare(service.database, imported)  # a restart with the same file loses nothing
    assert len(service.get("/v1/models")["versions"]) == 2
