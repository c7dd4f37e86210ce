"""Journals: a graph and its queue, as a series of commits in one SQLite file."""
