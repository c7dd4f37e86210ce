"""Elastic capacity: what to launch for the demand that waits, and what to give back."""

from rgraph.elastic._plan import Plan
from rgraph.elastic._planner import Planner
from rgraph.elastic._values import Demand, NodeType

__all__ = ["Demand", "NodeType", "Plan", "Planner"]
