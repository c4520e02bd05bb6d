"""The field test: scores the sensor and classical detectors on public recordings of real receivers."""
