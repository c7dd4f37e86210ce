"""Snapshots: a graph's whole state, with its jobs."""
