"""Adapters keep a graph in step with what another system reports. They do no I/O."""
