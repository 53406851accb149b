"""Seeded random queries, and their shrinking."""
