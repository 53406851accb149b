"""Hold each dialect's lineage against an engine that runs it."""
