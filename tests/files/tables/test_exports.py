"""Platforms' exports, in the shapes that they have. All the posts are synthetic."""

import json
from contextlib import suppress

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError, FopuWarning
from fopu._files.tables import read_table, write_table
from fopu._files.tables.base import MAX_ROW_BYTES
from fopu._files.tables.compression import zstd

DISQUS = """<?xml version="1.0" encoding="utf-8"?>
<disqus xmlns="http://disqus.com" xmlns:dsq="http://disqus.com/disqus-internals">
<thread dsq:id="7"><id>a-page</id><message>No comment</message><isDeleted>false</isDeleted></thread>
<post dsq:id="11"><id>wp_id=3</id><message><![CDATA[<p>Café & more</p>]]></message>
  <isSpam>false</isSpam><author><name>Ann</name></author><thread dsq:id="7"/></post>
<post dsq:id="12"><id/><message>Buy &lt;this&gt;</message><isSpam>true</isSpam>
  <thread dsq:id="7"/><parent dsq:id="11"/></post>
</disqus>"""
WORDPRESS = """
<?xml version="1.0" encoding="UTF-8" ?>
<rss version="2.0" xmlns:wp="http://wordpress.org/export/1.2/"><channel><item>
<title>A page</title><wp:comment_status>open</wp:comment_status>
<wp:comment><wp:comment_id>11</wp:comment_id>
  <wp:comment_content><![CDATA[<p>Café & more</p>]]></wp:comment_content>
  <wp:comment_approved><![CDATA[1]]></wp:comment_approved>
  <wp:commentmeta><wp:meta_key>akismet_result</wp:meta_key></wp:commentmeta></wp:comment>
</item><item><wp:comment><wp:comment_id>12</wp:comment_id>
  <wp:comment_content>Buy &lt;this&gt;</wp:comment_content>
  <wp:comment_approved>spam</wp:comment_approved></wp:comment></item></channel></rss>"""
TEXTS = "<p>Café & more</p>", "Buy <this>"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_xml_is_read_in_the_encoding_that_it_declares(file, read, encoding):
    content = DISQUS.replace("utf-8", encoding).encode(encoding)
    assert read(file(content, "a.xml"), "text") == [(text,) for text in TEXTS]


@pytest.mark.parametrize("size", [50, 1000])
def test_disqus_and_wordpress_give_their_comments(file, read, block_bytes, size):
    block_bytes(size)
    assert read(file(DISQUS, "a.xml"), "text", "id", "isSpam", "parent") == [
        (TEXTS[0], "11", "false", ""),
        (TEXTS[1], "12", "true", "11"),
    ]
    for text in ("text", "comment_content"):
        assert read(file(WORDPRESS, "b.xml"), text, "comment_id", "comment_approved") == [
            (TEXTS[0], "11", "1"),
            (TEXTS[1], "12", "spam"),
        ]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (DISQUS.replace("<disqus ", '<!DOCTYPE a [<!ENTITY b "c">]><disqus '), "DOCTYPE"),
        (DISQUS.replace("Buy", "&b;"), "line 6: not valid XML"),
        (DISQUS.replace("utf-8", "nonsense"), "not valid XML"),
        (DISQUS[:-30], "not valid XML"),
        (DISQUS.replace("Buy", "<a>" * 100), "nested deeper"),
        (DISQUS.replace("Buy", "a" * 2 * MAX_ROW_BYTES), "longer than the limit"),
        (DISQUS.replace("a-page", f"<a b='{'c' * 2 * MAX_ROW_BYTES}'/>"), "longer than the limit"),
        ('<?xml version="1.0"?><feed><post/></feed>', "no comments of Disqus or WordPress"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_xml_is_refused_with_its_cause(file, content, problem):
    with pytest.raises(FopuError, match=problem):
        read_table(file(content, "a.xml"))


@given(st.integers(0, len(DISQUS)), st.binary(max_size=3) | st.sampled_from([b"<post>", b"</a>"]))
def test_damaged_xml_is_read_or_refused(file, place, added):
    with suppress(FopuError, FopuWarning):
        content = DISQUS.encode()
        read_table(file(content[:place] + added + content[place:], "a.xml")).validate(full=True)


def test_a_slack_export_gives_its_messages_day_by_day_and_no_warning(file, read, tmp_path):
    def day(text):
        parts = [{"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}]
        message = {"type": "message", "user": "U1", "text": text, "ts": "1714557600.000100"}
        message |= {"blocks": [{"type": "rich_text", "elements": parts}]}
        message |= {"reactions": [{"name": "+1", "users": ["U2"], "count": 1}]}
        return json.dumps([message | {"attachments": [{"text": "A preview"}]}], indent=4)

    file('[{"id": "U1", "name": "ann"}]', "users.json")
    file('[{"id": "C1", "name": "general"}]', "channels.json")
    file("[]", "integration_logs.json")
    file(day("first"), "general/2024-05-01.json")
    file(day("third"), "general/2024-05-03.json")
    file(day("second"), "random/2024-05-02.json")
    assert read(tmp_path, "text") == [("first",), ("second",), ("third",)]


def test_a_reddit_dump_with_its_long_window(file, read, tmp_path):
    lines = [{"body": "é", "edited": False}, {"body": "b", "edited": 1714557600.0}]
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    content = packer.compress("\n".join(map(json.dumps, lines)).encode()) + packer.flush()
    file(content, "RC_2024-05.zst")
    assert read(tmp_path, "body") == [("é",), ("b",)]
    with pytest.raises(FopuError, match="truncated or damaged"):
        read(file(content[:-5], "cut.zst"), "body")
    write_table(path := tmp_path / "out.csv.zst", pa.table({"text": ["a"]}))
    assert zstd.decompress(path.read_bytes()).replace(b'"', b"").split() == [b"text", b"a"]


def test_metas_mangled_accents_are_mended(file, read):
    texts = ["café", "Zażółć 👍", "спасибо", "plain"]
    messages = [{"content": text.encode().decode("latin-1"), "timestamp_ms": 1} for text in texts]
    chat = json.dumps({"participants": [{"name": "Ann"}], "messages": messages})
    with pytest.warns(FopuWarning, match="mangled accents"):
        assert read(file(chat, "message_1.json"), "content") == [(text,) for text in texts]
    sound = ["café", "«CAFÉ»", "São Paulo"]
    path = file(json.dumps([{"content": text} for text in sound]), "sound.json")
    assert read(path, "content") == [(text,) for text in sound]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("rows_before", [0, 300])
def test_mysqls_backslashes(file, read, block_bytes, separator, rows_before):
    block_bytes(1000)
    rows = ['"text"|"reported"', *['"a"|0'] * rows_before]
    rows += [r'"say \"hi\""|1', r'"C:\\"|\N', '"two\\\nlines"|0']
    found = read(file("\n".join(rows).replace("|", separator)))
    assert found[rows_before:] == [('say "hi"', "1"), ("C:\\", ""), ("two\nlines", "0")]


def test_a_backslash_in_an_ordinary_file_stays(file, read):
    content = 'text,reported\n"C:\\",0\n"a \\""b\\"" \\N",1\n'
    assert read(file(content)) == [("C:\\", "0"), ('a \\"b\\" \\N', "1")]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_last_row_of_totals_is_left_out(tmp_path, read, suffix):
    table = pa.table({"text": ["Total", "a", "Total"], "reported": [0, 1, 1]})
    write_table(path := tmp_path / f"posts{suffix}", table)
    with pytest.warns(FopuWarning, match="row of totals"):
        assert read(path) == [("Total", "0"), ("a", "1")]


@pytest.mark.parametrize("header", ["reported, text", "reported,text"])
def test_the_space_after_a_separator_is_no_part_of_a_value(file, read, header):
    rows = read(file(header + '\n0, a\n1,"b,c"' * 3))
    assert rows == [("a", "0"), ("b,c", "1")] * 3
