"""How a command is described, for parsing, help and completion."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._errors import FormatError


class Kind(Enum):
    """What a parameter's value is."""

    PLACE = auto()
    """A path, a host list or ranks."""
    JOB = auto()
    JOBSPEC = auto()
    """A file or a shape."""
    FILE = auto()
    COMMAND = auto()
    CHOICE = auto()
    TEXT = auto()
    """Anything. Its `choices` are only suggestions."""


class Parameter(NamedTuple):
    name: str
    kind: Kind
    choices: tuple[str, ...] = ()
    optional: bool = False
    repeats: bool = False

    @property
    def usage(self) -> str:
        text = f"{self.name}..." if self.repeats else self.name
        return f"[{text}]" if self.optional else text


def choice(*choices: str, name: str = "", optional: bool = False) -> Parameter:
    return Parameter(name or "|".join(choices), Kind.CHOICE, choices, optional)


class Command:
    """`run` takes the session, and then the words given.

    Only the last parameters may be optional. The very last takes the rest of the line, spaces and
    all, unless it repeats.
    """

    def __init__(
        self,
        name: str,
        aliases: tuple[str, ...],
        parameters: tuple[Parameter, ...],
        run: Callable[..., object],
        summary: str,
        examples: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self.aliases = aliases
        self.parameters = parameters
        self.run = run
        self.summary = summary
        self.examples = examples
        self.usage = " ".join((name, *(parameter.usage for parameter in parameters)))
        kinds = [parameter.kind for parameter in parameters]
        first = next((i for i, kind in enumerate(kinds) if kind in (Kind.FILE, Kind.JOBSPEC)), None)
        self.files = slice(0)
        """Which of its arguments may name files that it reads."""
        if first is not None:
            self.files = slice(first, None if parameters[first].repeats else first + 1)
        fewest = sum(not parameter.optional for parameter in parameters)
        self._choices = {  # for each number of arguments that is allowed
            count: [
                (i, p.choices) for i, p in enumerate(parameters[:count]) if p.kind is Kind.CHOICE
            ]
            for count in range(fewest, len(parameters) + 1)
        }

    def arguments(self, words: list[str], line: str) -> list[str]:
        """`words` are those of the line, after the command's own."""
        checks = self._choices.get(len(words))
        if checks is None:
            most = len(self.parameters)
            if not len(words) > most > 0:
                raise FormatError(f"usage: {self.usage}; try help {self.name}")
            checks = self._choices[most]
            if not self.parameters[-1].repeats:
                words = line.rstrip().split(None, most)[1:]
        for i, choices in checks:
            if words[i] not in choices:
                raise FormatError(f"expected {' or '.join(choices)}, not {quote(words[i])}")
        return words
