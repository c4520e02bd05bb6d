"""The `specsense` command."""
