"""Ye et al., "Comparison of Neural Network Architectures for Spectrum Sensing": one band, from IQ."""
