from collections.abc import Mapping
from typing import Any, final

from rgraph._terms import Constraint, Term

ALWAYS: Constraint
DEFAULT_LABEL: str
MAX_COUNT: int
MAX_DEPTH: int
MAX_ITEMS: int
NODE_TYPES: tuple[str, ...]
OPTIONS: tuple[str, ...]
SLOT_TYPES: tuple[str, ...]

@final
class Reading: ...

def compile_jobspec(
    value: object, name: str
) -> tuple[tuple[Term, ...], float | None, Constraint]: ...
def compile_duration(value: object, place: str) -> float | None: ...
def compile_resources(value: object, place: str) -> tuple[Term, ...]: ...
def compile_resource(
    resource: Mapping[str, Any], children: tuple[Term, ...], reading: Reading
) -> Term: ...
def has_choice(terms: tuple[Term, ...]) -> bool: ...
