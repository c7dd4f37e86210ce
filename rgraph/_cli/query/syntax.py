"""How the parameters of a command are described, for parsing, help and completion."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

_WORD = r"""(?:"(?:[^"\\]|\\.)*"|\{[^{}"]*\}|\S)+"""


class Kind(Enum):
    """What a parameter's value is."""

    PLACE = auto()
    """A path, a host list or ranks."""
    JOB = auto()
    JOBSPEC = auto()
    """A file, a shape, or the name of a gang or a group."""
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


def regrouped(words: Iterable[str]) -> list[str]:
    """The words of a line, where a space in double quotes or in braces doesn't end one."""
    return re.findall(_WORD, " ".join(words))


def choice(*choices: str, name: str = "", optional: bool = False) -> Parameter:
    return Parameter(name or "|".join(choices), Kind.CHOICE, choices, optional)
