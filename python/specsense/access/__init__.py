"""Choosing a free channel, and transmitting on it."""
