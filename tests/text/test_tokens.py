# ruff: noqa: RUF001
import unicodedata
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError
from fopu._text import Texts, tokenize


def words(text):
    tokens = tokenize(Texts.of(text))
    return ["".join(map(chr, tokens.characters[a:b])) for a, b in pairwise(tokens.starts)]


@pytest.mark.parametrize(
    "disguised",
    [
        "STUPID Idiot",
        "ѕtuріd іdіοt",
        "stu\u200bpid id\u00adi\u2060ot",
        "s t u p i d  i d i o t",
        "s.t.u.p.i.d i-d-i-o-t",
        "$7up!d 1d10t",
        "ｓｔｕｐｉｄ 𝐢𝐝𝐢𝐨𝐭",
        "stüpîd i̸d̸iøt",
        "sᴛᴜᴘɪᴅ ⓘⓓⓘⓞⓣ",
        "🇸🇹🇺🇵🇮🇩 🇮 🇩 🇮 🇴 🇹",
        "s*t*u*p*i*d id**iot",
    ],
)
def test_disguises_are_undone(disguised):
    assert words(disguised) == ["stupid", "idiot"]


def test_ordinary_text_is_left_alone():
    assert words("I'm a fan, since 2015!") == ["i", "m", "a", "fan", "since", "2015", "!"]
    assert words("sooooo good??? 😀") == ["soo", "good", "??", "😀"]


def test_codes_keep_their_digits():
    assert words("A55 RTX3070 100k, 5h17 4ss") == ["a55", "rtx3070", "100k", "shit", "ass"]


def test_a_flag_or_a_footnote_is_no_part_of_a_word():
    assert words("go🇧🇷team win* 2*3") == ["go", "br", "team", "win", "*", "2", "*", "3"]


def test_scripts_without_spaces_give_a_token_for_each_character():
    assert words("你是bad人。") == ["你", "是", "bad", "人"]
    assert words("สวัสดี") == ["ส", "วั", "ส", "ดี"]
    assert words("नमस्ते दुनिया") == ["नमस्ते", "दुनिया"]


@given(st.text(st.characters(categories=["L", "Zs", "Nd"])))
def test_composed_and_decomposed_forms_read_the_same(text):
    forms = [unicodedata.normalize(form, f"{text} cặc İ") for form in ("NFC", "NFD")]
    assert words(forms[0]) == words(forms[1])
    composed, decomposed = (tokenize(Texts.of(form)).accents.tolist() for form in forms)
    assert composed == decomposed


@given(st.lists(st.text() | st.text("ab1 .!$\n?ﷺ*é🇦")))
def test_a_batch_is_its_texts_one_by_one(texts):
    batch = tokenize(Texts.of(texts))
    for text, (first, stop) in zip(texts, pairwise(batch.text_starts), strict=True):
        alone = tokenize(Texts.of(text))
        assert batch.hashes[first:stop].tolist() == alone.hashes.tolist()
        assert all(0 <= start < end <= len(text) for start, end in batch.spans[first:stop])


@pytest.mark.parametrize(
    "container",
    [
        list,
        iter,
        pd.Series,
        pl.Series,
        pa.array,
        lambda texts: np.array(texts, object),
        lambda texts: pd.Series(texts, dtype="string"),
        lambda texts: pa.chunked_array([texts[:1], texts[1:]], pa.large_string()),
        lambda texts: pa.array(["skipped", *(text or "" for text in texts)])[1:],
    ],
)
def test_any_column_of_strings_works(container):
    assert Texts.of(container(["é", None, "b"])).strings() == ["é", "", "b"]


@pytest.mark.parametrize("wrong", [3, [1], b"bytes", pd.DataFrame({"text": ["a"]})])
def test_anything_else_is_refused(wrong):
    with pytest.raises(FopuError, match="Texts must be"):
        Texts.of(wrong)
