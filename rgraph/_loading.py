"""`load`: detects the format of a file or a parsed document, and calls its reader."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._documents import Document, Source, has_suffix, parse_json, parse_toml, parse_yaml, read
from rgraph._documents.fields import as_choice, as_mapping, as_text, at, mismatch
from rgraph._documents.toml_data import read_toml_folder
from rgraph._errors import FormatError
from rgraph._formats.journal.detection import is_database
from rgraph._formats.layout import Layout
from rgraph._graph import Graph

if TYPE_CHECKING:
    from rgraph._documents.markup import Element


class _Reader(NamedTuple):
    """It is named and not imported, so that a format costs nothing until it is read."""

    module: str
    function: str
    takes_xml: bool = False


class _Opened(NamedTuple):
    name: str
    parsed: Any
    format: str | None = None
    """If its syntax settles that."""
    place: str | None = None
    """If it was read by its path: its folder, or for a journal or a slurm.conf, that path."""


READERS = {
    "r": _Reader("rgraph._formats.r.document", "read_r"),
    "rv1exec": _Reader("rgraph._formats.r.document", "read_rv1exec"),
    "rv1exec_force": _Reader("rgraph._formats.r.document", "read_r_alone"),
    "jgf": _Reader("rgraph._formats.jgf.reader", "read_jgf"),
    "jgf_shorthand": _Reader("rgraph._formats.jgf.reader", "read_jgf"),
    "snapshot": _Reader("rgraph._formats.snapshot.document", "read_snapshot"),
    "journal": _Reader("rgraph._formats.journal.reader", "read_journal"),
    "grug": _Reader("rgraph._formats.graphml.grug", "read_grug", takes_xml=True),
    "graphml": _Reader("rgraph._formats.graphml.graphs", "read_graphml", takes_xml=True),
    "hwloc": _Reader("rgraph._formats.hwloc", "read_hwloc", takes_xml=True),
    "flux_config": _Reader("rgraph._formats.flux_config", "read_flux_config"),
    "kubernetes": _Reader("rgraph.adapters.kubernetes._objects.dumps", "read_kubernetes"),
    "slurm": _Reader("rgraph._formats.slurm.config", "read_slurm"),
}

_TELLTALE_KEYS = {
    "rgraph_snapshot": "snapshot",
    "execution": "r",
    "graph": "jgf",
    "graphs": "jgf",
    "apiVersion": "kubernetes",
    "kind": "kubernetes",
    "resource": "flux_config",
}

_KUBERNETES_JSON = rb'\s*\{\s*("apiVersion":\s*"v1"|"kind":\s*"\w*List")'
_KUBERNETES_YAML = rb"(?<![^\r\n]) *+(apiVersion|kind):"
_SLURM_LINE = (
    rb"(?i)(?<![^\r\n])[ \t]*+(include[ \t]++\S++[ \t]*+(?![^#\r\n])|"
    rb"((node|partition|cluster|switch|block)name|slurmctldhost|controlmachine|autodetect)[ \t]*+=|"
    rb"name=\w++[ \t]++\w++=|- topology:)"
)
_TOML_LINE = (
    rb"""(?<![^\r\n])[ \t]*+(\[\[?[ \t]*+[A-Za-z][\w. -]*+\]|\[*+"?resource"?[ \t]*+[.=])"""
)


def load(
    source: Source | Mapping[str, Any],
    *,
    format: str | None = None,
    policy: str | None = None,
    only: Collection[str] | None = None,
) -> Graph:
    """Read a graph.

    Args:
        source: A path, an open file, or a parsed document.
        format: Such as "snapshot", "journal", "r", "jgf" or "hwloc". By default it is detected.
        policy: The graph's policy, in place of a snapshot's own or "lonode".
        only: The types to take from hwloc's XML. With another format, it is an error.

    Returns:
        The graph.

    Raises:
        FormatError: It can't be read, or is malformed or too large. The message names the place.
    """
    graph = Graph._blank()
    with reading(source, format, only) as layout:
        graph._fill(layout)
    if policy is not None:
        graph._set_policy(policy)
    return graph


@contextmanager
def reading(
    source: Source | Mapping[str, Any], format: str | None, only: Collection[str] | None = None
) -> Iterator[Layout]:
    """Read a layout, and put the file's name on the faults that come up in building it too."""
    format = None if format is None else as_choice(format, READERS, "format")
    types = None if only is None else _as_types(only)
    name, layout = _read(source, format, types)
    with at(name):
        yield layout


def _read(
    source: Source | Mapping[str, Any], format: str | None, types: set[str] | None
) -> tuple[str, Layout]:
    name, parsed, implied, place = _open(source, format)
    with at(name):
        format = format or implied or _detect(parsed)
        reader = READERS[format]
        if (format == "journal") != (implied == "journal"):
            raise FormatError(
                f"it is a database, not {format}" if implied else "a journal is read by its path"
            )
        if format == "slurm":
            if not isinstance(parsed, Document):
                raise FormatError("it is not text, as slurm is")
        elif format != "journal" and reader.takes_xml == isinstance(parsed, Mapping):
            syntax = "XML" if reader.takes_xml else "TOML" if format == "flux_config" else "JSON"
            raise FormatError(f"it is not {syntax}, as {format} is")
        if types is not None and format != "hwloc":
            raise FormatError(
                f"only hwloc's XML can be loaded with just some of its types, and this is {format}"
            )
        function = getattr(import_module(reader.module), reader.function)
        if format == "journal":
            return name, function(place)
        if format == "flux_config":
            return name, function(parsed, place)
        if format != "slurm":
            return name, function(parsed, types) if format == "hwloc" else function(parsed)
    return name, function(parsed, place)  # its messages name whichever of its files is at fault


def _open(source: Source | Mapping[str, Any], format: str | None) -> _Opened:
    if isinstance(source, Mapping):
        return _Opened("document", source)
    folder = path = None
    if isinstance(source, (str, os.PathLike)):
        path = os.fsdecode(source)
        if os.path.isdir(path) and (tables := read_toml_folder(path)) is not None:
            return _Opened(printable(path), tables, "flux_config", path)
        if format == "journal" or is_database(path):
            return _Opened(printable(path), None, "journal", path)
        folder = os.path.dirname(path)
    document = read(source)
    if _is_slurm(document, format):
        return _Opened(document.name, document, "slurm", path)
    if _is_toml(document, format):
        return _Opened(document.name, parse_toml(document), "flux_config", folder)
    return _Opened(*_parse(document), None, folder)


def _is_slurm(document: Document, format: str | None) -> bool:
    if format is not None:
        return format == "slurm"
    if re.match(rb"\s*[{<\[]", document.data) or has_suffix(document.name, "toml"):
        return False
    if _is_kubernetes_yaml(document.data):  # a ConfigMap may hold a slurm.conf
        return False
    return document.name.endswith("slurm.conf") or bool(re.search(_SLURM_LINE, document.data))


def _is_toml(document: Document, format: str | None) -> bool:
    """`flux config get` prints the same tables as JSON."""
    if re.match(rb"\s*[{<]", document.data):
        return False
    if format is not None:
        return format == "flux_config"
    if has_suffix(document.name, "toml"):
        return True
    return not _is_kubernetes_yaml(document.data) and bool(re.search(_TOML_LINE, document.data))


def _as_types(only: object) -> set[str]:
    if isinstance(only, str) or not isinstance(only, Collection):
        raise mismatch("only", "a list of types", only)
    return {as_text(type, "only") for type in only}


def _parse(document: Document) -> tuple[str, Any]:
    if re.match(rb"\s*<", document.data):
        from rgraph._documents.markup import parse_xml

        return document.name, parse_xml(document)
    if _is_kubernetes_yaml(document.data):
        return document.name, as_mapping(parse_yaml(document), document.name)
    if re.match(_KUBERNETES_JSON, document.data):
        from rgraph.adapters.kubernetes._objects.schema import parse_list

        with suppress(FormatError):  # the plain way will say what is wrong
            return document.name, parse_list(document)
    if b'"graph"' not in document.data:
        return document.name, as_mapping(parse_json(document), document.name)
    from rgraph._formats.jgf.schema import parse_around_graph

    return document.name, parse_around_graph(document)


def _is_kubernetes_yaml(data: bytes) -> bool:
    """No other format may be YAML, so other text gets JSON's complaints."""
    return not re.match(rb"\s*[{\[]", data) and bool(re.search(_KUBERNETES_YAML, data))


def _detect(document: Any) -> str:
    if not isinstance(document, Mapping):
        return _detect_xml(document)
    for key, format in _TELLTALE_KEYS.items():
        if key in document:
            return format
    raise FormatError(
        "it is neither R, which has `execution`, JGF, which has `graph`, "
        "Kubernetes objects, which have `kind`, Flux's configuration, which has `resource`, "
        "nor a snapshot"
    )


def _detect_xml(root: Element) -> str:
    if root.tag == "topology":
        return "hwloc"
    if root.tag != "graphml":
        raise FormatError(f"it is XML, but {quote(root.tag)} is neither GraphML nor hwloc's")
    names = {key.attributes.get("attr.name", key.attributes.get("id")) for key in root.each("key")}
    return "graphml" if names.isdisjoint(("root", "gen_method", "multi_scale")) else "grug"
