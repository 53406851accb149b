gateways:
  local:
    connection:
      type: duckdb
      database: library.duckdb
model_defaults:
  dialect: duckdb
  start: 2025-01-01
disable_anonymized_analytics: true
