"""From YAML to plain data, within limits on its nesting and on what its aliases stand for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._documents.reading import Document, error_after, near
from rgraph._errors import FormatError
from rgraph._terms import MAX_DEPTH

if TYPE_CHECKING:
    from yaml import Event

_MAX_NESTING = 4 * MAX_DEPTH  # each level of a request is a list and a mapping, with room to spare
_MAX_REPEATED = 1_000_000  # characters that a YAML document's aliases may stand for

_CORE_TAG = "tag:yaml.org,2002:"
_TAGS: dict[type, tuple[str, ...]] = {
    type(None): ("null",),
    bool: ("bool",),
    int: ("int", "float"),
    float: ("float",),
    str: ("str",),
    list: ("seq",),
    dict: ("map",),
}
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)"
    r"|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<real>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)


def parse_yaml(document: Document) -> Any:
    """Parse one YAML document, with the scalars of YAML 1.2: `no` and `1:30` are text."""
    return _parse(document, several=False)[0]


def parse_yaml_stream(document: Document) -> list[Any]:
    """Parse each of the documents in a file, of which there is at least one."""
    return _parse(document, several=True)


def _parse(document: Document, several: bool) -> list[Any]:
    import yaml

    name, data = document
    try:
        events = yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return _YamlBuilder(name, events).documents(several)
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, (error.context, error.problem)))
        mark = error.problem_mark
        text, index = data.decode(), mark.index if mark else len(data)
        problem = printable(problem) + near(text[index:]) + _false_space(text[: index + 1])
        raise _error_at(name, mark, f"bad YAML: {problem}") from None
    except yaml.reader.ReaderError as error:
        before = data[: error.position].decode(errors="replace")
        raise error_after(name, before, f"bad YAML: {error.reason}") from None


def _error_at(name: str, mark: Any, problem: str) -> FormatError:
    return FormatError(f"{name}:{mark.line + 1}:{mark.column + 1}: {problem}")


def _false_space(before: str) -> str:
    """Text pasted from a web page has no-break spaces, and the parser fails only further on."""
    found = re.search(r"(?:^ *+-?|:)\xa0", before, re.MULTILINE)
    if found is None:
        return ""
    line = before.count("\n", 0, found.end()) + 1
    return f"; line {line} has a no-break space (U+00A0), which is no space to YAML"


def _plain_scalar(text: str) -> object:
    number = _NUMBER.fullmatch(text)
    if number is None:
        return _WORDS.get(text, text)
    if number["decimal"] or number["based"]:
        return int(text, 10 if number["decimal"] else 0)
    return float(text if number["real"] else text.replace(".", ""))


class _Built(NamedTuple):
    value: Any
    size: int
    """About how many characters it would take with its aliases written out."""
    height: int


class _YamlBuilder:
    """Builds data from the parser's events.

    PyYAML's own composer recurses in C without a limit, so deep nesting would crash the process.
    """

    def __init__(self, name: str, events: Iterator[Event]) -> None:
        self.name = name
        self.events: Iterator[tuple[str, Any]] = ((type(each).__name__, each) for each in events)
        self.anchors: dict[str, _Built] = {}
        self.repeated = 0

    def documents(self, several: bool) -> list[Any]:
        """Documents with nothing in them don't count: manifests often end in `---`."""
        values: list[Any] = []
        for kind, event in self.events:
            if kind != "DocumentStartEvent":
                continue
            top_kind, top = next(self.events)
            if top_kind == "ScalarEvent" and top.start_mark.index == top.end_mark.index:
                continue
            if values and not several:
                raise self.error(event, "expected one YAML document, but another starts here")
            values.append(self.build(top_kind, top, depth=0).value)
        if not values:
            raise FormatError(f"{self.name}: it is empty")
        return values

    def build(self, kind: str, event: Any, depth: int) -> _Built:
        if kind == "AliasEvent":
            built = self.alias(event)
            self.check_depth(event, depth + built.height)
            return built
        if kind == "ScalarEvent":
            built = _Built(self.scalar(event), len(event.value) + 1, 0)
        else:
            self.check_depth(event, depth + 1)
            self.anchors.pop(event.anchor, None)
            starts, items, size, height = [], [], 1, 0
            for inner_kind, inner in self.events:
                if inner_kind.endswith("EndEvent"):
                    break
                item = self.build(inner_kind, inner, depth + 1)
                starts.append(inner)
                items.append(item.value)
                size, height = size + item.size, max(height, item.height)
            value = items if kind == "SequenceStartEvent" else self.mapping(starts, items)
            built = _Built(value, size, height + 1)
        if event.tag not in (None, "!") and not any(
            event.tag == _CORE_TAG + tag for tag in _TAGS[type(built.value)]
        ):
            raise self.error(event, f"can't read {quote(built.value)} as {quote(event.tag)}")
        if event.anchor is not None:
            self.anchors[event.anchor] = built
        return built

    def alias(self, event: Any) -> _Built:
        built = self.anchors.get(event.anchor)
        if built is None:
            raise self.error(event, f"the alias {quote(event.anchor)} names no finished value")
        self.repeated += built.size
        if self.repeated > _MAX_REPEATED:
            raise self.error(event, f"aliases expand to over {_MAX_REPEATED} characters")
        return built

    def scalar(self, event: Any) -> object:
        if event.tag in ("!", _CORE_TAG + "str") or (event.tag is None and event.style):
            return event.value
        try:
            return _plain_scalar(event.value)
        except ValueError:
            raise self.error(event, f"the number {quote(event.value)} is too long") from None

    def mapping(self, starts: list[Any], items: list[Any]) -> dict[Any, Any]:
        """Pair up keys and values. As in YAML 1.1, a plain `<<` merges other mappings in."""
        own: dict[Any, Any] = {}
        merged: dict[Any, Any] = {}
        for event, key, value in zip(starts[::2], items[::2], items[1::2], strict=True):
            if isinstance(key, list | dict):
                raise self.error(event, f"{quote(key)} can't be a key")
            if key in own:
                raise self.error(event, f"the key {quote(key)} is repeated")
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for other in value if isinstance(value, list) else [value]:
                if not isinstance(other, dict):
                    raise self.error(event, f"only mappings can be merged, not {quote(other)}")
                for other_key, other_value in other.items():
                    merged.setdefault(other_key, other_value)
        return merged | own

    def check_depth(self, event: Event, depth: int) -> None:
        if depth > _MAX_NESTING:
            raise self.error(event, f"it is nested over {_MAX_NESTING} deep")

    def error(self, event: Event, problem: str) -> FormatError:
        return _error_at(self.name, event.start_mark, problem)
