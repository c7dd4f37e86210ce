"""Fuzz targets for rgraph's parsers. `python -m fuzz --help`, with tests/ on the path, runs them.

A target is a function of bytes in a module named `*_targets.py`. It hands them to rgraph through
`attempt`, and asserts what it can of the result. Any other exception is a finding.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

LONGEST_MESSAGE = 1000

_targets = {}


class Refused(Exception):
    """rgraph turned the input down, as it may."""


class Target(NamedTuple):
    function: Callable
    seeds: list
    words: list
    edit: Callable | None

    def __call__(self, data):
        with suppress(Refused):
            self.function(data)


def target(*seeds, words=(), edit=None):
    """Register a target under its function's name. The seeds, text or bytes, must all be accepted.

    `words` go in the fuzzer's dictionary. `edit` is a mutator from `fuzz.edits`, for a format in
    which a changed byte would seldom get past the outer parser.
    """

    def register(function):
        assert function.__name__ not in _targets
        encoded = [seed.encode() if isinstance(seed, str) else seed for seed in seeds]
        _targets[function.__name__] = Target(function, encoded, list(words), edit)
        return function

    return register


def all_targets():
    for module in iter_modules(__path__):
        if module.name.endswith("_targets"):
            import_module(f"{__name__}.{module.name}")
    return _targets


def attempt(function, *arguments, **options):
    """Make a call that may fail, but only with an RGraphError of one short, printable line."""
    from rgraph import RGraphError  # not until the runner is ready to instrument it

    try:
        return function(*arguments, **options)
    except RGraphError as error:
        check_message(str(error))
        raise Refused(str(error)) from error


def check_message(message):
    assert message.isprintable(), message
    assert 0 < len(message) <= LONGEST_MESSAGE, message


def text_of(data):
    """Bytes as a command line would give them: those that aren't UTF-8 become lone surrogates."""
    return data.decode(errors="surrogateescape")
