"""Runs jobs through a queue in simulated time, and reads the logs that they come from."""

from rgraph.simulation._compiled import Job
from rgraph.simulation._reading import read_trace
from rgraph.simulation._result import Result
from rgraph.simulation._simulate import simulate
from rgraph.simulation._trace import Trace

__all__ = ["Job", "Result", "Trace", "read_trace", "simulate"]
