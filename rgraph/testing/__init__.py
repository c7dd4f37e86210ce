"""Hypothesis strategies for graphs, requests and event streams, to test a scheduler with.

Hypothesis shrinks towards fewer draws, and then smaller ones. So the ordinary value of each choice
comes first and takes no more draws than any other, and whatever belongs to a node is drawn with it.
A failure then shrinks to the few oddities that it needs.
"""

from rgraph._base.extras import missing_extra as _missing_extra

try:
    from rgraph.testing._acquire import acquire_streams
    from rgraph.testing._events import events
    from rgraph.testing._graphs import graphs
    from rgraph.testing._requests import requests
except ModuleNotFoundError as error:
    raise _missing_extra("testing", "hypothesis", "rgraph.testing") from error

__all__ = ["acquire_streams", "events", "graphs", "requests"]
