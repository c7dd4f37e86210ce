"""`rgraph show`: its flags, the graph that they name, and where the result goes."""

from __future__ import annotations

import argparse
import os

from rgraph._cli.acquire import add_acquire, feed
from rgraph._cli.arguments import add_format
from rgraph._cli.overwriting import protect_inputs
from rgraph._cli.streams import STDOUT, file_or_stdin, write_output
from rgraph._errors import FormatError
from rgraph._graph import Graph, generate
from rgraph._loading import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("graph", metavar="GRAPH", nargs="?", help="a file, - for stdin, or a shape with an = in it")
    add_format(parser, "-f", "--load-format")
    add_acquire(parser)
    add("-a", "--all", action="store_true", help="shorten nothing in the tree")
    add("--html", metavar="FILE", help="write a page that maps the nodes instead; - for stdout")


def run(options: argparse.Namespace) -> None:
    from rgraph._display.page import page
    from rgraph._display.text import Style, report, wants_colour

    graph = _open_graph(options)
    protect_inputs([options.graph], [options.html])
    if options.html is None:
        write_output("-", f"{report(graph, Style(wants_colour(STDOUT), options.all))}\n".encode())
    else:
        write_output(options.html, page(graph).encode())


def _open_graph(options: argparse.Namespace) -> Graph:
    name = options.graph
    if name is None and options.acquire is None:
        raise FormatError("name a GRAPH, or give --acquire")
    if name is None:
        graph = Graph()
    elif "=" in name and not os.path.lexists(name) and not name.startswith(("/", ".")):
        graph = generate(name)
    else:
        graph = load(file_or_stdin(name), format=options.load_format)
    if options.acquire is not None:
        feed(graph, options.acquire)
    return graph
