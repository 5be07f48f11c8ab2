"""Notebooks that students hand in: how they go out, and how their saved answers are read."""
