"""What every block needs from GNU Radio: taking messages, reporting an error, and running a flowgraph."""
