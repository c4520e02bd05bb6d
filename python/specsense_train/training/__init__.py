"""Examples, the loss, and the training loop."""
