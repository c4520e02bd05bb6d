"""Whole runs: a source, a sensor and its outputs."""
