import zlib

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from fopu._text.encoders.tokens import Tokens


def test_words_keep_their_order_and_numbers_that_saved_models_rely_on():
    go, away, mark = (1 + zlib.crc32(word) % 32767 for word in (b"go", b"away", b"!"))
    rows = Tokens(max_tokens=4).encode(pa.array(["Go AWAY!", "away go go go go", None]))
    assert rows.tolist() == [[go, away, mark, 0], [away, go, go, go], [0, 0, 0, 0]]


@given(st.text())
def test_padding_comes_last_and_numbers_stay_in_range(text):
    (row,) = Tokens(max_tokens=8, width=5).encode(pa.array([text])).tolist()
    assert all(0 <= number < 5 for number in row)
    assert row == sorted(row, key=lambda number: number == 0)
