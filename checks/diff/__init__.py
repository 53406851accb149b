"""Hold `lineage diff` against real builds, and against published releases."""
