"""The kinds of sample that a stream into the sensor can carry."""

SAMPLE_BYTES = {"cf32": 8, "ci16": 4, "ci8": 2, "cu8": 2}
