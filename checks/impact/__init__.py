"""Hold `lineage impact` against what PostgreSQL does when each change is really made."""
