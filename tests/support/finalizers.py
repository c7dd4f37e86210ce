"""Calls that the garbage collector makes."""

import gc


def finalize_with(function):
    """Have the collector call a function now, as the finalizer of an object in a cycle."""

    class Lease:
        __del__ = staticmethod(function)

    lease = Lease()
    lease.cycle = lease
    del lease
    gc.collect()
