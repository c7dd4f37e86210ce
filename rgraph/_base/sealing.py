"""Makes an assignment that would do nothing, such as `queue.depth = 5`, an error.

`__slots__` would do that too, but with a poorer message, and at the cost of older pickles, of
patching a method in a test, and of assigning a subclass to `__class__`. But an assignment is
then a call, which Ctrl-C can interrupt; code that can't allow that writes to `vars(self)`.
"""

from typing import Any, TypeVar

from rgraph._base.quoting import quote
from rgraph._base.spelling import suggestion

_Class = TypeVar("_Class", bound=type)


def sealed(cls: _Class) -> _Class:
    """Allow only private names, properties and patches of methods. A subclass may set any name."""
    base: Any = cls

    def assign(self: object, name: str, value: object) -> None:
        is_free = name in properties or name.startswith("_") or type(self) is not cls
        if not (is_free or (callable(value) and hasattr(cls, name))):
            hint = suggestion(name, properties)
            raise AttributeError(f"{cls.__name__} has no attribute {quote(name)} to set{hint}")
        super(base, self).__setattr__(name, value)

    properties = dict.fromkeys(name for name in dir(cls) if hasattr(getattr(cls, name), "__set__"))
    base.__setattr__ = assign
    return cls
