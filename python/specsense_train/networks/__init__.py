"""Networks that meet the model contract."""
