"""The Qt display: spectrum, waterfall and duty cycle, with signals boxed and busy bands marked."""
