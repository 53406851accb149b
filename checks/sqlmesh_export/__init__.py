"""Run the SQLMesh exporter with real SQLMesh, and ingest what it writes."""
