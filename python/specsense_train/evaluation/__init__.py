"""Scoring models on scenes and on annotated recordings."""
