"""Rename the demo's columns with `lineage rename`, and build each result with dbt."""
