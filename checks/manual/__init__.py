"""The manual's own commands, run against the demo."""
