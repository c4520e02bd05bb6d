"""Gathers many stations from an MQTT broker into one store. docs/hub.md is its guide."""
