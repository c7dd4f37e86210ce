"""Graphs that recount all their indexes after every call that might change them."""

import rgraph

CHANGES = """add allocate attach claim downtime mark_down mark_up move release remove
    remove_property repair reserve resize set_end set_property set_usage start"""


def _then_check(name):
    def method(self, *args, **options):
        try:
            return getattr(rgraph.Graph, name)(self, *args, **options)
        finally:
            self.check()

    return method


Checked = type("Checked", (rgraph.Graph,), {name: _then_check(name) for name in CHANGES.split()})


def checked(graph):
    graph.__class__ = Checked
    return graph


def generate(shape, **options):
    return checked(rgraph.generate(shape, **options))


def load(source, **options):
    return checked(rgraph.load(source, **options))


def on_hosts(shape, hosts, **options):
    return rgraph.Request(shape, constraints={"hostlist": [hosts]}, **options)
