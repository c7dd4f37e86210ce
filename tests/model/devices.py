"""How much of each device some holdings use."""

from collections import Counter

from model.tree import WHOLE


def partly_used(held):
    """For each device that isn't held but has a fraction or a pool in use, how much of WHOLE."""
    parts = Counter()
    for vertex, units in held.items():
        device = vertex.parent
        if vertex.divisible and device not in held and (vertex.is_share or device.is_device):
            part = WHOLE if units >= vertex.size else units * WHOLE // vertex.size
            parts[device] = max(parts[device], part, 1)
    return parts


def named(held):
    """The vertices that an Allocation with these holdings lists."""
    return {vertex.owner for vertex in held} | partly_used(held).keys()
