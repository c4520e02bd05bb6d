"""From IQ to records: the model, the sensor and its stages, and baselines."""
