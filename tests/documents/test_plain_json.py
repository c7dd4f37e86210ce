"""JSON is read as the standard library reads it, except that numbers must be finite."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgraph import FormatError
from rgraph._documents import Document, parse_json

SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-(10**25), 10**25)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


def parsed(text):
    return parse_json(Document("data.json", text.encode()))


@given(VALUES, st.booleans(), st.sampled_from([None, 1, "\t\r"]))
def test_what_is_written_is_read_back(value, ensure_ascii, indent):
    assert repr(parsed(json.dumps(value, ensure_ascii=ensure_ascii, indent=indent))) == repr(value)


@pytest.mark.parametrize(
    "text",
    [
        "[-0, -0.0, 1E2, 1e+2, 1e-999, 999999999999999999, -9999999999999999999]",
        r'["\ud800", "\ud83d\ude00", "\/\\\""]',
        '{"a": 1, "b": 2, "a": 3}',
        '["Aa", "BB", "Aa"]',  # these have one hash
    ],
)
def test_other_spellings(text):
    assert repr(parsed(text)) == repr(json.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        *("01", "-", "1.", ".5", "1e", "1e+", "+1", "1e999", "NaN", "-Infinity", "tru", "nulll"),
        *('"a', '"a\\', r'"\x"', r'"\u12"', '"\t"', "1\0", "1 2", " "),
        *("[", "[1,]", "[,1]", "[1 2]", "{", '{"a"}', '{"a":}', '{"a":1,}', '{,"a":1}', "{1:2}"),
    ],
)
def test_malformed_text_is_refused(text):
    with pytest.raises(FormatError, match=r"^data\.json"):
        parsed(text)
