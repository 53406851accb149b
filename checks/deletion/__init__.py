"""Act on the demo's stale report, and see whether any consumer would notice."""
