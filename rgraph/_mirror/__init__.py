"""Keeps a graph in step with another system's nodes, in the same way for every adapter."""
