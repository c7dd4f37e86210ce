"""Reads a Ray cluster's state: parsed, saved or live."""
