"""Sensing a range wider than the sample rate, by retuning the radio."""
