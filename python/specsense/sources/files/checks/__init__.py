"""Whether the bytes are samples at all, and whether they are in the format in which they are read."""
