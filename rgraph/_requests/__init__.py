"""Shapes, jobspecs and constraints, compiled to the terms that the engine matches."""
