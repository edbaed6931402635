"""The manual's Data Explorer query, on PostgreSQL with the columns of Discourse that it reads."""

import csv
import re
from pathlib import Path

import psycopg

import fopu

PAGE = (Path(__file__).parents[3] / "docs" / "integrations.md").read_text()
FORUM = """
CREATE TABLE topics (id int, archetype text);
INSERT INTO topics VALUES (1, 'regular'), (2, 'private_message');
CREATE TABLE flags (id int, name text, notify_type bool);
INSERT INTO flags VALUES
    (2, 'like', false), (4, 'inappropriate', true), (6, 'notify_user', false), (8, 'spam', true);
CREATE TABLE posts (
    id serial, raw text, topic_id int DEFAULT 1, user_id int DEFAULT 5, post_type int DEFAULT 1,
    hidden bool DEFAULT false, user_deleted bool DEFAULT false, deleted_at timestamp,
    last_version_at timestamp DEFAULT '2026-01-01'
);
CREATE TABLE post_actions (
    id serial, post_id int, user_id int, post_action_type_id int, deleted_at timestamp,
    agreed_by_id int, disagreed_by_id int, created_at timestamp DEFAULT '2026-01-02'
);
INSERT INTO posts (raw) SELECT 'Post, "number" ' || n || E'\\nends' FROM generate_series(1, 9000) n;
UPDATE posts SET topic_id = 2 WHERE id = 1;
UPDATE posts SET post_type = 4 WHERE id = 2;
UPDATE posts SET user_deleted = true WHERE id = 3;
UPDATE posts SET user_id = -1 WHERE id = 4;
UPDATE posts SET deleted_at = now(), user_id = NULL WHERE id IN (5, 100);
UPDATE posts SET last_version_at = '2026-01-03' WHERE id = 6;
INSERT INTO post_actions (post_id, user_id, post_action_type_id, agreed_by_id)
    SELECT n, n, 4 + 4 * (n % 200 / 100), 2 FROM generate_series(100, 9000, 100) n;
INSERT INTO post_actions (post_id, user_id, post_action_type_id)
    VALUES (1, 9, 4), (6, 9, 4), (7, 9, 2), (8, 9, 6), (9, -1, 8), (100, 9, 4);
"""


def test_its_export_trains_a_model(postgresql_url, run_cli, in_tmp_path):
    query = re.search(r"```sql\n(.*?)```", PAGE, re.S)[1]
    assert ";" not in query  # Data Explorer refuses one
    Path("export").mkdir()
    with psycopg.connect(postgresql_url) as database:
        database.execute(FORUM)
        after, rows = 0, []
        while page := (found := database.execute(query.replace(":after", str(after)))).fetchall():
            with Path(f"export/{after}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([[column.name for column in found.description], *page])
            after, rows = page[-1][0], rows + page
    assert [row[0] for row in rows if row[2]] == [5]

    command = re.search(r"^fopu (train export .*)", PAGE, re.M)[1]
    said = run_cli(*command.split()).err
    assert "Reports: 91." in said
    assert "unknown posts" not in said
    model = fopu.load("forum.fopu")
    assert (model.summary().rows, model.summary().reports) == (8996, 90)
    assert set(model.reasons) == {"inappropriate", "spam"}
