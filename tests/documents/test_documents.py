import io
import json
import math
import os

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rgraph import FormatError
from rgraph._documents import Document, parse, parse_json, read

plain_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text("ab é:#'\"\n"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab é:"), inner),
    max_leaves=10,
)


@pytest.fixture(params=["C", "Python"])
def either_parser(request, monkeypatch):
    if request.param == "Python":
        monkeypatch.delattr(yaml, "CSafeLoader", raising=False)


def parsed(text, name="doc"):
    return parse(Document(name, text.encode()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ['{"a":\r\n["é"]}\r\n', "a:\r\n- é\r\n"])
def test_encodings(tmp_path, encoding, text):
    path = tmp_path / "doc"
    path.write_bytes(text.encode(encoding))
    assert read(path) == read(str(path)) == (str(path), text.encode())
    assert parse(read(path)) == {"a": ["é"]}


def test_open_files(tmp_path):
    path = tmp_path / "doc"
    path.write_text("a: 1", encoding="utf-8-sig")
    with path.open(encoding="utf-8") as text, path.open("rb") as binary:
        assert read(text) == read(binary) == (str(path), b"a: 1")
    assert read(io.StringIO("a: 1")) == ("<file>", b"a: 1")
    with pytest.raises(FormatError, match="closed file"):
        read(binary)


def test_unreadable_sources(tmp_path):
    for source, message in [
        (tmp_path / "missing", "missing: can't be read: No such file"),
        (tmp_path, "can't be read"),
        (os.devnull, "it is a device"),
        ("a\0b", r"a\\x00b: can't be read"),
        (io.BytesIO(b"a: 1\nb: \xff"), "<file>:2:4: not utf-8 text"),
        (io.StringIO("\ud800"), "can't be read"),
        (None, "expected a path or an open file, not None"),
        (0, "expected a path or an open file, not 0"),
    ]:
        with pytest.raises(FormatError, match=message):
            read(source)


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[no, on, 1:30:00, 2001-01-01, 1_0, =]",
            ["no", "on", "1:30:00", "2001-01-01", "1_0", "="],
        ),
        ("[010, 0o10, 0x10, -3]", [10, 8, 16, -3]),
        ("[1e3, 3600., .5, -.inf]", [1000.0, 3600.0, 0.5, -math.inf]),
        ("[true, False, ~, null, 'true', \"1\"]", [True, False, None, None, "true", "1"]),
        ("[!!str 1, !!int '2', ! 3, !!seq []]", ["1", 2, "3", []]),
        ("a:", {"a": None}),
        ("[&x [1], *x]", [[1], [1]]),
        ("[&x {a: 1, b: 2}, {b: 3, <<: *x}]", [{"a": 1, "b": 2}, {"a": 1, "b": 3}]),
        ("'<<': 1", {"<<": 1}),
        ("---\n# a template that gave nothing\n---\na: 1\n---\n", {"a": 1}),
        ("--- ''", ""),
        ("a: b\xa0c", {"a": "b\xa0c"}),
    ],
)
def test_yaml_values(text, value):
    assert repr(parsed(text)) == repr(value)


LAUGHS = "- &a0 [x]\n" + "".join(f"- &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
CHAIN = "- &a0 []\n" + "".join(f"- &a{i + 1} [*a{i}]\n" for i in range(300))


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "doc: it is empty"),
        ("---\n---\n", "doc: it is empty"),
        ("a: 1\n--- ~", "doc:2:1: expected one YAML document"),
        ("a:\xa01\nb: 2", "line 1 has a no-break space"),
        ("a: 1\nb:\xa02\nc: 3", "line 2 has a no-break space"),
        ("- a: 1\n-\xa0b\n- c", "line 2 has a no-break space"),
        ("a: 1\nb: c: d", "doc:2:5: bad YAML"),
        ("a: 1\nb: \x01", "doc:2:4: bad YAML"),
        ("a: 1\na: 2", "doc:2:1: the key 'a' is repeated"),
        ("a\n---\nb", "doc:2:1: expected one YAML document"),
        ("[a]: 1", "doc:1:1: ['a'] can't be a key"),
        ("<<: 1", "doc:1:1: only mappings can be merged"),
        ("&x [*x]", "doc:1:5: the alias 'x' names no finished value"),
        ("!!python/name:len a", "doc:1:1: can't read 'a' as"),
        ("!!int a", "doc:1:1: can't read 'a' as"),
        ('{"a": 1,\n "é": x}', "doc:2:7: bad JSON: invalid character, at 'x}'"),
        ('{"a": 1 // one\r\n}', "at '// one'"),
        ("é:\n\tb: 1", r"at '\tb: 1'"),
        ('{"a": [1,\n', "doc:2:1: bad JSON: it ends early"),
        ('{"a": 1e999}', "out of range"),
        pytest.param("9" * 5000, "is too long", id="long number"),
        pytest.param(LAUGHS, "aliases expand", id="doubling aliases"),
        pytest.param(CHAIN, "nested over 256 deep", id="deep aliases"),
        pytest.param("- " * 200_000, "nested over 256 deep", id="deep YAML"),
        pytest.param('{"a":' * 200_000, "nested too deeply", id="deep JSON"),
    ],
)
def test_bad_documents(text, message):
    with pytest.raises(FormatError) as caught:
        parsed(text)
    assert message in str(caught.value)
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 200


def test_yaml_may_start_like_json_if_its_name_says_so():
    assert parsed('{"a": b}', "doc.yaml") == {"a": "b"}


def test_a_file_named_as_json_gets_json_s_complaints():
    assert parsed("a: b", "doc.json") == {"a": "b"}
    with pytest.raises(FormatError, match=r"doc\.json:1:1: bad JSON: .* at '// note'"):
        parsed('// note\n{\n"a": 1}', "doc.json")


@pytest.mark.parametrize("data", [b"", b" \r\n"])
def test_empty_json_is_called_empty(data):
    with pytest.raises(FormatError, match=r"^doc: it is empty$"):
        parse_json(Document("doc", data))


def test_json_into_a_schema():
    class Sizes(msgspec.Struct):
        sizes: list[int]

    assert parse_json(Document("doc", b'{"sizes": [1]}'), Sizes) == Sizes([1])
    with pytest.raises(FormatError, match=r"^doc: sizes\[1\]: expected int, not '2'$"):
        parse_json(Document("doc", b'{"sizes": [1, "2"]}'), Sizes)


@given(plain_data)
def test_round_trips(value):
    assert parsed(json.dumps(value)) == value
    assert parsed(yaml.safe_dump(value)) == value
