"""rgraph as Flux's scheduler. Only `broker` and `relay` import Flux."""

MODULE = "sched-rgraph"
