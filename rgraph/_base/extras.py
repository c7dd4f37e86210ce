"""The one message for an optional package that is not installed."""

from rgraph._errors import RGraphError


class MissingExtraError(RGraphError, ModuleNotFoundError):
    """It is an ImportError too, since importing `rgraph.testing` can raise it."""


def missing_extra(extra: str, package: str, purpose: str) -> MissingExtraError:
    """`package` is the name that is imported. The project is not on PyPI, hence the clone."""
    advice = f'in a clone of rgraph, run pip install ".[{extra}]"'
    return MissingExtraError(f"{purpose} needs the package {package}: {advice}", name=package)
