"""The Qt display: spectrum, waterfall and duty cycle, with busy bands marked."""
