"""Runs a job trace through a queue, and reports on it."""
