"""Recordings and pipes."""
