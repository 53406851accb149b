"""Run the roll-up on real Spark, and compare it with ingesting the raw logs."""
