import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fopu import FopuError, Lexicon
from fopu._core.membership import Membership
from fopu._text.bases.guidelines import read_rules


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("I am a GAY man", ["sexuality"]),
        ("Black Muslims and lesbians", ["sexuality", "religion", "race and ethnicity"]),
        ("non binary", ["gender identity"]),
        ("我是同性恋者", ["sexuality"]),
        ("Гомосексуалисты", ["sexuality"]),
        ("Gayle is straightforward", []),
        ("", []),
    ],
)
def test_the_built_in_groups(text, groups):
    lexicon = Lexicon.identity()
    assert np.array(lexicon.names)[lexicon.match([text])[0]].tolist() == groups


def test_spans_are_in_the_texts_own_characters():
    text = "😀 Old  people, and teenagers. Old. People"
    spans = Lexicon({"age": ["old people", "teen*"]}).spans(text)
    assert [text[start:end] for start, end, _ in spans] == ["Old  people", "teenagers"]


WORDS = st.sampled_from(["ab", "abc", "abcd", "abcde", "bc", "bcd"])


@given(st.lists(st.lists(WORDS, max_size=6), max_size=5), st.sampled_from([1, 4000]))
def test_matching_agrees_with_a_regular_expression(texts, copies):
    texts = [" ".join(text) for text in texts]
    found = Lexicon({"one": ["ab", "abcd*"], "two": ["abc bc", "bcd abc*"]}).match(texts * copies)
    patterns = [r"\b(ab\b|abcd)", r"\b(abc bc\b|bcd abc)"]
    assert (
        found.tolist() == [[bool(re.search(p, text)) for p in patterns] for text in texts] * copies
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    (path := tmp_path / "groups.toml").write_text('"âge" = ["aîné*"]\r\n', encoding, newline="")
    assert Lexicon.read(path) == Lexicon({"âge": ["aîné*"]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("age: old", "It is TOML"),
        ('age = "old"', "needs a list"),
        ('age = ["o*"]', "match too much"),
        ('age = ["..."]', "no lexicon term"),
        ("", "1 to 64 groups"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, content, cause):
    (path := tmp_path / "groups.toml").write_text(content)
    with pytest.raises(FopuError, match=cause):
        Lexicon.read(path)


def test_columns_give_a_group_for_each_value():
    frame = pd.DataFrame({"sex": pd.array(["f", None, "m"], "string"), "zone": [1, 2, np.nan]})
    groups = Membership.of_columns(frame, 3)
    assert groups.names == ("sex=f", "sex=m", "zone=1", "zone=2")
    assert groups.members.astype(int).tolist() == [[1, 0, 1, 0], [0, 0, 0, 1], [0, 1, 0, 0]]


def test_a_column_of_identifiers_is_refused():
    with pytest.raises(FopuError, match="over 256 groups"):
        Membership.of_columns(np.arange(1000), 1000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_guidelines_may_be_saved_as_a_lexicon_may(tmp_path, encoding):
    (path := tmp_path / "rules.toml").write_text('spam = "No café ads."', encoding)
    assert read_rules(path) == {"spam": "No café ads."}
