"""Zhang et al., "Spectrum Transformer": ten bands sensed at once from a 640-bin PSD."""
