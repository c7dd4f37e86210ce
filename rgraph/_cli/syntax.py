"""How a command is described, for parsing, help and completion."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from rgraph._errors import FormatError
from rgraph._quoting import quote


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
        self._fewest = sum(not parameter.optional for parameter in parameters)
        self._splits = -1 if parameters and parameters[-1].repeats else len(parameters)
        self._choices = [(i, p.choices) for i, p in enumerate(parameters) if p.kind is Kind.CHOICE]

    def arguments(self, line: str) -> list[str]:
        """The words after the command's own, in a line with no space at either end."""
        words = line.split(None, self._splits or 1)[1:]
        if len(words) < self._fewest or (words and not self._splits):
            raise FormatError(f"usage: {self.usage}")
        for i, choices in self._choices:
            if i < len(words) and words[i] not in choices:
                raise FormatError(
                    f"{self.name}: expected {' or '.join(choices)}, not {quote(words[i])}"
                )
        return words
