"""Copies the docstrings of the built engine into its stub, where editors look for them.

Usage: stub_docs.py [--check]

It fails if a public name has no docstring. With --check it writes nothing, and also fails if the
stub is out of date.
"""

import ast
import inspect
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from rgraph import _core

STUB = Path(__file__).parent.parent / "rgraph" / "_core.pyi"
PRIVATE_CLASSES = ("Part", "Query", "State", "Workload")


def docstring_of(value: object) -> str:
    """Empty if there is only the text that Python gives every slot or field of a named tuple."""
    text = inspect.cleandoc(value.__doc__ or "")
    is_stock_slot = inspect.ismethoddescriptor(value) and getattr(value, "__text_signature__", None)
    return "" if is_stock_slot or text.startswith("Alias for field") else text


def definitions(stub: ast.Module) -> Iterator[tuple[str, ast.stmt, ast.stmt | None, str]]:
    """(name, node, present docstring, wanted docstring) for each public class and its members."""
    for owner in stub.body:
        if not isinstance(owner, ast.ClassDef) or owner.name in PRIVATE_CLASSES:
            continue
        built = getattr(_core, owner.name)
        yield owner.name, owner, owner.body[0], docstring_of(built)
        for node, following in zip(owner.body, [*owner.body[1:], None], strict=True):
            if isinstance(node, ast.FunctionDef):
                name, present = node.name, node.body[0]
            elif isinstance(node, ast.AnnAssign):
                name, present = ast.unparse(node.target), following
            else:
                continue
            text = "" if name == "__new__" else docstring_of(getattr(built, name))
            if not name.startswith("_") or name.endswith("__"):
                yield f"{owner.name}.{name}", node, present, text


def is_constant(node: ast.stmt | None) -> bool:
    """Whether a statement is a docstring or `...`."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def as_literal(text: str, indent: int) -> str:
    """A docstring in quotes, on lines of its own."""
    escaped = text.replace("\\", "\\\\") + ("\n" if "\n" in text else "")
    return textwrap.indent(f'\n"""{escaped}"""', " " * indent)


def with_docstrings(source: str) -> str:
    lines = source.splitlines()
    for _, node, present, text in reversed(list(definitions(ast.parse(source)))):
        indent = node.col_offset + (0 if isinstance(node, ast.AnnAssign) else 4)
        if is_constant(present):
            before = lines[present.lineno - 1][: present.col_offset].rstrip()
            written = before + (as_literal(text, indent) if text else " ...")
            if text or not before:
                lines[present.lineno - 1 : present.end_lineno] = [written.lstrip("\n")]
        elif text:
            header_end = node.lineno if isinstance(node, ast.ClassDef) else node.end_lineno
            lines.insert(header_end, as_literal(text, indent).lstrip("\n"))
    return "\n".join(lines) + "\n"


def formatted(source: str) -> str:
    ruff = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(STUB)]
    return subprocess.check_output(ruff, input=source, encoding="utf-8")


def main(arguments: list[str]) -> str | None:
    """Returns what is wrong, if anything."""
    if arguments not in ([], ["--check"]):
        return __doc__
    old = STUB.read_text("utf-8")
    found = definitions(ast.parse(old))
    if missing := [name for name, _, _, text in found if not text and not name.endswith("__")]:
        return f"no docstring in the built engine: {', '.join(missing)}"
    new = formatted(with_docstrings(old))
    if new != old:
        if arguments:
            return f"{STUB.name} is out of date: build the engine, and run .ci/stub_docs.py"
        STUB.write_text(new, "utf-8")
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
