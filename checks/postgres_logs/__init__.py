"""Count reads from the logs of a real PostgreSQL server."""
