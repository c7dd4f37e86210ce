"""Exit statuses, as diff(1) has them, for the commands whose answer may be no."""

import sys
from argparse import Namespace
from collections.abc import Callable

from rgraph._errors import RGraphError

_TROUBLE = 2


def errors_as_trouble(run: Callable[[Namespace], None]) -> Callable[[Namespace], None]:
    """Have a command report an error and exit with 2, since 1 is an answer."""

    def guarded(options: Namespace) -> None:
        try:
            run(options)
        except BrokenPipeError:
            raise
        except (OSError, RGraphError) as error:
            reason = f"output: {error.strerror}" if isinstance(error, OSError) else str(error)
            print(f"rgraph: {reason}", file=sys.stderr)
            sys.exit(_TROUBLE)

    return guarded
