"""What `help` says, from the table of commands."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import wrap

from rgraph._cli.query.core import Command
from rgraph._cli.query.syntax import Kind, Parameter

_MEANINGS = {
    Kind.PLACE: "a path or glob (/cluster0/*/node3), hosts (node[3-7]) or ranks (3-7)",
    Kind.JOBSPEC: "a jobspec file, a shape such as node=2/[core=8;gpu], or an @NAME",
}


def listing(commands: Sequence[Command]) -> str:
    """In the manner of resource-query."""
    lines = []
    for command in commands:
        aliases = f" ({', '.join(command.aliases)})" if command.aliases else ""
        lines.append(f"INFO: {command.name}{aliases} -- {command.summary}: {command.usage}")
    return "\n".join(lines)


def overview(commands: Sequence[Command]) -> str:
    width = max(len(command.name) for command in commands)
    lines = [f"  {command.name:{width}}  {command.summary}" for command in commands]
    tries = [c.examples[0] for c in commands if c.name in ("match", "find", "set-status", "help")]
    return "\n".join([*lines, "", "For example:", *(f"  {example}" for example in tries)])


def describe(command: Command) -> str:
    lines = [command.usage, f"  {command.summary}."]
    for parameter in command.parameters:
        if meaning := _meaning(parameter):
            lines += wrap(
                f"  {parameter.name}: {meaning}",
                80,
                subsequent_indent="    ",
                break_on_hyphens=False,
            )
    if command.aliases:
        lines.append(f"  Also: {', '.join(command.aliases)}")
    if command.examples:
        lines += ["For example:", *(f"  {example}" for example in command.examples)]
    return "\n".join(lines)


def _meaning(parameter: Parameter) -> str | None:
    if parameter.choices and parameter.name != "|".join(parameter.choices):
        return ", ".join(parameter.choices)
    return _MEANINGS.get(parameter.kind)
