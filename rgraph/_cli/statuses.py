"""Exit statuses, as diff(1) has them, for the commands whose answer may be no."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rgraph._errors import RGraphError

_TROUBLE = 2


@contextmanager
def errors_as_trouble() -> Iterator[None]:
    """Report an error and exit with 2, since 1 is an answer."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, RGraphError) as error:
        reason = f"output: {error.strerror}" if isinstance(error, OSError) else error
        print(f"rgraph: {reason}", file=sys.stderr)
        sys.exit(_TROUBLE)
