"""Holds the public names, signatures, commands and flags to those in data/public-api.txt.

A line of that file is a promise. After adding to the API on purpose, rewrite the file with
`python tests/test_public_api.py`, and check in its diff that no old call stops working.
"""

import argparse
import importlib
import inspect
import pkgutil
from pathlib import Path
from unittest import mock

import rgraph
from rgraph._cli import main
from rgraph._cli.query.commands import COMMANDS
from rgraph.elastic import Demand, NodeType, Plan, Planner

PINNED = Path(__file__).parent / "data" / "public-api.txt"
NOT_CONSTRUCTED = ("rgraph.simulation.Result", "rgraph.simulation.Trace")  # by users
PROTOCOLS = """
    bool len iter reversed contains getitem setitem delitem next call enter exit index
    eq hash or and sub xor add str copy deepcopy reduce
"""


def test_nothing_promised_has_gone_or_changed():
    assert missing(PINNED.read_text(), render()) == []


def test_nothing_has_become_public_unnoticed():
    assert missing(render(), PINNED.read_text()) == []


def test_what_the_compiled_classes_do_not_show():
    """Cython records no constructor's signature, and fills in every comparison if there is one."""
    assert rgraph.Hostlist() != rgraph.Hostlist(names="a")
    small, large = rgraph.IdSet(), rgraph.IdSet(ids="1")
    assert small < large > small <= large >= small


def missing(lines, others):
    return sorted(set(lines.splitlines()) - set(others.splitlines()))


def render():
    sections = [
        *(section for module in public_modules(rgraph) for section in describe_module(module)),
        *(describe_members(f"<{name}>", kind) for name, kind in result_types().items()),
        *describe_parser(command_line()),
        map(describe_command, COMMANDS),
    ]
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def public_modules(package):
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def result_types():
    """Types that users are handed, but can't import."""
    graph = rgraph.generate("node=2")
    graph.mark_down(0)
    graph.downtime(0, 0, 1)
    planner = Planner([NodeType("small", {"CPU": 1})])
    plan = planner.plan(graph, [Demand({"CPU": 1}), Demand({"CPU": 2})])
    graph.now = 10**6
    results = {
        "Graph.outages": graph.outages,
        "Graph.windows": list(graph.windows.values()),
        "diff()": rgraph.diff(graph, rgraph.generate("node=2")),
        "Plan.launch": plan.launch,
        "Plan.unmet": plan.unmet,
        "Plan.overdue": planner.plan(graph, []).overdue,
    }
    return {f"item of {name}": type(items[0]) for name, items in results.items()}


def describe_module(module):
    """Its `__all__`, and whatever else it defines without an underscore."""
    defined = (
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    )
    yield [f"module {module.__name__}"]
    for name in sorted({*getattr(module, "__all__", ()), *defined}):
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        if not inspect.isclass(value):
            yield [path + parameters(value)]
        elif issubclass(value, Exception):
            bases = value.__mro__[1 : value.__mro__.index(BaseException)]
            yield [f"{path} inherits {base.__name__}" for base in bases]
        else:
            signature = "" if path in NOT_CONSTRUCTED else parameters(value)
            yield [path + signature, *describe_members(path, value)]


def describe_members(path, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("rgraph")]
    members = {name: value for base in reversed(ours) for name, value in vars(base).items()}
    protocols = [name for name in PROTOCOLS.split() if members.get(f"__{name}__")]
    fields = kind._fields if issubclass(kind, tuple) else ()
    if fields:
        yield f"{path} is a tuple of {', '.join(fields)}"
    yield from (f"{path}.__{name}__" for name in protocols)
    for name in sorted({*members, *getattr(kind, "__dataclass_fields__", ())}):
        if not name.startswith("_") and name not in fields:
            value = getattr(kind, name, None)
            yield f"{path}.{name}{parameters(value) if callable(value) else ''}"


def parameters(function):
    """Their names, kinds and defaults. Annotations are left out, as they may widen."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # a compiled class
        return ""
    public = [p for p in found if p.name != "self" and not p.name.startswith("_")]
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in public]))


def command_line():
    """The parser that `main` builds."""
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        main([])
    return parse.call_args.args[0]


def describe_parser(parser):
    commands = [a for a in parser._actions if a.nargs == argparse.PARSER]
    flags = [a for a in parser._actions if a not in commands and a.dest != "help"]
    yield [f"$ {parser.prog}", *(f"$ {parser.prog} {describe_flag(flag)}" for flag in flags)]
    for group in commands:
        for _, command in sorted(group.choices.items()):
            yield from describe_parser(command)


def describe_flag(flag):
    words = [", ".join(flag.option_strings) or flag.dest.upper()]
    if flag.choices:
        words.append("|".join(sorted(flag.choices)))
    elif flag.option_strings and flag.nargs != 0:
        words.append("VALUE")
    if flag.nargs:
        words.append(f"(count {flag.nargs})")
    if flag.option_strings and flag.required:
        words.append("(required)")
    if flag.default is not None and flag.nargs != 0:
        words.append(f"(default {flag.default!r})")
    return " ".join(words)


def describe_command(command):
    words = [", ".join((command.name, *command.aliases))]
    for parameter in command.parameters:
        choices = "|".join(sorted(parameter.choices))
        words.append(parameter._replace(name=choices or parameter.name).usage)
    return f"rgraph> {' '.join(words)}"


if __name__ == "__main__":
    PINNED.write_text(render())


def test_help_shows_the_value_types_arguments_and_a_plans_fields():
    assert str(inspect.signature(rgraph.IdSet)) == "(ids=())"
    assert str(inspect.signature(rgraph.Hostlist)) == "(names=())"
    assert not any(getattr(Plan, name).__doc__.startswith("Alias") for name in Plan._fields)
