"""`rgraph convert`: a graph from one format to another."""

from __future__ import annotations

import argparse
import sys

from rgraph._base.quoting import quote
from rgraph._cli.arguments import add_format, comma_list
from rgraph._cli.overwriting import protect_inputs
from rgraph._cli.streams import file_or_stdin, write_output
from rgraph._errors import FormatError
from rgraph._formats.saving import LEAVES_OUT, losses
from rgraph._loading import load

_SUFFIXES = {f".{format}": format for format in LEAVES_OUT} | {".gv": "dot"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.epilog = f"OUT may end in {', '.join(_SUFFIXES)}, with or without .json after it."
    add = parser.add_argument
    add("input", metavar="IN", help="the graph, or - for stdin")
    add("output", metavar="OUT", help="the file to write, or - for stdout")
    add_format(parser, "-f", "--from")
    add("-t", "--to", choices=LEAVES_OUT, help="OUT's format (default: by its suffix)")
    add("--only", metavar="TYPES", help="the types to take from hwloc, such as node,core,gpu")


def run(options: argparse.Namespace) -> None:
    format = options.to or _format_of(options.output)
    source = file_or_stdin(options.input)
    only = None if options.only is None else comma_list(options.only)
    graph = load(source, format=options.load_format, only=only)
    protect_inputs([options.input], [options.output])
    write_output(options.output, graph._encode_checked(format))
    for what in losses(graph, format):
        print(f"rgraph: {format} doesn't keep {what}", file=sys.stderr)


def _format_of(path: str) -> str:
    name = path.lower().removesuffix(".json")
    for suffix, format in _SUFFIXES.items():
        if name.endswith(suffix):
            return format
    raise FormatError(
        f"{quote(path)} names no format: add --to with one of {', '.join(LEAVES_OUT)}"
    )
