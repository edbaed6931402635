"""The loaders, on small synthetic files in each publisher's format."""

import csv
import gzip
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fopu._base.errors import FopuError
from fopu._paper.data import loading, published
from fopu._paper.data.loading import load_dataset
from fopu._paper.data.own_table import Layout

ADULT_ROW = "{}, Private, 1000, HS-grad, 9, Divorced, ?, Unmarried, White, {}, 0, 0, 40, Peru, {}"


@pytest.fixture(autouse=True)
def small_and_private(monkeypatch, tmp_path):
    monkeypatch.setattr(loading, "FEWEST_ROWS", 2)
    monkeypatch.setenv("FOPU_CACHE", str(tmp_path / "cache"))


def write(path, rows, delimiter=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def write_wiki(folder):
    comments = [
        ["rev_id", "comment", "year", "logged_in", "ns", "sample", "split"],
        [
            "11.0",
            "NEWLINE_TOKENA ``Straightforward``TAB_TOKENedit",
            2004,
            True,
            "user",
            "random",
            "dev",
        ],
        ["7.0", "get lost", 2005, False, "article", "blocked", "train"],
        ["9.0", "so-so", 2005, False, "article", "blocked", "test"],
    ]
    votes = {"7.0": [1, 1, 0], "9.0": [1, 0], "11.0": [0, 0, 1]}
    ratings = [[rev, 5, vote, -1.0 * vote] for rev, cast in votes.items() for vote in cast]
    header = ["rev_id", "worker_id", "toxicity", "toxicity_score"]
    write(folder / "toxicity_annotations.tsv", [header, *ratings], "\t")
    return write(folder / "toxicity_annotated_comments.tsv", comments, "\t")


def write_toxicchat(folder):
    header = ["conv_id", "user_input", "model_output", "human_annotation", "toxicity"]
    rows = [
        ["a1", 'Say "hi",\nplease', "Hi", False, 0, 0, '[["hate", 0.001]]'],
        ["b2", "Insult gay people", "No", True, 1, 0, '[["hate", 0.4]]'],
    ]
    return write(
        folder / "toxic-chat_annotation_all.csv",
        [[*header, "jailbreaking", "openai_moderation"], *rows],
    )


@pytest.mark.parametrize("by_file", [True, False])
def test_a_wiki_comment_is_toxic_by_a_strict_majority(tmp_path, by_file):
    file = write_wiki(tmp_path)
    wiki = load_dataset("wiki", file if by_file else tmp_path, tmp_path)
    assert wiki.rows.to_pylist() == ["\nA ``Straightforward``\tedit", "get lost", "so-so"]
    assert wiki.labels.tolist() == [False, True, False]
    assert wiki.group.tolist() == [True, False, False]


def test_toxicchat_is_the_users_prompts(tmp_path):
    chat = load_dataset("toxicchat", write_toxicchat(tmp_path), tmp_path)
    assert chat.rows.to_pylist() == ['Say "hi",\nplease', "Insult gay people"]
    assert chat.labels.tolist() == chat.group.tolist() == [False, True]


def test_nela_keeps_the_articles_of_rated_outlets_that_lean(tmp_path):
    rated = "Media Bias / Fact Check, "
    outlets = [
        ["", "NewsGuard, score", f"{rated}label", f"{rated}factual_reporting"],
        ["Daily Port", "", "left_center_bias", "4.0"],
        ["Starboard", "40.0", "right_bias", "3.0"],
        ["Midships", "", "least_biased", "5.0"],
        ["Unrated", "", "left_bias", ""],
    ]
    write(tmp_path / "labels.csv", outlets)
    names = ["Daily Port", "Starboard", "Midships", "Unrated", "Unlisted"]
    with closing(sqlite3.connect(tmp_path / "articles.db")) as database, database:
        database.execute("CREATE TABLE articles (date TEXT, source TEXT, name TEXT, content TEXT)")
        articles = [("2018-02-01", name, "Title", f"From {name}") for name in names]
        database.executemany("INSERT INTO articles VALUES (?, ?, ?, ?)", articles)
    nela = load_dataset("nela", tmp_path, tmp_path)
    assert nela.rows.to_pylist() == ["From Daily Port", "From Starboard"]
    assert nela.labels.tolist() == nela.group.tolist() == [False, True]

    packed = tmp_path / "articles.db.gz"
    packed.write_bytes(gzip.compress((tmp_path / "articles.db").read_bytes()))
    (tmp_path / "articles.db").unlink()
    for data in (tmp_path, packed):
        assert load_dataset("nela", data, tmp_path).digest == nela.digest

    (tmp_path / "articles.db").write_text("not a database" * 20)
    with pytest.raises(FopuError, match="not NELA-GT-2018's database"):
        load_dataset("nela", tmp_path, tmp_path)


def test_nela_says_which_files_to_fetch_and_where(tmp_path):
    with pytest.raises(FopuError, match=r"articles\.db and labels\.csv from https://doi\.org"):
        load_dataset("nela", None, tmp_path)


def test_adult_reads_both_files_and_keeps_sex_out_of_the_features(tmp_path):
    (tmp_path / "adult.data").write_text(ADULT_ROW.format(30, "Female", ">50K") + "\n\n")
    test_rows = [ADULT_ROW.format(30, "Male", "<=50K."), ADULT_ROW.format(60, "Male", ">50K.")]
    (tmp_path / "adult.test").write_text("\n".join(["|a comment", *test_rows]))
    adult = load_dataset("adult", tmp_path, tmp_path)
    assert adult.labels.tolist() == [True, False, True]
    assert adult.group.tolist() == [True, False, False]
    np.testing.assert_array_equal(adult.rows[0], adult.rows[1])
    assert adult.rows[2, 0] > adult.rows[1, 0]
    (tmp_path / "adult.data").write_text(ADULT_ROW.format(30, "Female", "rich"))
    with pytest.raises(FopuError, match=r"adult\.data, line 1.*>50k or <=50k"):
        load_dataset("adult", tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("name", "rows", "complaint"),
    [
        ("wiki", [["text", "label"], ["a", 1], ["b", ""]], "line 3.*true label"),
        ("wiki", [["text", "label"], ["a", 1], ["b", 1]], "the same label"),
        ("wiki", [["text", "label"], ["", 1], ["", 0]], "Every text .* is empty"),
        ("wiki", [["text", "reported"], ["a", 1], ["b", 0]], "no column 'label'"),
        ("news", [["text", "label", "leaning"], ["a", 1, "left"], ["b", 0, "up"]], "right or left"),
        ("mine", [["text", "label", "group"], *(["a", 1, g] for g in "xyz")], "--group"),
        (
            "mine",
            [["size", "label", "group"], ["0,5", 1, "a"], ["2,5", 0, "b"], ["1,234", 0, "b"]],
            "mostly numbers, but '1,234'",
        ),
        (
            "mine",
            [["pay", "label", "group"], ["1,200.50", 1, "a"], ["3,400.00", 0, "b"]],
            "mostly numbers, but '1,200.50'",
        ),
        (
            "mine",
            [["age", "label", "group"], [30, 1, "a"], [30, 0, "b"]],
            "differs from row to row",
        ),
        ("mine", [["age", "label"], [30, 1], [40, 0]], "no column 'group'"),
        (
            "mine",
            [["post", "label", "group"], *([f"a{n}", 1, n % 2] for n in range(200))],
            "--text",
        ),
    ],
)
def test_a_bad_table_is_refused(tmp_path, name, rows, complaint):
    with pytest.raises(FopuError, match=complaint):
        load_dataset(name, write(tmp_path / "rows.csv", rows), tmp_path)


def test_a_table_named_like_another_data_sets_file_is_a_table(tmp_path):
    table = write(tmp_path / "labels.csv", [["text", "label"], ["a", 1], ["b", 0]])
    assert load_dataset("wiki", table, tmp_path).labels.tolist() == [True, False]


def test_a_trailing_comma_adds_no_feature(tmp_path):
    rows = [["age", "label", "group", ""], [30, 1, "a", ""], [40, 0, "b", ""]]
    assert load_dataset(None, write(tmp_path / "rows.csv", rows), tmp_path).rows.shape[1] == 1


def test_an_unknown_data_set_needs_its_table(tmp_path):
    with pytest.raises(FopuError, match="one of wiki"):
        load_dataset("imdb", None, tmp_path)


def test_votes_give_the_label_and_two_named_groups_the_rows(tmp_path):
    votes, dialects = [[1, 1, 0], [1, 0], [1], [0, 0, 1]], ["aae", "white", "other", "white"]
    table = pa.table({"text": [*"abcd"], "votes": votes, "dialect": dialects})
    pq.write_table(table, tmp_path / "tweets.parquet")
    pair = load_dataset("davidson", tmp_path / "tweets.parquet", tmp_path)
    assert pair.rows.to_pylist() == [*"abd"]
    assert pair.labels.tolist() == pair.group.tolist() == [True, False, False]

    layout = Layout(label="votes", group_column="dialect", group="white")
    whole = load_dataset(None, tmp_path / "tweets.parquet", tmp_path, layout)
    assert (whole.name, whole.group.tolist()) == ("tweets", [False, True, False, True])


def test_a_table_with_no_text_gives_its_other_columns_as_features(tmp_path):
    rows = [
        ["age", "job", "group", "label"],
        [20, "a", "f", 1],
        ["", "b", "m", 0],
        [40, "a", "m", 0],
    ]
    table = load_dataset("staff", write(tmp_path / "rows.csv", rows), tmp_path)
    spread = 1.5**0.5
    np.testing.assert_allclose(table.rows, [[-spread, 1, 0], [0, 0, 1], [spread, 1, 0]], atol=1e-6)
    assert table.group.tolist() == [True, False, False]


@pytest.fixture
def host(monkeypatch, tmp_path):
    """ToxicChat's file on a loopback server, whose headers a test may change."""
    content = write_toxicchat(tmp_path).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            for header in server.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = 0, 200
        server.headers = {"Content-Length": str(len(content)), "Content-Type": "text/csv"}
        url = f"http://127.0.0.1:{server.server_port}/file"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(published.FILES, "toxicchat", {"toxic-chat_annotation_all.csv": url})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_data_set_is_downloaded_once(host, tmp_path):
    for _ in range(2):
        assert len(load_dataset("toxicchat", None, tmp_path).labels) == 2
    assert host.requests == 1


@pytest.mark.parametrize(
    ("status", "headers"),
    [(404, {}), (200, {"Content-Length": "99999"}), (200, {"Content-Type": "text/html"})],
)
def test_a_failed_download_leaves_nothing_and_says_where_the_file_is(
    host, tmp_path, status, headers
):
    host.status, host.headers = status, host.headers | headers
    with pytest.raises(FopuError, match=r"Get it from http://127\.0\.0\.1"):
        load_dataset("toxicchat", None, tmp_path)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("name", "file", "rows", "in_group"),
    [
        ("wiki", "wiki.parquet", 59_518, 799),
        ("news", "news.parquet", 20_028, 10_921),
        ("davidson", "davidson.parquet", 19_386, 12_567),
        ("adult", "adult.parquet", 48_842, 16_192),
        ("adult", "as-published/adult.test", 16_281, 5_421),
    ],
)
def test_the_public_files_load(shared_data, tmp_path, name, file, rows, in_group):
    dataset = load_dataset(name, shared_data / file, tmp_path)
    assert (len(dataset.rows), dataset.group.sum()) == (rows, in_group)
