"""Cutting the samples of signals out of the stream in which a sensor found them."""
