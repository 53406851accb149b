#!/usr/bin/env bash
# Holds $LINEAGE to one of its scores on the corpus of public projects: score.sh FOLDER NAME
# With EVERY=5, `impact` takes every fifth case.
set -euo pipefail
shared=$1 every=${EVERY:-1}

impact() {
  jq --argjson every "$every" '.cases |= [.[range(0; length; $every)]]' "$shared/cases/impact-$2.json" |
    python "$shared/tools/score_impact.py" --need 0.99 "$shared/corpus/$1" /dev/stdin | tail -n 1
}

cases() {
  "$shared/tools/run_cases.sh" "$shared/cases/faults/$1"/*
}

case $2 in
  lineage)
    python "$shared/tools/score_sql.py" "$shared/cases/sql.toml"
    python "$shared/tools/score_dbt.py" --need 1690 "$shared"/corpus/dbt/*
    python "$shared/tools/score_sql.py" "$shared/cases/sql-clickhouse-tsql.toml"
    python "$shared/tools/score_dbt.py" --need 83 "$shared"/corpus/dialects/*
    ;;
  impact)
    impact dbt/pg_ad_reporting pg_ad_reporting
    impact pairs/pg_hubspot_closed_won/after pg_hubspot
    impact dbt/pg_sagerx pg_sagerx
    ;;
  cases)
    cases evidence
    cases scripts
    cases dbt
    cases review
    cases sql
    ;;
  render)
    python "$shared/tools/score_render.py" --need 0.96 --models 1848 "$shared/corpus/vars" "$shared"/corpus/dbt/* | tail -n 1
    ;;
  recompile)
    python "$shared/tools/score_recompile.py" --announced 9 "$shared/cases/macros" | tail -n 1
    ;;
  bi)
    python -m checks.bi.corpus "$shared/corpus/bi" | tail -n 2
    python -m checks.bi.tableau "$shared/corpus/bi/tableau"/ts-*
    ;;
  types)
    python -m checks.types.corpus "$shared"/corpus/dbt/*/ | tail -n 1
    ;;
  releases)
    python -m checks.diff.releases "$shared"/corpus/pairs/*/
    for run in "$shared"/corpus/failed/*/; do
      { "$LINEAGE" rollback "$run" --blue production --format sql || [ $? = 1 ]; } | sed -n 1p
    done
    ;;
  *)
    echo "There is no score called $2." >&2
    exit 2
    ;;
esac
