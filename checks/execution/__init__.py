"""Hold lineage against what DuckDB does when it runs the SQL."""
