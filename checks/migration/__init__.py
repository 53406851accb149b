"""Run the SQL of `lineage migrate` on real warehouses."""
