"""Quantities, such as `100m`, `1.5Gi` and `129e6`, read exactly.

They are kept as whole billionths, the finest that Kubernetes stores, until they have been summed.
"""

import re
from functools import lru_cache

from rgraph._base.quoting import printable
from rgraph._documents.fields import Fields, as_unicode, mapping_at, mismatch

BILLION = 10**9
_LARGEST = (2**63 - 1) * BILLION  # Kubernetes caps a quantity here
_LONGEST = 100

_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_POWERS_OF_TWO = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_QUANTITY = re.compile(
    r"\+?(?=\.?[0-9])([0-9]*)\.?([0-9]*)(?:[eE]([-+]?[0-9]{1,10})|([KMGTPE]i|[numkMGTPE]))?"
)


def quantities_at(parent: Fields, key: str, place: str) -> dict[str, int]:
    """A mapping of resource names to quantities, in billionths."""
    amounts = {}
    for name, value in mapping_at(parent, key, place).items():
        try:
            amounts[name] = billionths(name, value)
        except (TypeError, ValueError):
            if not as_unicode(name, place + key):
                raise mismatch(place + key, "a resource's name", name) from None
            expected = "a quantity of 0 or more, such as 500m or 2Gi"
            raise mismatch(f"{place}{key}.{printable(name)}", expected, value) from None
    return amounts


def in_units(amounts: dict[str, int]) -> dict[str, int]:
    """Billionths rounded up to millicores for cpu and whole units for the rest, less the zeros."""
    return {
        name: -(-amount // (BILLION // 1000 if name == "cpu" else BILLION))
        for name, amount in amounts.items()
        if amount
    }


@lru_cache(maxsize=16384, typed=True)
def billionths(name: object, value: object) -> int:
    """Checks the name too, since a cluster repeats a few pairs. A manifest may give a number.

    Raises ValueError or TypeError, since it doesn't know the place.
    """
    text = str(value) if isinstance(value, (str, int, float)) else ""
    found = _QUANTITY.fullmatch(text) if len(text) <= _LONGEST else None
    if found is None or not as_unicode(name, "name"):
        raise ValueError
    whole, fraction, exponent, suffix = found.groups()
    digits = int(whole + fraction) << _POWERS_OF_TWO.get(suffix, 0)
    power = 9 - len(fraction) + int(exponent or _POWERS_OF_TEN.get(suffix, 0))
    power = max(-2 * _LONGEST, min(power, _LONGEST))  # any further gives the same
    amount: int = digits * 10**power if power >= 0 else -(-digits // 10**-power)
    return min(amount, _LARGEST)
