"""Labelled examples, from simulated scenes and from recordings."""
