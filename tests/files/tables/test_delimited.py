import csv
import gzip
import io
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError, FopuWarning
from fopu._files.tables import Source, read_table
from fopu._files.tables.base import MAX_ROW_BYTES

PLAIN = 'text,reported\n"Café, anyone?",0\n"say ""hi""",1\nbye,0\n'
ROWS = [("Café, anyone?", "0"), ('say "hi"', "1"), ("bye", "0")]
HEADER, BODY = PLAIN.split("\n", 1)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-16-be"),
        PLAIN.encode("utf-32"),
        gzip.compress(PLAIN.encode(), mtime=0),
        lzma.compress(PLAIN.encode()),
        f" Text ,REPORTED\n{BODY}",
        f"Forum export\nMade by,admin\n\n{PLAIN}",
        f"Forum export,\n,\n{PLAIN}",
        f"{HEADER}\n\n,\n   \n{BODY},\n\n",
        PLAIN.replace("bye", f"{HEADER}\nbye"),
        PLAIN.replace("\n", ",\n"),
        f"{HEADER}\n" + BODY.replace("\n", ",\n"),
        'text;reported\nCafé, anyone?;0\n"say ""hi""";1\nbye;0\n',
        'sep=|\ntext|reported\nCafé, anyone?|0\n"say ""hi"""|1\nbye|0\n',
        'text\treported\nCafé, anyone?\t0\n"say ""hi"""\t1\nbye\t0\n',
        'text\treported\nCafé, anyone?\t0\nsay "hi"\t1\nbye\t0\n',
        'reported, text\n0, "Café, anyone?"\n1, "say ""hi"""\n0, bye\n',
        'text,reported\n"Café, anyone?",0\nsay "hi",1\nbye,0\n',
    ],
    ids=lambda content: ascii(content[:24]),
)
def test_ordinary_ways_to_save_a_table_read_the_same(file, read, content):
    assert read(file(content)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Ça va très bien, merci à tous"),
        ("cp1252", "Ça va très bien, merci à tous. Je déteste cet article, vous êtes idiot"),
        (
            "cp1252",
            "I don\u2019t think that\u2019s \u201cfree\u201d at €5, but thanks",
        ),
        ("cp1250", "Dziękuję za pomoc, to bardzo dobry artykuł o mieście"),
        ("cp1254", "Yard\u0131m\u0131n için teşekkürler, çok güzel bir yaz\u0131 olmuş"),
        ("gbk", "谢谢你的帮助。这篇文章写得很好。"),
        ("cp1251", "Спасибо за помощь, это очень хорошая статья про историю города"),
        ("shift_jis", "ありがとうございます。とても良い記事でした。また読みたいです。"),
    ],
)
def test_a_guessed_encoding_is_right_and_announced(file, read, block_bytes, encoding, text):
    block_bytes(1000)
    content = "text,reported\n" + "ascii,0\n" * 500 + f'"{text}",1\n' * 8
    path = file(content.encode(encoding))
    with pytest.warns(FopuWarning, match="not UTF-8"):
        assert read(path)[-1] == (text, "1")
    assert read(path, encoding=encoding)[-1] == (text, "1")


@pytest.mark.parametrize(
    "text",
    ["BMW é", "<meta charset=koi8-r> é", "+AGEAYgBj-", "\x1b$B$3$s\x1b(B", "a\0b", "\x01é\x02"],
)
def test_no_post_changes_how_a_utf8_file_is_read(file, read, text):
    assert read(file(f"text,reported\n{text},1\n")) == [(text, "1")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("is_named", [True, False])
def test_a_unicode_file_longer_than_the_detectors_sample(file, read, encoding, is_named):
    path = file(("text,reported\r\n" + "上 é 😀 hello,1\r\n" * 900).encode(encoding))
    assert read(path, encoding=encoding if is_named else None) == [("上 é 😀 hello", "1")] * 900


@pytest.mark.parametrize("sound_lines", [3, 50, 500])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_damaged_line_of_utf8_is_never_misread_in_silence(file, read, sound_lines, is_first):
    lines = ["Ça va très bien,0\n".encode()] * sound_lines
    before = 0 if is_first else sound_lines
    lines.insert(before, b"cut short \xc3,1\n")
    path = file(b"text,reported\n" + b"".join(lines))
    if is_in_sample := before < 200:
        with pytest.warns(FopuWarning, match="--encoding utf-8 finds a damaged line"):
            read(path)
    with pytest.raises(FopuError, match=f"line {before + 2} is not valid"):
        read(path, encoding="utf-8" if is_in_sample else None)


def test_a_bad_byte_in_a_named_encoding_is_named_by_its_line(file, read):
    path = file(b"text,reported\n" + b"caf\xe9,0\n" * 3000 + b"\x81,1\n")
    with pytest.raises(FopuError, match=r"line 3002 is not valid cp1252.*--encoding"):
        read(path, encoding="cp1252")


def test_lone_carriage_returns_do_not_make_one_long_line(file):
    path = file("text,reported\r" + f"{'a' * 1000},0\r" * 10_000)
    assert len(read_table(path)) == 10_000


cells = st.text(st.sampled_from('ab é😀,;\t"\r\n'), max_size=8)


@given(
    st.lists(st.tuples(cells, cells), max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(4, 80),
)
def test_whatever_the_csv_module_writes_is_read_back(
    file, block_bytes, unless_ambiguous, rows, separator, quoting, size
):
    block_bytes(size)
    rows = [(str(number), *row) for number, row in enumerate(rows)]
    content = io.StringIO()
    writer = csv.writer(content, delimiter=separator, quoting=quoting)
    writer.writerows([("id", "text", "note"), *rows])
    table = unless_ambiguous(read_table, file(content.getvalue()), ["text"])
    assert [tuple(row.values()) for row in table.to_pylist()] == rows


@pytest.mark.parametrize("size", [7, 1000])
@pytest.mark.parametrize("first", ["plain", 'a stray " quote'])
def test_rows_know_their_lines(file, block_bytes, size, first):
    block_bytes(size)
    path = file(f'Title\n\ntext,reported\n{first},0\n\n"two\r\nlines",1\n,\nlast,0')
    with Source(path, expect=["text"]) as source:
        (batch,) = source.batches()
    assert batch.positions.tolist() == [4, 6, 9]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (b"a,b,1", "has 3 fields"),
        (b"alone", "has 1 field"),
        (b'"open,1', "does not close"),
        (b'"open,1\n"next",0', "does not close"),
        (b"\xff,1", "not valid utf-8"),
    ],
)
def test_a_bad_row_is_named_by_its_line(file, read, block_bytes, row, problem):
    block_bytes(500)
    content = b"text,reported\n" + '"é\né",0\n'.encode() * 300 + row + b"\nok,0\n"
    with pytest.raises(FopuError, match=f"line 602.*{problem}"):
        read(file(content))


def test_literal_quotes_in_tsv_do_not_swallow_rows(file, read):
    rows = [("plain", "0")] * 300 + [('"opens', "1"), ("between", "0"), ('closes"', "1")]
    content = "text\treported\n" + "".join(f"{text}\t{flag}\n" for text, flag in rows)
    with pytest.warns(FopuWarning, match="quotes count as part of the text"):
        assert read(file(content, "posts.tsv")) == rows


def test_one_column_keeps_an_empty_text_and_its_separators(file, read):
    path = file('text\none; two\n""\nthree; four\n')
    assert read(path, "text") == [("one; two",), ("",), ("three; four",)]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("hello,1\nbye,0\n", ("hello", "1")),
        ("hello,ham\nbye,spam\ntext,ham\n", ("hello", "ham")),
        ("body,flag\nhello,1\nbye,0\n", ("hello", "1")),
        ("\n\nhello,1\nbye,0\n", ("hello", "1")),
    ],
)
def test_columns_go_by_position_with_or_without_a_header(file, read, content, first):
    assert read(file(content), "1", "2")[0] == first


def test_the_user_can_settle_the_header_and_the_separator(file, read):
    path = file("body:kind\nhello:spam\n")
    assert read(path, "1", separator=":", header=True) == [("hello",)]
    assert read(path, "1", separator=":", header=False) == [("body",), ("hello",)]


def test_a_field_longer_than_a_block_is_read_whole(file, read):
    text = "a line\n" * 400_000
    assert read(file(f'text,reported\n"{text}",1\nshort,0\n')) == [(text, "1"), ("short", "0")]


@pytest.mark.parametrize("quote", ['"', ""])
def test_a_row_over_the_limit_is_refused(file, read, quote):
    path = file(f"text,reported\nok,0\n{quote}{'a' * 2 * MAX_ROW_BYTES}{quote},1\n")
    with pytest.raises(FopuError, match=r"line 3.*limit of 8 MiB"):
        read(path)


@pytest.mark.filterwarnings("ignore:.*taken for a title")
@pytest.mark.parametrize(
    ("name", "shape", "column", "first"),
    [
        ("jigsaw_toxicity_nonfuzzed_testset.csv", (1492, 3), "toxic", "False"),
        ("edos_labelled_aggregated.csv", (20000, 6), "label_sexist", "not sexist"),
        ("liar_valid.tsv", (1284, 14), "2", "barely-true"),
        ("adult.test", (16281, 15), "2", "Private"),
    ],
)
def test_published_files_are_read_whole(shared_data, name, shape, column, first):
    table = read_table(shared_data / "as-published" / name, [column])
    assert table.shape == shape
    assert table[column][0].as_py() == first
