"""Where occupancy messages go."""
