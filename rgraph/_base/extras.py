"""The one message for an optional package that is not installed."""

from rgraph._errors import RGraphError


class MissingExtraError(RGraphError, ModuleNotFoundError):
    """It is an ImportError too, since importing `rgraph.testing` can raise it."""


def missing_extra(extra: str, package: str, purpose: str) -> MissingExtraError:
    """`package` is the name that is imported. The project is not on PyPI, so is never named."""
    advice = (
        f"install rgraph again from the same source, with the extra {extra}: "
        f'pip install ".[{extra}]" in a clone, or pip install "FILE.whl[{extra}]"'
    )
    return MissingExtraError(f"{purpose} needs the package {package}: {advice}", name=package)
