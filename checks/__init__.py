"""Tests of the built binary against real engines."""
