"""Scenes: transmitters, channels and a receiver, rendered as samples or as spectra."""
