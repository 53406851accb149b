"""Compare inferred types with those of real warehouses."""
